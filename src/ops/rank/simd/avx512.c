#include "base/simd/avx512.h"

#include "ops/rank/simd/extreme_kernels.h"
#include "ops/rank/simd/median_kernels.h"

const struct implementation extreme_avx512 = {.cost = extreme_cost, .run = run_extreme};
const struct implementation median_avx512 = {.cost = median_cost, .run = run_median};
const struct implementation hat_avx512 = {.cost = hat_cost, .run = run_hat};
