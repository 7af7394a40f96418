#include "base/simd/avx2.h"

#include "ops/tone/simd/kernels.h"

const struct implementation table_avx2 = {.cost = table_cost, .run = run_table};
const struct implementation statistic_avx2 = {.cost = statistic_cost, .run = run_statistic};
