#include "base/simd/neon.h"

#include "ops/tone/simd/kernels.h"

const struct implementation table_neon = {.cost = table_cost, .run = run_table};
const struct implementation statistic_neon = {.cost = statistic_cost, .run = run_statistic};
