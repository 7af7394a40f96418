#include "base/simd/avx512.h"

#include "ops/threshold/simd/kernels.h"

const struct implementation threshold_avx512 = {.cost = cost, .run = run};
