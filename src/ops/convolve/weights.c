#include "ops/convolve/weights.h"

#include <math.h>

/* Weights that differ by less than this share of the largest differ by rounding alone. */
static const double ROUNDING_NOISE = 1e-11;

struct weights weights_along(const double *values, int stride, int count, bool mirrored)
{
    if (mirrored)
        return (struct weights){values + (count - 1) * stride, -stride, -((count - 1) / 2), count};
    return (struct weights){values, stride, -(count / 2), count};
}

struct weight_totals weights_totals(struct weights weights)
{
    struct weight_totals totals = {0};
    for (int i = 0; i < weights.count; i++) {
        double weight = weight_at(weights, i);
        if (weight < 0)
            totals.negative -= weight;
        else
            totals.positive += weight; /* or a NaN, which the check of the gain must see */
        totals.largest = fmax(totals.largest, fabs(weight));
        totals.nonzero += weight != 0;
    }
    return totals;
}

double weights_common_factor(struct weights weights)
{
    /* Any real numbers are nearly multiples of something small, so the multiples are limited. */
    enum { MAX_MULTIPLE_SUM = 4096 };
    struct weight_totals totals = weights_totals(weights);
    double noise = totals.largest * ROUNDING_NOISE;
    double factor = totals.largest;
    for (int i = 0; i < weights.count; i++) {
        for (double rest = fabs(weight_at(weights, i)); rest > noise;) {
            double next = fabs(remainder(factor, rest));
            factor = rest;
            rest = next;
        }
        if (factor * MAX_MULTIPLE_SUM < totals.positive + totals.negative)
            return 0;
    }
    /* Euclid's subtractions gather noise; one division does not. */
    return totals.nonzero ? totals.largest / round(totals.largest / factor) : 0;
}

bool weights_are_symmetric(struct weights weights)
{
    double noise = weights_totals(weights).largest * ROUNDING_NOISE;
    for (int i = 0; i < weights.count / 2; i++)
        if (fabs(weight_at(weights, i) - weight_at(weights, weights.count - 1 - i)) > noise)
            return false;
    return true;
}
