#include "base/simd/avx512.h"

#define SECONDS_PER_TAP (0.015 * NANOSECONDS)
#include "ops/convolve/simd/kernels.h"

const struct implementation convolve_avx512 = {.cost = cost, .run = run};
