#include "base/simd/avx2.h"

#include "ops/resize/simd/kernels.h"

const struct implementation resize_rows_avx2 = {.cost = cost, .run = run_rows};
const struct implementation resize_columns_avx2 = {.cost = cost, .run = run_columns};
