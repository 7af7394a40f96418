/* How real weights become integer taps. */
#ifndef OPS_CONVOLVE_QUANTISE_H
#define OPS_CONVOLVE_QUANTISE_H

#include "ops/convolve/plan.h"
#include "ops/convolve/weights.h"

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
