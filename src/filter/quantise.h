/* Real weights along one axis, and how they become integer taps. */
#ifndef FILTER_QUANTISE_H
#define FILTER_QUANTISE_H

#include "filter/plan.h"

/* A strided view, so that it can run along either axis of a matrix, in either direction. */
struct weights {
    const double *values;
    int stride;
    int first, count; /* as in struct taps */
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

/* Rounds the running sum of weights * factor, so that the taps add up as the weights do, and keeps
 * a symmetric kernel symmetric. `taps->values` has room for them all. False if one overflows. */
bool quantise(struct weights weights, double factor, struct taps *taps);

/* Drops the zeros at both ends, but for one tap at offset 0 if all are zero. */
void taps_trim(struct taps *taps);

/* The magnitudes of the positive and of the negative taps, summed. */
struct tap_totals {
    int positive, negative;
};

struct tap_totals taps_totals(const struct taps *taps);

#endif
