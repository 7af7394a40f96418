/* The path for terms of one column tap each. No two results share a row pass, so the ring holds
 * paired source lines, and each row pass goes from registers straight into its sum. */
#include "ops/convolve/simd/strip.h"

enum {
    BATCH_ROWS = 8, /* results that share the lines brought into the nearest cache */
    MAX_LINES = MAX_MATRIX_SIDE - 1 + BATCH_ROWS,
};

struct matrix {
    struct column_strip strip;
    int top, height; /* the offset of the highest row that a tap reads, and the rows from it on */
    struct pairer pairer;
    sample_pair *ring[MAX_LINES];
    int ring_size;
    struct matrix_row rows[MAX_TERMS];
};

bool simd_takes_matrix(const struct convolve_plan *plan)
{
    for (int t = 0; t < plan->term_count; t++)
        if (plan->terms[t].column.count > 1)
            return false;
    struct extent extent = plan_extent(plan);
    return plan->rule.combine != COMBINE_MAGNITUDE && extent.bottom - extent.top < MAX_MATRIX_SIDE;
}

static size_t lay_out(struct matrix *path, const struct simd_kernels *kernels, void *memory)
{
    const struct convolve_plan *plan = path->strip.task->plan;
    struct arena arena = {.memory = memory};
    path->pairer = pairer_place(kernels, &path->strip, &arena);
    /* An odd number of blocks, so that a column of blocks spreads over the cache's sets. */
    for (int i = 0; i < path->ring_size; i++)
        path->ring[i] = arena_take(&arena, path->pairer.capacity | SIMD_BLOCK, sizeof(sample_pair));
    for (int t = 0; t < plan->term_count; t++) {
        const struct term *term = &plan->terms[t];
        path->rows[t] = (struct matrix_row){
            .taps = row_taps_place(&term->row, &path->strip, &arena),
            .line = term->column.first - path->top,
            .weight = tap_pair(&term->column, term->column.first),
        };
    }
    return arena.used;
}

static void filter_strip(const struct matrix *path)
{
    const struct convolve_task *task = path->strip.task;
    const sample_pair *lines[MAX_LINES];
    struct sum_pass pass = {task->plan->term_count, .rows = path->rows, .lines = lines};
    int loaded = 0;
    for (int y = 0; y < task->destination.height; y += BATCH_ROWS) {
        int rows = MIN(BATCH_ROWS, task->destination.height - y);
        int line_count = ROUND_UP(rows, 2) + path->height - 1; /* results come in twos */
        for (; loaded < y + line_count; loaded++)
            pairer_load(&path->pairer, &path->strip, task->first_row + path->top + loaded,
                        path->ring[loaded % path->ring_size]);
        for (int i = 0; i < line_count; i++)
            lines[i] = path->ring[(y + i) % path->ring_size];
        struct result_rows target = strip_target(&path->strip, y, rows);
        path->pairer.kernels->sum_terms(&pass, &target);
    }
}

bool simd_run_matrix(const struct simd_kernels *kernels, struct buffer *scratch,
                     const struct convolve_task *task, struct gpufilter_error *error)
{
    struct extent extent = plan_extent(task->plan);
    struct matrix path = {.top = extent.top, .height = extent.bottom - extent.top + 1};
    path.ring_size = path.height - 1 + BATCH_ROWS;
    path.strip = strip_first(task, extent, path.ring_size);
    if (!buffer_reserve(scratch, lay_out(&path, kernels, NULL), error))
        return false;
    lay_out(&path, kernels, scratch->data);
    do
        filter_strip(&path);
    while (strip_next(&path.strip));
    return true;
}
