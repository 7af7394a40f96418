#include "base/simd/avx512.h"

#include "ops/geometry/simd/kernels.h"

const struct implementation turn_avx512 = {.cost = cost, .run = run};
