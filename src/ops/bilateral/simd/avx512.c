#include "base/simd/avx512.h"

#include "ops/bilateral/simd/kernels.h"

const struct implementation bilateral_avx512 = {.cost = cost, .run = run};
