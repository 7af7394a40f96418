/* The features are those of each layer's SIMD_TARGET. */
#include "base/processor.h"

#include <stddef.h>

#ifdef HAVE_X86_SIMD

const char *avx2_unusable(void)
{
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return NULL;
    return "needs a processor with AVX2 and FMA";
}

const char *avx512_unusable(void)
{
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vnni"))
        return NULL;
    return "needs a processor with AVX-512 BW, DQ, VL and VNNI";
}

#else

const char *avx2_unusable(void)
{
    return "needs an x86-64 processor";
}

const char *avx512_unusable(void)
{
    return avx2_unusable();
}

#endif

const char *neon_unusable(void)
{
#ifdef HAVE_NEON
    return NULL;
#else
    return "needs a 64-bit ARM processor";
#endif
}
