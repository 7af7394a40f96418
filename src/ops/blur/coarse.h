/* Wide Gaussians, at a cost that does not grow with their radius. Each is worked out on a grid of
 * every `step`th pixel, counted from the stored picture's top left and continued past its edges:
 *
 *   reduced = grid_sample(sum of tent weight in x * tent weight in y * sample)    in integers
 *   blurred = the taps along y, then along x: sum = fmaf(tap, reduced, sum), from the first tap on
 *   level   = between() the grid's points along x, then along y
 *   sum     = the sum over the terms of (int32_t)(level * gain)
 *
 * `sample` and the finish of `sum` are those of convolve/arithmetic.h. IEEE 754 fixes each
 * operation, so every device agrees. */
#ifndef OPS_BLUR_COARSE_H
#define OPS_BLUR_COARSE_H

#include "ops/convolve/convolve.h"

enum {
    MAX_GRID_STEP = 16,    /* a column's tent over bytes then fits 16 bits */
    MAX_COARSE_TAPS = 896, /* enough for any Gaussian up to a gain of 32 */
    COARSE_TAP_RUN = 8,    /* zeros follow the taps up to a multiple of this */
};

struct coarse_spacing {
    int step;
    float per_step; /* 1 / step */
    int radius;     /* of the taps, in steps */
};

struct coarse_axis {
    struct coarse_spacing spacing;
    uint64_t key; /* of the taps, as a GPU's table */
    /* Multiples of 2^-16 that add up to 1, so that a flat area stays exactly flat. */
    float taps[MAX_COARSE_TAPS];
};

struct coarse_term {
    struct coarse_axis x, y;
    float tent_total; /* of a grid point's weights, in the samples' unit */
    float gain;
};

struct coarse_plan {
    struct convolve_plan direct; /* for its rule and its border; first, for convolve_plan_of() */
    int term_count;
    struct coarse_term terms[2];
};

extern const struct operation coarse_operation;
extern const struct implementation coarse_scalar;
DECLARE_SIMD(coarse);

/* Fills all but `direct`, given that. False if the step is not of Gaussians that are wide enough
 * for a grid to stand for them within half a level. */
bool coarse_plan_init(struct coarse_plan *plan, const struct convolution *step,
                      struct orientation orientation);

/* Of the sample `offset` pixels from a grid point, which is less than a step. */
PORTABLE int tent_weight(int step, int offset)
{
    return step - MAX(offset, -offset);
}

PORTABLE float grid_sample(int32_t sum, float tent_total)
{
    return (float)sum / tent_total;
}

PORTABLE float between(float from, float to, float fraction)
{
    return fmaf(fraction, to - from, from);
}

/* The grid's points that `results`, none of them negative, lie between. */
PORTABLE struct interval points_around(struct coarse_spacing axis, struct interval results)
{
    int first = results.first / axis.step, last = (results.first + results.count - 1) / axis.step;
    struct interval points = {first, last - first + 1 + (axis.step > 1)};
    return points;
}

/* The points whose reduced samples those need. */
PORTABLE struct interval points_under(struct coarse_spacing axis, struct interval points)
{
    struct interval under = {points.first - axis.radius, points.count + 2 * axis.radius};
    return under;
}

/* No sample that a result depends on lies further from it. */
static inline int coarse_reach(struct coarse_spacing axis)
{
    return axis.step > 1 ? (axis.radius + 2) * axis.step - 1 : axis.radius;
}

/* Multiplications for a sample of the result, on the grids. */
double coarse_plan_products(const struct coarse_plan *plan);

#endif
