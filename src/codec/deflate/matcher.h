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
