/* Counting and writing runs of literal bytes, which is nearly all the work on a photograph. */
#ifndef CODEC_DEFLATE_LITERALS_H
#define CODEC_DEFLATE_LITERALS_H

#include "codec/deflate/block.h"

/* Adds an estimate of how often each byte occurs. */
static inline void literals_sample(uint32_t *counts, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i += SAMPLE_STEP)
        counts[data[i]] += SAMPLE_STEP;
}

static inline void literals_write(struct deflate_bits *writer, const struct code *code,
                                  const uint8_t *data, size_t size)
{
    for (; size >= 4; size -= 4, data += 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            bits_add_symbol(writer, code, data[i]);
        bits_flush(writer);
    }
    for (size_t i = 0; i < size; i++)
        bits_add_symbol(writer, code, data[i]);
    bits_flush(writer);
}

enum { WIDE_LITERALS = 64 };

/* Under HAVE_X86_SIMD: the same bits as literals_write(), for a multiple of WIDE_LITERALS bytes. */
bool literals_avx512_usable(void);
struct deflate_bits literals_write_avx512(struct deflate_bits start, const struct code *code,
                                          const uint8_t *data, size_t size);

#endif
