#include "base/simd/neon.h"

#include "ops/colour/simd/kernels.h"

const struct implementation colour_neon = {.cost = cost, .run = run};
