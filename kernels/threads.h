/* Lets the codecs' kernels compile as plain C too, so that tests, sanitizers and fuzzers run
 * them without a GPU. A kernel is a function for a whole thread block, made of phases:
 *
 *     EACH_THREAD (thread) { ... }
 *     barrier();
 *
 * The host runs a phase for one thread after another. So whatever outlives a phase is either SHARED
 * or the same in every thread. Define BLOCK_THREADS first. */
#ifndef KERNELS_THREADS_H
#define KERNELS_THREADS_H

#include "base/image.h"

#include <string.h>

#ifdef __CUDACC__
#define ON_DEVICE static __device__ __forceinline__
#define SHARED __shared__
#define UNROLL _Pragma("unroll")
#define EACH_OF(thread, count) for (int thread = threadIdx.x, once = 1; once; once = 0)
#define EITHER(on_gpu, on_host) on_gpu
#else
#define ON_DEVICE static inline
#define SHARED
#define UNROLL
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define EACH_OF(thread, count) for (int thread = 0; thread < (count); thread++)
#define EITHER(on_gpu, on_host) on_host
#endif

#define EACH_THREAD(thread) EACH_OF (thread, BLOCK_THREADS)

ON_DEVICE void barrier(void)
{
    EITHER(__syncthreads(), (void)0);
}

ON_DEVICE int atomic_increment(int *count)
{
    return EITHER(atomicAdd(count, 1), (*count)++);
}

/* Returns what was there. */
ON_DEVICE uint32_t atomic_add(uint32_t *sum, uint32_t value)
{
    return EITHER(atomicAdd(sum, value), (*sum += value) - value);
}

ON_DEVICE void atomic_min(uint32_t *least, uint32_t value)
{
    EITHER(atomicMin(least, value), *least = MIN(*least, value));
}

ON_DEVICE void atomic_or(uint32_t *word, uint32_t bits)
{
    EITHER(atomicOr(word, bits), *word |= bits);
}

/* For memory that no thread of the launch writes. */
#define READ_ONLY(pointer) EITHER(__ldg(pointer), *(pointer))

/* For memory that other threads of the launch may be writing. */
#define LOAD_FRESH(pointer) EITHER(__ldcg(pointer), *(pointer))

ON_DEVICE void prefetch(const void *address)
{
#ifdef __CUDACC__
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#else
    (void)address;
#endif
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

ON_DEVICE void store_word(uint8_t *to, uint64_t samples)
{
    EITHER(*(uint64_t *)to = samples, memcpy(ALIGNED(to, 8), &samples, 8));
}

/* As load_eight(), for what this thread block has written before a barrier. */
ON_DEVICE uint64_t load_word_written(const uint8_t *from)
{
    return EITHER(*(const uint64_t *)from, load_eight(from));
}

/* Between phases: replaces each thread's value with the sum of those before it, and returns the sum
 * of all. It is a barrier too. */
ON_DEVICE uint32_t prefix_sum(uint32_t values[BLOCK_THREADS])
{
    uint32_t total = 0;
#ifdef __CUDACC__
    enum { LANES = 32 };
    __shared__ uint32_t warp_sums[BLOCK_THREADS / LANES];
    uint32_t own = values[threadIdx.x], sum = own, lane = threadIdx.x % LANES;
    for (unsigned distance = 1; distance < LANES; distance *= 2) {
        uint32_t before = __shfl_up_sync(~0U, sum, distance);
        sum += lane >= distance ? before : 0;
    }
    if (lane == LANES - 1)
        warp_sums[threadIdx.x / LANES] = sum;
    __syncthreads();
    for (unsigned warp = 0; warp < BLOCK_THREADS / LANES; warp++) {
        sum += warp < threadIdx.x / LANES ? warp_sums[warp] : 0;
        total += warp_sums[warp];
    }
    values[threadIdx.x] = sum - own;
    __syncthreads();
#else
    for (int i = 0; i < BLOCK_THREADS; i++) {
        total += values[i];
        values[i] = total - values[i];
    }
#endif
    return total;
}

/* One thread's run of `count` items that a thread block divides. */
ON_DEVICE struct interval share_of(int count, int thread)
{
    int each = DIVIDE_UP(count, BLOCK_THREADS), first = MIN(thread * each, count);
    struct interval share = {first, MIN(each, count - first)};
    return share;
}

/* Turns `count` sizes into starts, and adds the end. */
ON_DEVICE void line_up(uint32_t *rows, int count)
{
    SHARED uint32_t sums[BLOCK_THREADS];
    EACH_THREAD (thread) {
        struct interval share = share_of(count, thread);
        uint32_t sum = 0;
        for (int i = share.first; i < share.first + share.count; i++)
            sum += rows[i];
        sums[thread] = sum;
    }
    uint32_t total = prefix_sum(sums);
    EACH_THREAD (thread) {
        struct interval share = share_of(count, thread);
        uint32_t start = sums[thread];
        for (int i = share.first; i < share.first + share.count; i++) {
            start += rows[i];
            rows[i] = start - rows[i];
        }
        if (thread == 0)
            rows[count] = total;
    }
}

#endif
