#include "base/simd/avx512.h"

#include "ops/tone/simd/kernels.h"

const struct implementation table_avx512 = {.cost = table_cost, .run = run_table};
const struct implementation statistic_avx512 = {.cost = statistic_cost, .run = run_statistic};
