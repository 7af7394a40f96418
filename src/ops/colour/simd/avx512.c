#include "base/simd/avx512.h"

#include "ops/colour/simd/kernels.h"

const struct implementation colour_avx512 = {.cost = cost, .run = run};
