/* The CPU's work on one line of a wide blur, built for each instruction set. box.c and coarse.c
 * walk the picture. Channels stay interleaved, and counts are of samples. */
#ifndef OPS_BLUR_LINES_H
#define OPS_BLUR_LINES_H

#include "ops/blur/box.h"
#include "ops/blur/coarse.h"

/* Kernels keep within the rows of an image, but may use so many samples past a line's count. */
enum { LINE_SLACK = 128 };

/* The magnitudes of the weights add up to at most this, so that sums of bytes span 16 bits. */
enum { MAX_ROW_WEIGHT = 256 };

struct weighted_rows {
    int count;
    const uint8_t *rows[MAX_ROW_WEIGHT];
    int16_t weights[MAX_ROW_WEIGHT];
};

/* A row of results, and the source bytes that it replaces. */
struct result_row {
    const struct convolve_plan *plan;
    const uint8_t *source;
    uint8_t *destination;
    int count;
};

/* Where each sample of a row lies among those of a grid's row. */
struct enlargement {
    int32_t *indices;      /* of its own point */
    float *before, *after; /* its shares */
    int channels, degree;
};

/* A row among those of a grid, which are enlarged already. */
struct term_row {
    const float *before, *own, *after; /* `before` is NULL where it has no share */
    struct shares shares;
    float gain;
};

struct line_kernels {
    /* Adds the rows' samples, as the plan's rule loads them, times their weights. */
    void (*add_rows)(const struct convolve_plan *plan, const struct weighted_rows *rows, int count,
                     uint32_t *sums);

    /* Totals each channel's box_column() from the left. `totals` begins with a pixel of zeros. */
    void (*run_totals)(const struct box_plan *plan, const uint32_t *columns, int count,
                       uint32_t *totals);
    void (*finish_box)(const struct box_plan *plan, const uint32_t *totals,
                       const struct result_row *target);

    void (*weigh_lines)(const struct coarse_axis *axis, const void *const *lines, int count,
                        float *sums);
    /* For a step of at least 2. */
    void (*enlarge)(const struct enlargement *places, const float *points, int count, float *line);
    void (*finish_terms)(const struct term_row *terms, int term_count,
                         const struct result_row *target);
};

/* As an implementation's `run`. */
bool box_run(const struct line_kernels *kernels, struct queue *queue, const struct task *task,
             struct gpufilter_error *error);
bool coarse_run(const struct line_kernels *kernels, struct queue *queue, const struct task *task,
                struct gpufilter_error *error);

/* A task's source, with the rows and columns of its border. */
struct line_source {
    const struct convolve_plan *plan;
    const struct image *image;
    const uint8_t *constant_row;
};

/* Fills `constant_row`, which has room for a row. */
struct line_source line_source_for(const struct convolve_plan *plan, const struct image *image,
                                   uint8_t *constant_row);

const uint8_t *bordered_row(const struct line_source *source, int y);

/* Continues a row of column sums, whose weights add up to `weight`, by so many pixels each way. */
void extend_sums(const struct line_source *source, uint32_t *sums, int before, int after,
                 int weight);

/* Hands out parts of one buffer. Run it first with no memory, to learn the size. */
struct carving {
    char *memory;
    size_t size;
};

void *carve(struct carving *carving, size_t count, size_t size);

#endif
