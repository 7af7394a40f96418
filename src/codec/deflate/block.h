/* Writes one deflate block, with Huffman codes made for it. */
#ifndef CODEC_DEFLATE_BLOCK_H
#define CODEC_DEFLATE_BLOCK_H

#include "codec/deflate/bits.h"

#include <stdbool.h>

enum { MAX_MATCH = 258, MAX_DISTANCE = 1 << 15 };

/* Some literal bytes, and then a match unless its length is 0. */
struct sequence {
    uint32_t literals;
    uint16_t length, distance;
};

struct block {
    const uint8_t *data; /* the bytes that the sequences stand for */
    const struct sequence *sequences;
    int count;
    bool is_final;
};

void block_write(struct deflate_bits *writer, const struct block *block);

#endif
