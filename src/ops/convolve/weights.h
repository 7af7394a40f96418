/* Real weights along one axis. */
#ifndef OPS_CONVOLVE_WEIGHTS_H
#define OPS_CONVOLVE_WEIGHTS_H

#include <stdbool.h>

/* A strided view, so that it can run along either axis of a matrix, in either direction. */
struct weights {
    const double *values;
    int stride;
    int first, count; /* the first one's offset from the result, and how many */
};

static inline double weight_at(struct weights weights, int index)
{
    return weights.values[index * weights.stride];
}

/* `count` weights anchored at count / 2, as they lie along a stored axis. */
struct weights weights_along(const double *values, int stride, int count, bool mirrored);

struct weight_totals {
    double positive, negative; /* magnitudes */
    double largest;            /* of the single magnitudes */
    int nonzero;
};

struct weight_totals weights_totals(struct weights weights);

/* The largest number of which all the weights are small whole multiples, or 0. */
double weights_common_factor(struct weights weights);

/* But for rounding. */
bool weights_are_symmetric(struct weights weights);

#endif
