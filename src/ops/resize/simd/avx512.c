#include "base/simd/avx512.h"

#include "ops/resize/simd/kernels.h"

const struct implementation resize_rows_avx512 = {.cost = cost, .run = run_rows};
const struct implementation resize_columns_avx512 = {.cost = cost, .run = run_columns};
