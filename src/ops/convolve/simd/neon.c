#include "base/simd/neon.h"

#define SECONDS_PER_TAP (0.06 * NANOSECONDS)
#include "ops/convolve/simd/kernels.h"

const struct implementation convolve_neon = {.cost = cost, .run = run};
