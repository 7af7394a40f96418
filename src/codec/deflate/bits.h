/* Packs bits from the lowest up. Flushing stores 8 bytes, so the output needs that much slack. */
#ifndef CODEC_DEFLATE_BITS_H
#define CODEC_DEFLATE_BITS_H

#include "codec/deflate/huffman.h"

#include <string.h>

PORTABLE uint64_t little_endian(uint64_t word)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    return __builtin_bswap64(word);
#else
    return word;
#endif
}

/* Of a value above 0. */
PORTABLE int highest_bit(unsigned value)
{
#ifdef __CUDA_ARCH__
    return 31 - __clz(value);
#else
    return 31 - __builtin_clz(value);
#endif
}

/* What may be added between flushes. */
enum { MAX_UNFLUSHED_BITS = 56 };

struct deflate_bits {
    uint8_t *next;
    uint64_t pending;
    unsigned count;
};

PORTABLE void bits_add(struct deflate_bits *writer, uint64_t bits, unsigned count)
{
    writer->pending |= bits << writer->count;
    writer->count += count;
}

PORTABLE void bits_add_symbol(struct deflate_bits *writer, const struct code *code, int symbol)
{
    bits_add(writer, code->bits[symbol], code->lengths[symbol]);
}

/* Leaves fewer than 8 bits pending. */
PORTABLE void bits_flush(struct deflate_bits *writer)
{
    uint64_t bytes = little_endian(writer->pending);
    memcpy(writer->next, &bytes, sizeof bytes);
    writer->next += writer->count / 8;
    writer->pending >>= writer->count & ~7U;
    writer->count %= 8;
}

PORTABLE void bits_put(struct deflate_bits *writer, uint64_t bits, unsigned count)
{
    bits_add(writer, bits, count);
    bits_flush(writer);
}

PORTABLE void bits_pad_to_byte(struct deflate_bits *writer)
{
    bits_put(writer, 0, -writer->count % 8);
}

#endif
