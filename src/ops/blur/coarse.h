/* Wide Gaussians, at a cost that does not grow with their radius. Each is worked out on a grid of
 * every `step`th pixel, counted from the stored picture's top left and continued past its edges:
 *
 *   reduced = grid_sample(sum of spline_weight() in x * that in y * sample)       in integers
 *   blurred = the taps along y, then along x: sum = fmaf(tap, reduced, sum), from the first tap on
 *   level   = blend() of the grid's points along x, then along y
 *   sum     = the sum over the terms of (int32_t)(level * gain)
 *
 * One B-spline both reduces and enlarges. `sample` and the finish of `sum` are those of
 * convolve/arithmetic.h. IEEE 754 fixes each operation, so every device agrees. */
#ifndef OPS_BLUR_COARSE_H
#define OPS_BLUR_COARSE_H

#include "ops/convolve/convolve.h"

enum {
    /* A column's spline over bytes then fits 16 bits. */
    MAX_GRID_STEP = 16,
    MAX_QUADRATIC_STEP = 6,
    MAX_COARSE_TAPS = 896, /* enough for any Gaussian up to a gain of 32 */
    COARSE_TAP_RUN = 8,    /* zeros follow the taps up to a multiple of this */
};

struct coarse_spacing {
    int step;
    int degree;     /* of the spline: 1 or 2, or 0 with a step of 1 */
    int unit;       /* step to that power, to which a pixel's shares add up */
    float per_unit; /* 1 / unit */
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
    float weight_total; /* of a grid point's weights, in the samples' unit */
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

/* A pixel lies `phase` after its own point. These are its shares in the points on either side. */
PORTABLE int share_before(struct coarse_spacing axis, int phase)
{
    return axis.degree == 2 ? (axis.step - phase) * (axis.step - phase - 1) / 2 : 0;
}

PORTABLE int share_after(struct coarse_spacing axis, int phase)
{
    return axis.degree == 2 ? phase * (phase + 1) / 2 : phase;
}

/* The offsets from a point of the pixels that have a share in it. */
PORTABLE struct interval spline_support(struct coarse_spacing axis)
{
    struct interval support = {1 - axis.step, (axis.degree + 1) * (axis.step - 1) + 1};
    return support;
}

PORTABLE int spline_weight(struct coarse_spacing axis, int offset)
{
    if (offset < 0)
        return share_after(axis, offset + axis.step);
    if (offset >= axis.step)
        return share_before(axis, offset - axis.step);
    return axis.unit - share_before(axis, offset) - share_after(axis, offset);
}

PORTABLE float grid_sample(int32_t sum, float weight_total)
{
    return (float)sum / weight_total;
}

/* The two shares, as fractions. */
struct shares {
    float before, after;
};

PORTABLE struct shares shares_at(struct coarse_spacing axis, int phase)
{
    struct shares shares = {(float)share_before(axis, phase) * axis.per_unit,
                            (float)share_after(axis, phase) * axis.per_unit};
    return shares;
}

/* Given how far the neighbouring points lie above the pixel's own. */
PORTABLE float blend(struct shares shares, float own, float rise_before, float rise_after)
{
    return fmaf(shares.after, rise_after, fmaf(shares.before, rise_before, own));
}

/* The grid's points in which `results`, none of them negative, have a share. */
PORTABLE struct interval points_around(struct coarse_spacing axis, struct interval results)
{
    int first = results.first / axis.step, last = (results.first + results.count - 1) / axis.step;
    struct interval points = {first - axis.degree / 2, last - first + 1 + axis.degree};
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
    return (axis.radius + 1 + axis.degree) * axis.step - 1;
}

/* Multiplications for a sample of the result, on the grids. */
double coarse_plan_products(const struct coarse_plan *plan);

#endif
