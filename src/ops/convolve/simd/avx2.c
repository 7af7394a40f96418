#include "base/simd/avx2.h"

#define SECONDS_PER_TAP (0.022 * NANOSECONDS)
#include "ops/convolve/simd/kernels.h"

const struct implementation convolve_avx2 = {.cost = cost, .run = run};
