#include "base/x86/avx2.h"

#include "ops/colour/x86/kernels.h"

const struct implementation colour_avx2 = {.cost = cost, .run = run};
