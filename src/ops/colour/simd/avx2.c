#include "base/simd/avx2.h"

#include "ops/colour/simd/kernels.h"
#include "ops/colour/simd/profile_kernels.h"

const struct implementation colour_avx2 = {.cost = cost, .run = run};
const struct implementation profile_avx2 = {.cost = profile_cost, .run = run_profile};
