#include "base/simd/neon.h"

#include "ops/geometry/simd/kernels.h"

const struct implementation turn_neon = {.cost = cost, .run = run};
