#include "base/x86/avx512.h"

#include "ops/blur/x86/kernels.h"

const struct implementation box_avx512 = {.cost = box_cost, .run = run_box};
const struct implementation coarse_avx512 = {.cost = coarse_cost, .run = run_coarse};
