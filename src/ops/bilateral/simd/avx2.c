#include "base/simd/avx2.h"

#include "ops/bilateral/simd/kernels.h"

const struct implementation bilateral_avx2 = {.cost = cost, .run = run};
