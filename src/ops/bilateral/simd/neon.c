#include "base/simd/neon.h"

#include "ops/bilateral/simd/kernels.h"

const struct implementation bilateral_neon = {.cost = cost, .run = run};
