#include "base/simd/neon.h"

#include "ops/blur/simd/kernels.h"

const struct implementation box_neon = {.cost = box_cost, .run = run_box};
const struct implementation coarse_neon = {.cost = coarse_cost, .run = run_coarse};
