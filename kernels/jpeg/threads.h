/* The JPEG kernels' threads, and the bits and samples that they move. */
#ifndef KERNELS_JPEG_THREADS_H
#define KERNELS_JPEG_THREADS_H

#include "codec/jpeg/gpu/passes.h"

#define BLOCK_THREADS PASS_THREADS
#include "kernels/threads.h"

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
    store_word(to, (uint64_t)pack_four(values + 4) << 32 | pack_four(values));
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
