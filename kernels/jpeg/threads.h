/* Lets the kernels of this folder compile as plain C too, so that tests, sanitizers and fuzzers run
 * them without a GPU. A kernel is a function for a whole thread block, made of phases:
 *
 *     EACH_THREAD (thread) { ... }
 *     barrier();
 *
 * The host runs a phase for one thread after another. So whatever outlives a phase is either SHARED
 * or the same in every thread. */
#ifndef KERNELS_JPEG_THREADS_H
#define KERNELS_JPEG_THREADS_H

#include "codec/jpeg/gpu/passes.h"

#include <string.h>

#ifdef __CUDACC__
#define ON_DEVICE static __device__ __forceinline__
#define SHARED __shared__
#define UNROLL _Pragma("unroll")
#define EACH_THREAD(thread) for (int thread = threadIdx.x, once = 1; once; once = 0)
#define EITHER(on_gpu, on_host) on_gpu
#else
#define ON_DEVICE static inline
#define SHARED
#define UNROLL
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define EACH_THREAD(thread) for (int thread = 0; thread < PASS_THREADS; thread++)
#define EITHER(on_gpu, on_host) on_host
#endif

ON_DEVICE void barrier(void)
{
    EITHER(__syncthreads(), (void)0);
}

ON_DEVICE int atomic_increment(int *count)
{
    return EITHER(atomicAdd(count, 1), (*count)++);
}

ON_DEVICE void atomic_or(uint32_t *word, uint32_t bits)
{
    EITHER(atomicOr(word, bits), *word |= bits);
}

/* For memory that no thread of the launch writes. */
#define READ_ONLY(pointer) EITHER(__ldg(pointer), *(pointer))

ON_DEVICE uint32_t from_big_endian(uint32_t word)
{
    return EITHER(__byte_perm(word, 0, 0x0123), __builtin_bswap32(word));
}

/* The 32 bits that begin `offset` % 32 bits into `high`. */
ON_DEVICE uint32_t bits_from(uint32_t high, uint32_t low, uint32_t offset)
{
    return EITHER(__funnelshift_l(low, high, offset),
                  (uint32_t)(((uint64_t)high << 32 | low) << offset % 32 >> 32));
}

ON_DEVICE int bit_length(uint32_t value)
{
    return EITHER(32 - __clz(value), value ? 32 - __builtin_clz(value) : 0);
}

ON_DEVICE int lowest_bit(uint64_t bits)
{
    return EITHER(__ffsll(bits) - 1, __builtin_ctzll(bits));
}

/* Samples move in aligned runs of four or eight, the first in the lowest bits. */
#define ALIGNED(pointer, bytes) __builtin_assume_aligned(pointer, bytes)

ON_DEVICE uint32_t load_four(const uint8_t *from)
{
    uint32_t samples;
    EITHER(samples = __ldg((const uint32_t *)from), memcpy(&samples, ALIGNED(from, 4), 4));
    return samples;
}

ON_DEVICE uint64_t load_eight(const uint8_t *from)
{
    uint64_t samples;
    EITHER(samples = __ldg((const uint64_t *)from), memcpy(&samples, ALIGNED(from, 8), 8));
    return samples;
}

ON_DEVICE void copy_sixteen(uint8_t *to, const uint8_t *from)
{
    EITHER(*(uint4 *)to = __ldg((const uint4 *)from),
           memcpy(ALIGNED(to, 16), ALIGNED(from, 16), 16));
}

ON_DEVICE int sample_at(uint64_t samples, int index)
{
    return (int)((uint32_t)(samples >> index / 4 * 32) >> index % 4 * 8 & 255);
}

/* Clamps each to 0..255. */
ON_DEVICE uint32_t pack_four(const int32_t *values)
{
    uint32_t word = 0;
#ifdef __CUDACC__
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(word) : "r"(values[3]), "r"(values[2]));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(values[1]), "r"(values[0]));
#else
    for (int i = 0; i < 4; i++)
        word |= (uint32_t)MIN(MAX(values[i], 0), 255) << 8 * i;
#endif
    return word;
}

ON_DEVICE void store_four(uint8_t *to, const int32_t *values)
{
    uint32_t samples = pack_four(values);
    EITHER(*(uint32_t *)to = samples, memcpy(ALIGNED(to, 4), &samples, 4));
}

ON_DEVICE void store_eight(uint8_t *to, const int32_t *values)
{
    uint64_t samples = (uint64_t)pack_four(values + 4) << 32 | pack_four(values);
    EITHER(*(uint64_t *)to = samples, memcpy(ALIGNED(to, 8), &samples, 8));
}

/* Between phases: replaces each thread's value with the sum of those before it, and returns the sum
 * of all. It is a barrier too. */
ON_DEVICE uint32_t prefix_sum(uint32_t values[PASS_THREADS])
{
    uint32_t total = 0;
#ifdef __CUDACC__
    enum { LANES = 32 };
    __shared__ uint32_t warp_sums[PASS_THREADS / LANES];
    uint32_t own = values[threadIdx.x], sum = own, lane = threadIdx.x % LANES;
    for (unsigned distance = 1; distance < LANES; distance *= 2) {
        uint32_t before = __shfl_up_sync(~0U, sum, distance);
        sum += lane >= distance ? before : 0;
    }
    if (lane == LANES - 1)
        warp_sums[threadIdx.x / LANES] = sum;
    __syncthreads();
    for (unsigned warp = 0; warp < PASS_THREADS / LANES; warp++) {
        sum += warp < threadIdx.x / LANES ? warp_sums[warp] : 0;
        total += warp_sums[warp];
    }
    values[threadIdx.x] = sum - own;
    __syncthreads();
#else
    for (int i = 0; i < PASS_THREADS; i++) {
        total += values[i];
        values[i] = total - values[i];
    }
#endif
    return total;
}

/* One thread's run of `count` items that a thread block divides. */
ON_DEVICE struct interval share_of(int count, int thread)
{
    int each = DIVIDE_UP(count, PASS_THREADS), first = MIN(thread * each, count);
    struct interval share = {first, MIN(each, count - first)};
    return share;
}

/* A block of 16-bit coefficients for each thread. Any index keeps to that thread's memory bank. */
struct coefficients {
    union coefficient_pair {
        int16_t halves[2];
        uint32_t word;
    } pairs[BLOCK_SAMPLES / 2][PASS_THREADS];
};

ON_DEVICE int16_t *coefficient(struct coefficients *all, int thread, unsigned index)
{
    return &all->pairs[index / 2][thread].halves[index % 2];
}

#endif
