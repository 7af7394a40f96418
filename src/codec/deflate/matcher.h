/* Cuts the input into literals and matches. */
#ifndef CODEC_DEFLATE_MATCHER_H
#define CODEC_DEFLATE_MATCHER_H

#include "codec/deflate/block.h"
#include "codec/deflate/deflate.h"

enum { HASH_BITS = 13, DENSE_HASH_BITS = 15, BLOCK_SEQUENCES = 8192 };

struct matcher {
    /* Earlier positions modulo 2^16, by the hash of the bytes there: the latest four for 8 bytes,
     * and the latest for 4. */
    uint64_t by_long_hash[1 << HASH_BITS];
    uint16_t by_short_hash[1 << HASH_BITS];
    struct deflate_job job;
    uint8_t surcharges[256]; /* the bits that a literal costs beyond its first */
    int covered;             /* bytes that are in sequences */
    int misses;              /* rises with each vain search, and falls with the bits saved */
    int searches;
    unsigned last_distance;
    struct sequence sequences[BLOCK_SEQUENCES + 1];
    uint16_t by_dense_hash[1 << DENSE_HASH_BITS]; /* the latest for 6 bytes, in a dense job */
};

void matcher_start(struct matcher *matcher, const struct deflate_job *job);

/* The next block, whose sequences last until the next call. Some of the input must remain. */
struct block matcher_next_block(struct matcher *matcher);

#endif
