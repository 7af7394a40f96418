#include "base/simd/avx512.h"

#include "ops/blur/simd/kernels.h"

const struct implementation box_avx512 = {.cost = box_cost, .run = run_box};
const struct implementation coarse_avx512 = {.cost = coarse_cost, .run = run_coarse};
