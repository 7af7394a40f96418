#include "base/simd/avx2.h"

#include "ops/colour/simd/kernels.h"

const struct implementation colour_avx2 = {.cost = cost, .run = run};
