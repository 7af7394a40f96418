/* Between a plane's samples and the coefficients of one block, a thread for each. */
#ifndef KERNELS_JPEG_BLOCKS_H
#define KERNELS_JPEG_BLOCKS_H

#include "kernels/jpeg/dct.h"
#include "kernels/jpeg/huffman_decode.h"

ON_DEVICE bool fits_dct(int32_t value)
{
    return value > -MAX_DCT_INPUT && value < MAX_DCT_INPUT;
}

/* The block's codes are known to be valid. False if a coefficient is too large. */
ON_DEVICE bool read_coefficients(const struct jpeg_decoding *decoding, int plane, int in_mcu,
                                 struct block_start start, struct coefficients *all, int thread)
{
    const struct huffman_table *table =
        &decoding->tables[2 * two_bits_at(decoding->block_tables, in_mcu) + 1];
    const uint32_t *steps = decoding->steps[plane];
    if (!fits_dct(start.dc))
        return false;
    int32_t value = start.dc * (int32_t)(steps[0] >> 8);
    bool all_fit = fits_dct(value);
    UNROLL
    for (int i = 0; i < BLOCK_SAMPLES / 2; i++)
        all->pairs[i][thread].word = 0;
    *coefficient(all, thread, 0) = (int16_t)value;

    struct bit_reader reader = bit_reader_at(decoding->words, false, start.bit);
    for (uint32_t z = 0; z < BLOCK_SAMPLES - 1;) {
        uint32_t bits = next_bits(&reader);
        struct symbol symbol = look_up(table, bits);
        z += symbol.advance;
        if (z >= BLOCK_SAMPLES)
            break;
        skip_bits(&reader, symbol.bits);
        uint32_t step = READ_ONLY(&steps[z]);
        value = value_of(symbol, bits) * (int32_t)(step >> 8);
        all_fit &= fits_dct(value);
        *coefficient(all, thread, step % 256) = (int16_t)value;
    }
    return all_fit;
}

/* `index` counts the blocks of one plane after another, row by row, so that a warp's blocks are
 * alike and lie side by side. False if it is irregular. */
ON_DEVICE bool decode_block(const struct jpeg_decoding *decoding, int index,
                            struct coefficients *all, int thread)
{
    const struct jpeg_frame *frame = &decoding->frame;
    int number = two_bits_at(frame->block_planes, index / (frame->mcus_across * frame->mcus_down));
    const struct jpeg_plane *plane = &frame->planes[number];
    int stride = plane->stride, right = plane->across - 1, lower = plane->down - 1;
    index -= (int)(plane->offset / BLOCK_SAMPLES);
    int x = index % (stride / BLOCK_SIDE), y = index / (stride / BLOCK_SIDE);
    int mcu = (y >> lower) * frame->mcus_across + (x >> right);
    int in_mcu = plane->first_block + (y & lower) * plane->across + (x & right);
    if (!read_coefficients(decoding, number, in_mcu,
                           decoding->blocks[mcu * frame->mcu_blocks + in_mcu], all, thread))
        return false;

    int32_t values[BLOCK_SAMPLES];
    UNROLL
    for (int i = 0; i < BLOCK_SAMPLES; i += 2) {
        uint32_t pair = all->pairs[i / 2][thread].word;
        values[i] = (int16_t)pair;
        values[i + 1] = (int16_t)(pair >> 16);
    }
    if (!inverse_dct(values))
        return false;
    uint8_t *corner = decoding->planes + plane->offset + ((size_t)y * stride + x) * BLOCK_SIDE;
    UNROLL
    for (int row = 0; row < BLOCK_SIDE; row++)
        store_eight(corner + row * stride, values + row * BLOCK_SIDE);
    return true;
}

/* Stores the quantised coefficients of the `index`-th block in a row of MCUs, in scan order, and
 * returns a bit for each AC coefficient that is not 0.
 *
 * A block that only fills up an MCU has no AC, and the DC of the block before it. */
ON_DEVICE uint64_t quantise_block(const struct jpeg_encoding *encoding, int mcu_row, int index,
                                  struct coefficients *all, int thread)
{
    const struct jpeg_frame *frame = &encoding->frame;
    int mcu = index / frame->mcu_blocks, in_mcu = index % frame->mcu_blocks;
    int number = two_bits_at(frame->block_planes, in_mcu);
    const struct jpeg_plane *plane = &frame->planes[number];
    int right = plane->across - 1, own = in_mcu - plane->first_block;
    int x = mcu * plane->across + (own & right), y = mcu_row * plane->down + (own >> right);
    bool is_filler = y * BLOCK_SIDE >= plane->height;
    x |= is_filler ? right : 0;
    y -= is_filler;
    is_filler |= x * BLOCK_SIDE >= plane->width;
    x -= x * BLOCK_SIDE >= plane->width;

    const uint8_t *column = encoding->planes + plane->offset + x * BLOCK_SIDE;
    int32_t values[BLOCK_SAMPLES];
    UNROLL
    for (int row = 0; row < BLOCK_SIDE; row++) {
        size_t line = MIN(y * BLOCK_SIDE + row, plane->height - 1);
        uint64_t samples = load_eight(column + line * plane->stride);
        UNROLL
        for (int i = 0; i < BLOCK_SIDE; i++)
            values[row * BLOCK_SIDE + i] = sample_at(samples, i);
    }
    forward_dct(values);

    uint64_t nonzero = 0;
    uint32_t pair = 0;
    UNROLL
    for (int z = 0; z < BLOCK_SAMPLES; z++) {
        struct divisor divisor = encoding->divisors[number][z];
        int32_t value = values[natural_index(z)];
        /* Exact, since both the dividend and the divisor are below 2^16. */
        uint32_t dividend = (uint32_t)(value < 0 ? -value : value) + divisor.half;
        uint32_t level = (uint32_t)((uint64_t)dividend * divisor.reciprocal >> 32);
        if (level && z > 0)
            nonzero |= (uint64_t)1 << z;
        pair = pair >> 16 | (value < 0 ? -level : level) << 16;
        if (z % 2)
            all->pairs[z / 2][thread].word = pair;
    }
    return is_filler ? 0 : nonzero;
}

#endif
