#include "base/simd/neon.h"

#include "ops/resize/simd/kernels.h"

const struct implementation resize_rows_neon = {.cost = cost, .run = run_rows};
const struct implementation resize_columns_neon = {.cost = cost, .run = run_columns};
