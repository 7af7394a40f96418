#include "base/simd/neon.h"

#include "ops/threshold/simd/kernels.h"

const struct implementation threshold_neon = {.cost = cost, .run = run};
