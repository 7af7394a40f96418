#include "base/simd/neon.h"

#include "ops/rank/simd/extreme_kernels.h"
#include "ops/rank/simd/median_kernels.h"

const struct implementation extreme_neon = {.cost = extreme_cost, .run = run_extreme};
const struct implementation median_neon = {.cost = median_cost, .run = run_median};
const struct implementation hat_neon = {.cost = hat_cost, .run = run_hat};
