/* The PNG kernels' threads. Some passes have a single warp for a thread block. */
#ifndef KERNELS_PNG_THREADS_H
#define KERNELS_PNG_THREADS_H

#include "codec/png/gpu/passes.h"

#define BLOCK_THREADS PNG_THREADS
#include "kernels/threads.h"

#define EACH_LANE(lane) EACH_OF (lane, PNG_LANES)

/* Every lane calls it, in one phase. Afterwards each has the whole sum. */
ON_DEVICE void lanes_add(uint32_t *sum, uint32_t value)
{
#ifdef __CUDACC__
    for (int distance = PNG_LANES / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0U, value, distance);
#endif
    *sum += value;
}

/* Likewise for a thread block, and a sum that is SHARED. */
ON_DEVICE void threads_add(uint32_t *sum, uint32_t value, int thread)
{
    uint32_t own = 0;
    lanes_add(&own, value);
    if (EITHER(thread % PNG_LANES == 0, thread >= 0))
        atomic_add(sum, own);
}

struct sixteen_bytes {
    uint64_t low, high;
} __attribute__((aligned(16)));

ON_DEVICE void store_sixteen(void *to, struct sixteen_bytes bytes)
{
    EITHER(*(ulonglong2 *)to = make_ulonglong2(bytes.low, bytes.high),
           memcpy(ALIGNED(to, 16), &bytes, 16));
}

/* The 32 bits that begin `offset` % 32 bits into `low`, where the lowest come first. */
ON_DEVICE uint32_t low_bits_from(uint32_t low, uint32_t high, uint32_t offset)
{
    return EITHER(__funnelshift_r(low, high, offset),
                  (uint32_t)(((uint64_t)high << 32 | low) >> offset % 32));
}

enum { ADLER_MODULUS = 65521 };

/* What some bytes add to the two sums of Adler-32. */
struct adler_part {
    uint32_t sum, weighted;
};

/* For a few bytes, from one that is `left` from the data's end. `late` sums each times its distance
 * from that one. */
ON_DEVICE struct adler_part adler_part_of(uint32_t sum, uint32_t late, uint32_t left)
{
    struct adler_part part = {
        sum, (left % ADLER_MODULUS * sum + ADLER_MODULUS - late % ADLER_MODULUS) % ADLER_MODULUS};
    return part;
}

ON_DEVICE uint32_t adler_of_sums(uint64_t sum, uint64_t weighted, uint32_t size)
{
    return (uint32_t)((weighted + size) % ADLER_MODULUS << 16 | (sum + 1) % ADLER_MODULUS);
}

#endif
