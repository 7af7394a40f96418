/* What codec/deflate/search.h leaves to its includer, for a warp whose lanes all follow the same
 * search. They share the bytes of a comparison, and the positions that a match adds to the tables.
 */
#ifndef KERNELS_PNG_LANES_H
#define KERNELS_PNG_LANES_H

#include "kernels/png/threads.h"

#define SEARCHING ON_DEVICE

/* Reads up to 4 bytes further. */
ON_DEVICE uint64_t load_word(const uint8_t *bytes)
{
    const uint32_t *words = (const uint32_t *)((uintptr_t)bytes & ~(uintptr_t)3);
    uint32_t a = __ldg(words), b = __ldg(words + 1), c = __ldg(words + 2),
             shift = 8 * (uint32_t)(uintptr_t)bytes;
    return (uint64_t)low_bits_from(b, c, shift) << 32 | low_bits_from(a, b, shift);
}

/* Reads all that a match could cover, even past the data's end. */
ON_DEVICE int common_length(const struct site *site, unsigned distance)
{
    enum { BY_LANES = PNG_LANES * WORD };
    const uint8_t *here = site->bytes, *there = here - distance;
    uint64_t difference =
        load_word(here + WORD * threadIdx.x) ^ load_word(there + WORD * threadIdx.x);
    int own = WORD * threadIdx.x + lowest_bit(difference) / 8;
    unsigned differing = __ballot_sync(~0U, difference != 0);
    int length = __shfl_sync(~0U, own, __ffs(differing) - 1);
    if (!differing)
        length = BY_LANES + (__ldg(here + BY_LANES) != __ldg(there + BY_LANES)           ? 0
                             : __ldg(here + BY_LANES + 1) != __ldg(there + BY_LANES + 1) ? 1
                                                                                         : 2);
    return MIN(length, site->longest);
}

ON_DEVICE void remember(struct matcher *matcher, int position, uint64_t word, uint64_t bucket)
{
    __syncwarp();
    if (threadIdx.x == 0) {
        matcher->tables->by_long_hash[long_hash(word)] = bucket << 16 | (uint16_t)position;
        matcher->tables->by_short_hash[short_hash(word)] = (uint16_t)position;
    }
    __syncwarp();
}

/* Of lanes with one hash, the last writes what all would have, one after another. */
ON_DEVICE void remember_lanes(struct matcher *matcher, int first, unsigned lanes, uint64_t word)
{
    unsigned own = 1U << threadIdx.x;
    if (lanes & own) {
        uint64_t *bucket = &matcher->tables->by_long_hash[long_hash(word)];
        unsigned alike = __match_any_sync(lanes, long_hash(word));
        if (alike / 2 < own) {
            uint64_t latest = 0;
            int bits = 0;
            for (; alike && bits < 64; bits += 16) {
                int lane = bit_length(alike) - 1;
                latest |= (uint64_t)(uint16_t)(first + lane) << bits;
                alike ^= 1U << lane;
            }
            *bucket = bits < 64 ? *bucket << bits | latest : latest;
        }
        if (__match_any_sync(lanes, short_hash(word)) / 2 < own)
            matcher->tables->by_short_hash[short_hash(word)] = (uint16_t)(first + threadIdx.x);
    }
    __syncwarp();
}

ON_DEVICE void remember_within(struct matcher *matcher, struct remembered part)
{
    __syncwarp();
    for (int first = part.start; first < part.end; first += PNG_LANES) {
        if (first >= part.middle_end)
            first = MAX(first, part.tail);
        int position = first + threadIdx.x;
        uint64_t word = load_word(matcher->data + position);
        bool is_kept = position < part.head_end || (position < part.middle_end && word >> 56) ||
                       position >= part.tail;
        unsigned lanes = __ballot_sync(~0U, is_kept && position < part.end);
        if (lanes)
            remember_lanes(matcher, first, lanes, word);
    }
}

#endif
