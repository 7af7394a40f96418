#include "base/x86/avx512.h"

#include "ops/bilateral/x86/kernels.h"

const struct implementation bilateral_avx512 = {.cost = cost, .run = run};
