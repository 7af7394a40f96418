#include "base/simd/avx2.h"

#include "ops/blur/simd/kernels.h"

const struct implementation box_avx2 = {.cost = box_cost, .run = run_box};
const struct implementation coarse_avx2 = {.cost = coarse_cost, .run = run_coarse};
