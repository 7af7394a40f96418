#include "base/simd/avx2.h"

#include "ops/geometry/simd/kernels.h"

const struct implementation turn_avx2 = {.cost = cost, .run = run};
