/* Collects numbers into rows of equal length. */
#ifndef SYNTAX_GRID_H
#define SYNTAX_GRID_H

#include "ops/filter.h"

/* Starts zeroed. */
struct grid {
    double *values;
    int count, capacity; /* of values, with those of a row that has not ended */
    int width, height;
};

/* Adds the number that `word` spells to the current row. */
bool grid_add(struct grid *grid, const char *word, struct gpufilter_error *error);

/* How many numbers the current row has so far. */
int grid_open_count(const struct grid *grid);

/* An empty row is ignored. */
bool grid_end_row(struct grid *grid, struct gpufilter_error *error);

void grid_free(struct grid *grid);

/* Moves the numbers into `kernel`, as a matrix. */
void grid_to_matrix(struct grid *grid, struct kernel *kernel);

/* Makes the product of two grids of one row. One that is NULL or empty is the single tap 1. */
bool grids_to_kernel(const struct grid *row, const struct grid *column, struct kernel *kernel,
                     struct gpufilter_error *error);

#endif
