/* What codec/deflate/search.h leaves to its includer, for a warp whose lanes all follow the same
 * search. They share the bytes of a comparison, and the positions that a match adds to the tables.
 */
#ifndef KERNELS_PNG_LANES_H
#define KERNELS_PNG_LANES_H

#include "kernels/png/threads.h"

#define SEARCHING ON_DEVICE

/* Nine bytes. */
struct long_word {
    uint64_t word;
    uint32_t last;
};

ON_DEVICE struct long_word load_long_word(const uint8_t *bytes)
{
    const uint32_t *words = (const uint32_t *)((uintptr_t)bytes & ~(uintptr_t)3);
    uint32_t a = __ldg(words), b = __ldg(words + 1), c = __ldg(words + 2);
    uint32_t shift = 8 * (uint32_t)(uintptr_t)bytes % 32;
    return {(uint64_t)low_bits_from(b, c, shift) << 32 | low_bits_from(a, b, shift),
            c >> shift & 255};
}

ON_DEVICE uint64_t load_word(const uint8_t *bytes)
{
    return load_long_word(bytes).word;
}

/* Reads more than a match could cover, even past the data's end. It has no branch, so that the
 * loads for several distances are in flight together. */
ON_DEVICE int common_length(const struct site *site, unsigned distance)
{
    int first = (WORD + 1) * threadIdx.x;
    struct long_word here = load_long_word(site->bytes + first),
                     there = load_long_word(site->bytes - distance + first);
    int own = here.word != there.word ? lowest_bit(here.word ^ there.word) / 8 : WORD;
    unsigned ends =
        __ballot_sync(~0U, own < WORD || here.last != there.last || threadIdx.x == PNG_LANES - 1);
    int length = __shfl_sync(~0U, first + own, __ffs(ends) - 1);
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

/* Eight lanes for each of its four positions. */
ON_DEVICE void expect_bucket(const struct site *site, int position, uint64_t bucket)
{
    enum { STEP = DIVIDE_UP(PNG_LANES * (WORD + 1), 7) };
    uint16_t distance = (uint16_t)(position - (bucket >> threadIdx.x / 8 * 16));
    prefetch(site->bytes - usable_distance(site, distance) + threadIdx.x % 8 * STEP);
}

/* Also for the last positions of the match that ends there, which are about to be remembered. */
ON_DEVICE void expect_searches(const struct matcher *matcher, int position)
{
    uint64_t word = load_word(matcher->data + position - 3 + threadIdx.x % 8);
    prefetch(&matcher->tables->by_long_hash[long_hash(word)]);
    prefetch(&matcher->tables->by_short_hash[short_hash(word)]);
}

/* As far as the first word tells. */
ON_DEVICE rating try_word(const struct site *site, uint64_t word, unsigned distance, rating best)
{
    distance = usable_distance(site, distance);
    uint64_t difference = word ^ load_word(site->bytes - distance);
    rating rated = rate(difference ? lowest_bit(difference) / 8 : WORD, distance);
    return MAX(rated, best);
}

/* Each lane does the search that follows if all before it miss. Those count up to the first that
 * may not be a miss, or that an earlier one could have changed. Photographs have little but misses.
 */
ON_DEVICE int pass_misses(struct matcher *matcher, int position, int end)
{
    int lane = threadIdx.x;
    for (int passed = PNG_LANES; passed == PNG_LANES && position < end;) {
        int misses = MIN(matcher->misses + lane, (int)MAX_MISSES), step = 1 + skip_after(misses),
            reach = lane + 1;
        if (skip_after(matcher->misses + PNG_LANES) > 0) {
            reach = step;
            for (int distance = 1; distance < PNG_LANES; distance *= 2) {
                int before = __shfl_up_sync(~0U, reach, distance);
                reach += lane >= distance ? before : 0;
            }
        }
        int own = position + reach - step;
        const struct site site = site_at(matcher, MIN(own, end - 1));
        uint64_t word = load_word(site.bytes);
        uint64_t *slot = &matcher->tables->by_long_hash[long_hash(word)], bucket = *slot;
        uint16_t *short_slot = &matcher->tables->by_short_hash[short_hash(word)],
                 similar = *short_slot;
        prefetch(matcher->data + MIN(own + PNG_LANES * step, end));
        rating best = try_word(&site, word, matcher->last_distance, 0);
        unsigned earlier = (1U << lane) - 1, alike = __match_any_sync(~0U, short_hash(word));
        bool is_outdated = __match_any_sync(~0U, long_hash(word)) & earlier;
        int nearest = __shfl_sync(~0U, own, bit_length(alike & earlier) - 1);
        best = try_word(&site, word, (uint16_t)(site.position - bucket), best);
        best = try_word(&site, word,
                        (uint16_t)(site.position - (alike & earlier ? nearest : similar)), best);
        struct match match = rated_match(best);
        match.gain = match.length < MIN_MATCH ? 0 : gain_of(matcher, word, match);
        unsigned doubts = __ballot_sync(~0U, own >= end || is_outdated || match.length == WORD ||
                                                 !is_miss(match, misses));
        unsigned certain = (doubts & -doubts) - 1;
        passed = __popc(certain);
        __syncwarp();
        if (lane < passed)
            *slot = bucket << 16 | (uint16_t)own;
        if (bit_length(alike & certain) == lane + 1)
            *short_slot = (uint16_t)own;
        __syncwarp();
        if (passed > 0)
            position += __shfl_sync(~0U, reach, passed - 1);
        matcher->misses = MIN(matcher->misses + passed, (int)MAX_MISSES);
        matcher->searches += passed;
    }
    return position;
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
    enum { AHEAD = 512 };
    prefetch(matcher->data + MIN(part.end + AHEAD + 32 * (int)threadIdx.x, matcher->size));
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
