/* The constants were tuned on photographs, screenshots and drawings, sharp and blurred. */
#include "codec/deflate/matcher.h"

#include "base/common.h"
#include "codec/deflate/literals.h"

#define INLINE static inline __attribute__((always_inline))

#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* 2^64 over it */

enum {
    WORD = 8,
    MIN_MATCH = 4,
    MIN_DENSE_MATCH = 6,
    MATCH_PRICE = 8,          /* bits, beside those that grow with the distance */
    BLOCK_LITERALS = 1 << 18, /* enough to pay for making the codes */
    SEARCHES_PER_SKIP = 16,   /* vain ones, for each further byte that is passed over */
    MAX_MISSES = 255 * SEARCHES_PER_SKIP,
    WARM_UP_SEARCHES = 1000, /* free ones at the start, while the tables are empty */
    LONG_MATCH = 128,
    THOROUGH_SPACING = 32, /* bytes for each search so far, from which on they can be thorough */
    THOROUGH_ROUNDS = 4,
};

struct match {
    int length, distance;
    int gain; /* about the bits saved */
};

/* Where a match is sought. */
struct site {
    const uint8_t *bytes;
    int position;
    unsigned farthest;
    int longest;
};

/* A length above an inverted distance, so that the greater of two is the better. */
typedef uint32_t rating;

INLINE int rated_length(rating rated)
{
    return (int)(rated >> 16);
}

INLINE uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

INLINE unsigned hash(uint64_t word)
{
    return word * GOLDEN_RATIO >> (64 - HASH_BITS);
}

INLINE void remember(struct matcher *matcher, int position)
{
    uint64_t word = load_word(matcher->job.data + position);
    uint64_t *bucket = &matcher->by_long_hash[hash(word)];
    *bucket = *bucket << 16 | (uint16_t)position;
    matcher->by_short_hash[hash(word << 32)] = position;
}

INLINE int common_length(const struct site *site, unsigned distance)
{
    const uint8_t *here = site->bytes, *there = here - distance;
    int length = 0;
    do {
        uint64_t difference = load_word(here + length) ^ load_word(there + length);
        if (difference)
            return length + __builtin_ctzll(difference) / 8;
        length += WORD;
    } while (length + WORD <= site->longest);
    while (length < site->longest && here[length] == there[length])
        length++;
    return length;
}

/* Any distance may be tried, since the tables hold stale positions too. */
INLINE rating try_distance(const struct site *site, unsigned distance, rating best)
{
    distance = distance - 1 < site->farthest ? distance : 1;
    rating rated = common_length(site, distance) << 16 | (UINT16_MAX - distance);
    return MAX(rated, best);
}

/* In flat art most words are zeros, and tell nothing of how far a match will go. A longer match
 * must also hold the word in which the best one fails, so that word is looked up. */
INLINE rating lengthen(const struct matcher *matcher, const struct site *site, rating best)
{
    rating before = 0;
    for (int round = 0; round < THOROUGH_ROUNDS && best != before; round++) {
        before = best;
        if (rated_length(best) == site->longest)
            break;
        int offset = rated_length(best) + 1 - WORD;
        uint64_t bucket = matcher->by_long_hash[hash(load_word(site->bytes + offset))];
        for (; bucket; bucket >>= 16)
            best = try_distance(site, (uint16_t)(site->position + offset - bucket), best);
    }
    return best;
}

/* The price of the bytes as literals is estimated from the first word. */
INLINE int gain_of(const struct matcher *matcher, const uint8_t *bytes, int length, int distance)
{
    int surcharge = 0;
#pragma GCC unroll 8
    for (int i = 0; i < WORD; i++)
        surcharge += matcher->surcharges[bytes[i]] & -(i < length);
    return length + surcharge * MAX(length, WORD) / WORD - MATCH_PRICE -
           (31 - __builtin_clz(distance));
}

/* A word must remain at `position`, and a byte precede it. */
INLINE struct match search(struct matcher *matcher, int position, bool thorough)
{
    const struct site site = {matcher->job.data + position, position, MIN(position, MAX_DISTANCE),
                              MIN(matcher->job.size - position, MAX_MATCH)};
    uint64_t word = load_word(site.bytes), bucket = matcher->by_long_hash[hash(word)];
    uint16_t similar = matcher->by_short_hash[hash(word << 32)];
    remember(matcher, position);
    matcher->searches++;

    rating best = try_distance(&site, (uint16_t)(position - bucket), 0);
    best = try_distance(&site, (uint16_t)(position - similar), best);
    best = try_distance(&site, matcher->last_distance, best);
    if (rated_length(best) < MIN_MATCH)
        return (struct match){0};
    if (rated_length(best) >= WORD) {
        best = try_distance(&site, 1, best);
        if (rated_length(best) < site.longest) {
            best = try_distance(&site, (uint16_t)(position - (bucket >> 16)), best);
            best = try_distance(&site, matcher->job.row_size, best);
        }
        if (thorough)
            best = lengthen(matcher, &site, best);
    }
    int length = rated_length(best), distance = UINT16_MAX - (uint16_t)best;
    return (struct match){length, distance, gain_of(matcher, site.bytes, length, distance)};
}

/* Remembers the ends of a match, and if `thorough` every word in it that does not end in 0. */
INLINE void remember_within(struct matcher *matcher, int position, int end, bool thorough)
{
    enum { HEAD = 2 };
    int tail = end - (thorough ? 4 * WORD : WORD);
    for (int head_end = MIN(position + HEAD, end); position < head_end; position++)
        remember(matcher, position);
    for (; thorough && position + WORD < tail; position += WORD) {
        uint64_t last_bytes = load_word(matcher->job.data + position + WORD - 1);
        for (int i = 0; last_bytes; i++, last_bytes >>= 8)
            if ((uint8_t)last_bytes)
                remember(matcher, position + i);
    }
    for (position = MAX(position, tail); position < end; position++)
        remember(matcher, position);
}

/* Makes the sequence that ends with a match, which may well begin before it was noticed. */
INLINE struct sequence take(struct matcher *matcher, int position, struct match match)
{
    const uint8_t *data = matcher->job.data;
    int earliest = MAX(MAX(matcher->covered, match.distance), position + match.length - MAX_MATCH);
    int start = position;
    while (start > earliest && data[start - 1] == data[start - 1 - match.distance])
        start--;
    struct sequence sequence = {start - matcher->covered, position + match.length - start,
                                match.distance};
    matcher->covered = position + match.length;
    matcher->last_distance = match.distance;
    if (match.length >= LONG_MATCH && matcher->misses > 0)
        matcher->misses /= 2;
    matcher->misses = MAX(matcher->misses - match.gain / 2, -WARM_UP_SEARCHES);
    return sequence;
}

void matcher_start(struct matcher *matcher, const struct deflate_job *job)
{
    memset(matcher, 0, offsetof(struct matcher, sequences));
    matcher->job = *job;
    matcher->misses = matcher->searches = -WARM_UP_SEARCHES;
    if (job->is_dense) {
        memset(matcher->by_dense_hash, 0, sizeof matcher->by_dense_hash);
        return;
    }
    uint32_t counts[256];
    for (int byte = 0; byte < COUNT_OF(counts); byte++)
        counts[byte] = 1;
    literals_sample(counts, job->data, MIN(job->size, MAX_COUNT / 2));
    struct code code;
    code_build(&code, counts, COUNT_OF(counts), MAX_CODE_LENGTH);
    for (int byte = 0; byte < COUNT_OF(counts); byte++)
        matcher->surcharges[byte] = code.lengths[byte] - 1;
}

/* With the literals up to `position`, or with all if too few are left to search. */
static struct block end_block(struct matcher *matcher, struct block block, int position)
{
    if (position >= matcher->job.size - WORD)
        position = matcher->job.size;
    matcher->sequences[block.count++] = (struct sequence){.literals = position - matcher->covered};
    matcher->covered = position;
    block.is_final = matcher->job.is_last && position == matcher->job.size;
    return block;
}

/* Gives the earlier position that it takes the place of. */
INLINE uint16_t remember_densely(struct matcher *matcher, int position)
{
    uint64_t word = load_word(matcher->job.data + position) << 8 * (WORD - MIN_DENSE_MATCH);
    uint16_t *slot = &matcher->by_dense_hash[word * GOLDEN_RATIO >> (64 - DENSE_HASH_BITS)];
    uint16_t earlier = *slot;
    *slot = position;
    return earlier;
}

INLINE uint64_t *bucket_at(struct matcher *matcher, int position)
{
    return &matcher->by_long_hash[hash(load_word(matcher->job.data + position))];
}

static struct block next_dense_block(struct matcher *matcher)
{
    const struct deflate_job job = matcher->job;
    struct block block = {.data = job.data + matcher->covered, .sequences = matcher->sequences};
    int position = MAX(matcher->covered, 1), search_end = job.size - WORD;
    int block_end = matcher->covered + BLOCK_LITERALS;
    while (position < MIN(search_end, block_end) && block.count < BLOCK_SEQUENCES) {
        const struct site site = {job.data + position, position, MIN(position, MAX_DISTANCE),
                                  MIN(job.size - position, MAX_MATCH)};
        rating best =
            try_distance(&site, (uint16_t)(position - remember_densely(matcher, position)), 0);
        if (rated_length(best) < MIN_DENSE_MATCH) {
            position++;
            continue;
        }
        best = try_distance(&site, (uint16_t)(position - *bucket_at(matcher, position)), best);
        best = try_distance(&site, job.row_size, best);
        if (rated_length(best) >= 4 * WORD)
            best = lengthen(matcher, &site, best);
        struct match match = {rated_length(best), UINT16_MAX - (uint16_t)best, .gain = 0};
        matcher->sequences[block.count] = take(matcher, position, match);
        block_end += matcher->sequences[block.count++].length;
        for (int end = MIN(matcher->covered, search_end); position < end; position++) {
            uint64_t *bucket = bucket_at(matcher, position);
            *bucket = *bucket << 16 | (uint16_t)position;
            remember_densely(matcher, position);
        }
        position = matcher->covered;
    }
    return end_block(matcher, block, position);
}

struct block matcher_next_block(struct matcher *matcher)
{
    if (matcher->job.is_dense)
        return next_dense_block(matcher);
    struct block block = {.data = matcher->job.data + matcher->covered,
                          .sequences = matcher->sequences};
    int position = MAX(matcher->covered, 1), search_end = matcher->job.size - WORD;
    int block_end = matcher->covered + BLOCK_LITERALS;
    while (position < MIN(search_end, block_end) && block.count < BLOCK_SEQUENCES) {
        bool thorough = matcher->searches < position / THOROUGH_SPACING;
        struct match match = search(matcher, position, thorough);
        /* After many misses, a slight gain is not worth breaking a long run of literals. */
        int skip = MAX(matcher->misses, 0) / SEARCHES_PER_SKIP;
        if (match.gain <= skip / 2) {
            matcher->misses = MIN(matcher->misses + 1, MAX_MISSES);
            position += 1 + skip;
            continue;
        }
        int unseen = position + 1;
        if (thorough && match.length < MAX_MATCH) {
            struct match next = search(matcher, unseen++, true);
            if (next.length > match.length + 1) {
                match = next;
                position++;
            }
        }
        matcher->sequences[block.count] = take(matcher, position, match);
        block_end += matcher->sequences[block.count++].length;
        position = matcher->covered;
        remember_within(matcher, unseen, MIN(position, search_end), thorough);
    }
    return end_block(matcher, block, position);
}
