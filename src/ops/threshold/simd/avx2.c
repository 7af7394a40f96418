#include "base/simd/avx2.h"

#include "ops/threshold/simd/kernels.h"

const struct implementation threshold_avx2 = {.cost = cost, .run = run};
