/* Cuts the input into literals and matches. The constants were tuned on photographs, screenshots
 * and drawings, sharp and blurred. */
#ifndef CODEC_DEFLATE_MATCHER_H
#define CODEC_DEFLATE_MATCHER_H

#include "codec/deflate/block.h"
#include "codec/deflate/deflate.h"

enum {
    WORD = 8,
    MIN_MATCH = 4,
    HASH_BITS = 13,
    DENSE_HASH_BITS = 15,
    BLOCK_SEQUENCES = 8192,
    BLOCK_LITERALS = 1 << 18, /* enough to pay for making the codes */
    WARM_UP_SEARCHES = 1000,  /* free ones at the start, while the tables are empty */
    MOST_SAMPLED = MAX_COUNT / 2,
};

/* Earlier positions modulo 2^16, by the hash of the bytes there: the latest four for 8 bytes, and
 * the latest for 4. They start as zeros. */
struct match_tables {
    uint64_t by_long_hash[1 << HASH_BITS];
    uint16_t by_short_hash[1 << HASH_BITS];
};

#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* 2^64 over it */

PORTABLE unsigned long_hash(uint64_t word)
{
    return (unsigned)(word * GOLDEN_RATIO >> (64 - HASH_BITS));
}

PORTABLE unsigned short_hash(uint64_t word)
{
    return long_hash(word << 32);
}

struct matcher {
    const uint8_t *data;
    int size, row_size;
    struct match_tables *tables;
    const uint8_t *surcharges; /* the bits that each literal costs beyond its first */
    int covered;               /* bytes that are in sequences */
    int misses;                /* rises with each vain search, and falls with the bits saved */
    int searches;
    unsigned last_distance;
};

PORTABLE struct matcher matcher_for(const uint8_t *data, int size, int row_size,
                                    struct match_tables *tables, const uint8_t *surcharges)
{
    struct matcher matcher = {
        data, size, row_size, tables, surcharges, 0, -WARM_UP_SEARCHES, -WARM_UP_SEARCHES, 0};
    return matcher;
}

/* Where a match is sought. */
struct site {
    const uint8_t *bytes;
    int position;
    unsigned farthest;
    int longest;
};

enum {
    MATCH_PRICE = 8,        /* bits, beside those that grow with the distance */
    SEARCHES_PER_SKIP = 16, /* vain ones, for each further byte that is passed over */
    MAX_MISSES = 255 * SEARCHES_PER_SKIP,
    LONG_MATCH = 128,
    THOROUGH_SPACING = 32, /* bytes for each search so far, from which on they can be thorough */
    THOROUGH_ROUNDS = 4,
};

struct match {
    int length, distance;
    int gain; /* about the bits saved */
};

/* A length above an inverted distance, so that the greater of two is the better. */
typedef uint32_t rating;

PORTABLE int rated_length(rating rated)
{
    return (int)(rated >> 16);
}

PORTABLE struct match rated_match(rating rated)
{
    struct match match = {rated_length(rated), UINT16_MAX - (uint16_t)rated, 0};
    return match;
}

PORTABLE struct site site_at(const struct matcher *matcher, int position)
{
    struct site site = {matcher->data + position, position,
                        (unsigned)MIN(position, (int)MAX_DISTANCE),
                        MIN(matcher->size - position, (int)MAX_MATCH)};
    return site;
}

/* The price of the bytes as literals is estimated from the first word. */
PORTABLE int gain_of(const struct matcher *matcher, uint64_t word, struct match match)
{
    int surcharge = 0;
    UNROLL_BY(8)
    for (int i = 0; i < WORD; i++)
        surcharge += matcher->surcharges[word >> 8 * i & 255] & -(i < match.length);
    return match.length + surcharge * MAX(match.length, (int)WORD) / WORD - MATCH_PRICE -
           highest_bit(match.distance);
}

/* Any distance may be tried, since the tables hold stale positions too. */
PORTABLE unsigned usable_distance(const struct site *site, unsigned distance)
{
    return distance - 1 < site->farthest ? distance : 1;
}

PORTABLE rating rate(int length, unsigned distance)
{
    return length << 16 | (UINT16_MAX - distance);
}

/* The bytes that are passed over after a vain search. */
PORTABLE int skip_after(int misses)
{
    return MAX(misses, 0) / SEARCHES_PER_SKIP;
}

/* After many misses, a slight gain is not worth breaking a long run of literals. */
PORTABLE bool is_miss(struct match match, int misses)
{
    return match.gain <= skip_after(misses) / 2;
}

/* The positions in a match that join the tables: all up to `head_end`, those up to `middle_end`
 * whose word does not end in 0, and all from `tail` on. */
struct remembered {
    int start, head_end, middle_end, tail, end;
};

/* All that the CPU needs for a job. */
struct matcher_memory {
    struct match_tables tables;
    uint8_t surcharges[256];
    struct matcher matcher;
    struct deflate_job job;
    struct sequence sequences[BLOCK_SEQUENCES + 1];
    uint16_t by_dense_hash[1 << DENSE_HASH_BITS]; /* the latest for 6 bytes, in a dense job */
};

void matcher_start(struct matcher_memory *memory, const struct deflate_job *job);

/* The next block, whose sequences last until the next call. Some of the input must remain. */
struct block matcher_next_block(struct matcher_memory *memory);

#endif
