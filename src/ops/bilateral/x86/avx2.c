#include "base/x86/avx2.h"

#include "ops/bilateral/x86/kernels.h"

const struct implementation bilateral_avx2 = {.cost = cost, .run = run};
