/* Length-limited canonical Huffman codes, as RFC 1951 has them. */
#ifndef CODEC_DEFLATE_HUFFMAN_H
#define CODEC_DEFLATE_HUFFMAN_H

#include <stdint.h>

/* One bit short of the format's limit, so that four codes and a partial byte fit 64 bits. */
enum { MAX_CODE_LENGTH = 14, MAX_SYMBOLS = 286 };

/* So that a count and a symbol fit 32 bits. */
enum { MAX_COUNT = (1 << 23) - 1 };

struct code {
    uint8_t lengths[MAX_SYMBOLS]; /* 0 for a symbol that does not occur */
    uint16_t bits[MAX_SYMBOLS];   /* the first to be sent is the lowest */
};

/* The code is complete, so it has two symbols even if fewer occur. */
void code_build(struct code *code, const uint32_t *counts, int symbols, int max_length);

#endif
