#include "base/x86/avx2.h"

#include "ops/geometry/x86/kernels.h"

const struct implementation turn_avx2 = {.cost = cost, .run = run};
