#include "base/simd/avx2.h"

#include "ops/rank/simd/extreme_kernels.h"
#include "ops/rank/simd/median_kernels.h"

const struct implementation extreme_avx2 = {.cost = extreme_cost, .run = run_extreme};
const struct implementation median_avx2 = {.cost = median_cost, .run = run_median};
const struct implementation hat_avx2 = {.cost = hat_cost, .run = run_hat};
