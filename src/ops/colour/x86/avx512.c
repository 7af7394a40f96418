#include "base/x86/avx512.h"

#include "ops/colour/x86/kernels.h"

const struct implementation colour_avx512 = {.cost = cost, .run = run};
