#include "base/x86/avx512.h"

#include "ops/geometry/x86/kernels.h"

const struct implementation turn_avx512 = {.cost = cost, .run = run};
