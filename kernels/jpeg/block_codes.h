/* From the quantised coefficients of one block, its *levels*, to symbols and bits, for every kind
 * of scan; and from bits to stuffed bytes. */
#ifndef KERNELS_JPEG_BLOCK_CODES_H
#define KERNELS_JPEG_BLOCK_CODES_H

#include "kernels/jpeg/threads.h"

/* Always a constant, so that each use compiles to no more than it needs. */
enum writer_mode { COUNTS_SYMBOLS, COUNTS_BITS, WRITES_BITS };

struct bit_writer {
    enum writer_mode mode;
    struct huffman_codes *counts;      /* for luma and chroma, in the first mode */
    const struct huffman_codes *codes; /* likewise, in the others */
    uint32_t *words;                   /* the first bits highest; zero where none are yet */
    uint32_t at;
    uint64_t pending;
    bool is_chroma;
};

/* At most 32. */
ON_DEVICE void put_bits(struct bit_writer *writer, uint32_t bits, uint32_t count)
{
    bool fills_word = writer->at % 32 + count >= 32;
    writer->at += count;
    writer->pending = writer->pending << count | bits;
    if (writer->mode == WRITES_BITS && fills_word)
        atomic_or(&writer->words[writer->at / 32 - 1],
                  (uint32_t)(writer->pending >> writer->at % 32));
}

/* The last block of a scan, or of a restart interval, fills its byte with ones. */
ON_DEVICE void end_bits(struct bit_writer *writer, bool fills_byte)
{
    uint32_t padding = fills_byte ? -writer->at % 8 : 0;
    put_bits(writer, (1U << padding) - 1, padding);
    uint32_t rest = (uint32_t)(writer->pending << (32 - writer->at % 32));
    if (rest)
        atomic_or(&writer->words[writer->at / 32], rest);
}

/* A symbol's code, and then the low `size` of `bits`. */
ON_DEVICE void put_symbol(struct bit_writer *writer, bool is_dc, int symbol, uint32_t bits,
                          int size)
{
    if (writer->mode == COUNTS_SYMBOLS) {
        struct huffman_codes *counts = &writer->counts[writer->is_chroma];
        atomic_add(is_dc ? &counts->dc[symbol] : &counts->ac[symbol], 1);
        return;
    }
    const struct huffman_codes *codes = &writer->codes[writer->is_chroma];
    uint32_t code = READ_ONLY(is_dc ? &codes->dc[symbol] : &codes->ac[symbol]);
    put_bits(writer, code / 32 << size | (bits & ((1U << size) - 1)), code % 32 + size);
}

ON_DEVICE uint32_t absolute(int32_t value)
{
    return (uint32_t)(value < 0 ? -value : value);
}

ON_DEVICE void put_difference(struct bit_writer *writer, int32_t difference)
{
    int size = bit_length(absolute(difference));
    put_symbol(writer, true, size, (uint32_t)(difference - (difference < 0)), size);
}

/* Ends the band in so many blocks, from this one on. */
ON_DEVICE void put_end_of_band(struct bit_writer *writer, uint32_t blocks)
{
    int size = bit_length(blocks) - 1;
    put_symbol(writer, false, 16 * size, blocks, size);
}

enum { MAX_ZEROS = 15, SIXTEEN_ZEROS = 0xf0 }; /* before a value; the symbol for more */

/* Some AC levels of a block, without their low `shift` bits. */
struct band {
    const int16_t *levels; /* in scan order, in pairs that lie `pitch` apart */
    int pitch;
    int first, shift;
    uint64_t nonzero; /* a bit for each */
};

ON_DEVICE int32_t level_at(const struct band *band, unsigned z)
{
    return band->levels[z / 2 * band->pitch + z % 2];
}

/* Up to the last value. */
ON_DEVICE void put_band(struct bit_writer *writer, const struct band *band)
{
    int next = band->first;
    for (uint64_t left = band->nonzero; left; left &= left - 1) {
        int z = lowest_bit(left), zeros = z - next;
        for (; zeros > MAX_ZEROS; zeros -= MAX_ZEROS + 1)
            put_symbol(writer, false, SIXTEEN_ZEROS, 0, 0);
        int32_t level = level_at(band, z);
        uint32_t value = absolute(level) >> band->shift;
        int size = bit_length(value);
        put_symbol(writer, false, 16 * zeros + size, level < 0 ? ~value : value, size);
        next = z + 1;
    }
}

/* The AC of a sequential scan. */
ON_DEVICE void put_whole_band(struct bit_writer *writer, const struct band *band)
{
    put_band(writer, band);
    if (!(band->nonzero >> (BLOCK_SAMPLES - 1)))
        put_end_of_band(writer, 1);
}

/* The next bits of levels that earlier scans have shown not to be 0. They follow the next symbol.
 */
struct corrections {
    uint64_t bits;
    uint32_t count;
};

ON_DEVICE void put_corrections(struct bit_writer *writer, struct corrections *held)
{
    if (held->count > 32)
        put_bits(writer, (uint32_t)(held->bits >> 32), held->count - 32);
    put_bits(writer, (uint32_t)held->bits, MIN(held->count, 32));
    held->bits = held->count = 0;
}

/* Up to the last of the `fresh` levels, which this scan is the first to show. Returns the
 * corrections of those behind it. */
ON_DEVICE struct corrections put_refinement(struct bit_writer *writer, const struct band *band,
                                            uint64_t fresh)
{
    struct corrections held = {0, 0};
    int next = band->first, zeros = 0;
    for (uint64_t left = band->nonzero; left; left &= left - 1) {
        int z = lowest_bit(left);
        zeros += z - next;
        next = z + 1;
        for (; zeros > MAX_ZEROS && fresh >> z; zeros -= MAX_ZEROS + 1) {
            put_symbol(writer, false, SIXTEEN_ZEROS, 0, 0);
            put_corrections(writer, &held);
        }
        int32_t level = level_at(band, z);
        if (fresh >> z & 1) {
            put_symbol(writer, false, 16 * zeros + 1, level > 0, 1);
            put_corrections(writer, &held);
            zeros = 0;
        } else {
            held.bits = held.bits << 1 | (absolute(level) >> band->shift & 1);
            held.count++;
        }
    }
    return held;
}

ON_DEVICE uint8_t byte_of(const uint32_t *words, int index)
{
    return (uint8_t)(words[index / 4] >> (24 - index % 4 * 8));
}

/* For a whole thread block: writes those `bytes` of `words` with a 0 after each 0xff, if `room`
 * allows, and returns how many that makes. */
ON_DEVICE uint32_t stuff_bytes(const uint32_t *words, struct interval bytes,
                               uint32_t scratch[PASS_THREADS], uint8_t *to, uint32_t room)
{
    EACH_THREAD (thread) {
        struct interval share = share_of(bytes.count, thread);
        uint32_t size = share.count;
        for (int i = 0; i < share.count; i++)
            size += byte_of(words, bytes.first + share.first + i) == 0xff;
        scratch[thread] = size;
    }
    uint32_t total = prefix_sum(scratch);
    if (total == 0 || total > room)
        return total;
    EACH_THREAD (thread) {
        struct interval share = share_of(bytes.count, thread);
        uint8_t *next = to + scratch[thread];
        for (int i = 0; i < share.count; i++) {
            uint8_t byte = byte_of(words, bytes.first + share.first + i);
            *next++ = byte;
            if (byte == 0xff)
                *next++ = 0;
        }
    }
    return total;
}

#endif
