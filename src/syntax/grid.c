#include "syntax/grid.h"

#include "ops/convolve/kernel.h"
#include "syntax/text.h"

#include <stdlib.h>
#include <string.h>

int grid_open_count(const struct grid *grid)
{
    return grid->count - grid->width * grid->height;
}

bool grid_add(struct grid *grid, const char *word, struct gpufilter_error *error)
{
    double value;
    if (!parse_number(word, &value, error))
        return false;
    if (grid_open_count(grid) == MAX_TAPS || grid->height == MAX_TAPS)
        return REFUSE(error, "too many weights; the limit is %d taps on an axis", MAX_TAPS);
    if (grid->count == grid->capacity) {
        int capacity = MAX(2 * grid->capacity, 64);
        double *values = realloc(grid->values, capacity * sizeof *values);
        if (!values)
            return FAIL_NO_MEMORY(error);
        grid->values = values;
        grid->capacity = capacity;
    }
    grid->values[grid->count++] = value;
    return true;
}

bool grid_end_row(struct grid *grid, struct gpufilter_error *error)
{
    int count = grid_open_count(grid);
    if (count == 0)
        return true;
    if (grid->height > 0 && count != grid->width)
        return REFUSE(error, "row %d has %d number%s, but the first has %d", grid->height + 1,
                      count, count == 1 ? "" : "s", grid->width);
    grid->width = count;
    grid->height++;
    return true;
}

void grid_free(struct grid *grid)
{
    free(grid->values);
    *grid = (struct grid){0};
}

void grid_to_matrix(struct grid *grid, struct kernel *kernel)
{
    *kernel = (struct kernel){.width = grid->width, .height = grid->height, .matrix = grid->values};
    *grid = (struct grid){0};
}

bool grids_to_kernel(const struct grid *row, const struct grid *column, struct kernel *kernel,
                     struct gpufilter_error *error)
{
    int width = row ? row->count : 0, height = column ? column->count : 0;
    if (!kernel_init(kernel, MAX(width, 1), MAX(height, 1), error))
        return false;
    if (width > 0)
        memcpy(kernel->row, row->values, width * sizeof(double));
    if (height > 0)
        memcpy(kernel->column, column->values, height * sizeof(double));
    return true;
}
