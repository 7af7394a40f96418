/* One step in integers, fixed once for every device. arithmetic.h says how it is applied. */
#ifndef OPS_CONVOLVE_PLAN_H
#define OPS_CONVOLVE_PLAN_H

#include "ops/convolve/arithmetic.h"

enum { MAX_TERMS = MAX_MATRIX_SIDE };

/* values[i] weighs the sample at the result's position + first + i, in the stored layout.
 * Zeros at either end are trimmed, so the taps need not cover offset 0; count is at least 1. */
struct taps {
    int first, count;
    int16_t *values;
};

struct term {
    struct taps row, column;
};

struct convolve_plan {
    struct pixel_rule rule;
    const struct srgb_tables *tables; /* set where rule.linear */
    enum border_mode border;
    uint8_t outside[MAX_CHANNELS]; /* the pixel beyond a constant border, repeated to fill this */
    int radius_x, radius_y;        /* no tap lies further from the result */
    int term_count;                /* a matrix has one for each row, with a single column tap */
    struct term terms[MAX_TERMS];
};

/* What a variant is asked to do: `destination` receives the result's rows from `first_row` on.
 * The two have one width and layout and do not overlap, and the border begins at source's edges. */
struct convolve_task {
    const struct convolve_plan *plan;
    struct image source, destination;
    int first_row;
};

/* Plans one of the filter's steps for pixels of `layout`, stored in `orientation`.
 * After a failure there is nothing to free. */
bool convolve_plan_init(struct convolve_plan *plan, const struct filter *filter,
                        const struct convolution *step, enum gpufilter_layout layout,
                        struct orientation orientation, struct gpufilter_error *error);
void convolve_plan_free(struct convolve_plan *plan);

/* Of all its terms, along both axes. */
int convolve_plan_taps(const struct convolve_plan *plan);

/* The tap at `offset` from the result; 0 beyond the ends. */
PORTABLE int taps_at(const struct taps *taps, int offset)
{
    int index = offset - taps->first;
    return index >= 0 && index < taps->count ? taps->values[index] : 0;
}

static inline int taps_radius(const struct taps *taps)
{
    return MAX(-taps->first, taps->first + taps->count - 1);
}

#endif
