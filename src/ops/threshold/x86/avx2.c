#include "base/x86/avx2.h"

#include "ops/threshold/x86/kernels.h"

const struct implementation threshold_avx2 = {.cost = cost, .run = run};
