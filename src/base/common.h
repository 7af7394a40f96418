/* Small arithmetic helpers for C and CUDA alike. */
#ifndef BASE_COMMON_H
#define BASE_COMMON_H

/* Marks a function in a header that both the CPU and the GPU kernels call. */
#ifdef __CUDACC__
#define PORTABLE static __host__ __device__ __forceinline__
#else
#define PORTABLE static inline
#endif

#define PRAGMA(text) _Pragma(#text)
#ifdef __CUDA_ARCH__
#define UNROLL_BY(count) PRAGMA(unroll count)
#elif defined __CUDACC__
#define UNROLL_BY(count)
#else
#define UNROLL_BY(count) PRAGMA(GCC unroll count)
#endif

/* These evaluate their arguments more than once. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define DIVIDE_UP(n, divisor) (((n) + ((divisor)-1)) / (divisor))
#define ROUND_UP(n, multiple) (DIVIDE_UP(n, multiple) * (multiple))

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#endif
