#include "base/simd/avx512.h"

#include "ops/colour/simd/kernels.h"
#include "ops/colour/simd/profile_kernels.h"

const struct implementation colour_avx512 = {.cost = cost, .run = run};
const struct implementation profile_avx512 = {.cost = profile_cost, .run = run_profile};
