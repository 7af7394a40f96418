#include "base/simd/neon.h"

#include "ops/colour/simd/kernels.h"
#include "ops/colour/simd/profile_kernels.h"

const struct implementation colour_neon = {.cost = cost, .run = run};
const struct implementation profile_neon = {.cost = profile_cost, .run = run_profile};
