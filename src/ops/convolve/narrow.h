/* Small integer kernels lose nothing between the passes, so a variant may sum them in 16-bit
 * lanes, in either order or directly in two dimensions, and still match the reference. */
#ifndef OPS_CONVOLVE_NARROW_H
#define OPS_CONVOLVE_NARROW_H

#include "ops/convolve/plan.h"

enum { NARROW_RADIUS = 3, NARROW_TAPS = 2 * NARROW_RADIUS + 1 };

/* The taps are centred on index NARROW_RADIUS. Over bytes, the sum of row * column * byte, shifted
 * left by `shift`, is the plan's sum. */
struct narrow_plan {
    int shift;
    int term_count;
    struct narrow_term {
        int row[NARROW_TAPS], column[NARROW_TAPS];
    } terms[NARROW_TAPS];
    /* The range of the unshifted sum (for a magnitude, of either sum). It spans less than 2^16. */
    int lowest, highest;
};

/* False if the plan has no such form. */
bool plan_narrow(const struct convolve_plan *plan, struct narrow_plan *narrow);

#endif
