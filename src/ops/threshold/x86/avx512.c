#include "base/x86/avx512.h"

#include "ops/threshold/x86/kernels.h"

const struct implementation threshold_avx512 = {.cost = cost, .run = run};
