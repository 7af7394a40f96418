/* Between the coefficients of one block and a plane's samples or its levels, a thread for each. */
#ifndef KERNELS_JPEG_BLOCKS_H
#define KERNELS_JPEG_BLOCKS_H

#include "kernels/jpeg/dct.h"
#include "kernels/jpeg/huffman_decode.h"

/* Among a plane's blocks. */
struct block_place {
    int plane, x, y;
    bool is_filler; /* see place_in_row() */
};

/* `index` counts the blocks of one plane after another, row by row, so that a warp's blocks are
 * alike and lie side by side. */
ON_DEVICE struct block_place place_in_planes(const struct jpeg_frame *frame, int index)
{
    int number = two_bits_at(frame->block_planes, index / (frame->mcus_across * frame->mcus_down));
    const struct jpeg_plane *plane = &frame->planes[number];
    int across = plane->stride / BLOCK_SIDE;
    index -= (int)(plane->offset / BLOCK_SAMPLES);
    struct block_place place = {number, index % across, index / across, false};
    return place;
}

ON_DEVICE int block_index(const struct jpeg_frame *frame, struct block_place place)
{
    const struct jpeg_plane *plane = &frame->planes[place.plane];
    return (int)(plane->offset / BLOCK_SAMPLES) + place.y * (plane->stride / BLOCK_SIDE) + place.x;
}

ON_DEVICE bool is_padding(const struct jpeg_frame *frame, struct block_place place)
{
    const struct jpeg_plane *plane = &frame->planes[place.plane];
    return place.x * BLOCK_SIDE >= plane->width || place.y * BLOCK_SIDE >= plane->height;
}

/* The `index`-th block in a row of MCUs. One that only fills up an MCU is written with no AC, and
 * the DC of the block before it, so it is given the place of that. */
ON_DEVICE struct block_place place_in_row(const struct jpeg_frame *frame, int mcu_row, int index)
{
    int mcu = index / frame->mcu_blocks, in_mcu = index % frame->mcu_blocks;
    int number = two_bits_at(frame->block_planes, in_mcu);
    const struct jpeg_plane *plane = &frame->planes[number];
    int right = plane->across - 1, own = in_mcu - plane->first_block;
    int x = mcu * plane->across + (own & right), y = mcu_row * plane->down + (own >> right);
    bool is_below = y * BLOCK_SIDE >= plane->height;
    x |= is_below ? right : 0;
    bool is_beside = x * BLOCK_SIDE >= plane->width;
    struct block_place place = {number, x - is_beside, y - is_below, is_below || is_beside};
    return place;
}

/* Counted row by row. */
ON_DEVICE int mcu_of(const struct jpeg_frame *frame, struct block_place place)
{
    const struct jpeg_plane *plane = &frame->planes[place.plane];
    return (place.y >> (plane->down - 1)) * frame->mcus_across + (place.x >> (plane->across - 1));
}

/* How far before the `index`-th block of an interleaved scan the last of the same plane is. */
ON_DEVICE int blocks_back(const struct jpeg_frame *frame, int index)
{
    int in_mcu = index % frame->mcu_blocks;
    const struct jpeg_plane *plane = &frame->planes[two_bits_at(frame->block_planes, in_mcu)];
    return in_mcu == plane->first_block ? 1 + frame->mcu_blocks - plane->across * plane->down : 1;
}

/* Whether any pixel that is needed depends on the block. Interpolation reaches one further. */
ON_DEVICE bool needs_samples(const struct gpu_coding *coding, const struct jpeg_frame *frame,
                             struct block_place place)
{
    const struct jpeg_plane *plane = &frame->planes[place.plane];
    int width = BLOCK_SIDE << plane->halves_x, height = BLOCK_SIDE << plane->halves_y;
    return needs_pixels(coding) &&
           needs_area(coding, place.x * width - 1, place.y * height - 1, width + 2, height + 2);
}

/* Eight coefficients, which move together. */
struct eight_levels {
    uint32_t pairs[4];
} __attribute__((aligned(16), may_alias));

/* A thread's block becomes the `index`-th of `levels`. */
ON_DEVICE void store_levels(int16_t *levels, int index, const struct coefficients *all, int thread)
{
    struct eight_levels *to = (struct eight_levels *)(levels + (size_t)index * BLOCK_SAMPLES);
    UNROLL
    for (int i = 0; i < BLOCK_SAMPLES / 8; i++) {
        struct eight_levels eight;
        UNROLL
        for (int k = 0; k < 4; k++)
            eight.pairs[k] = all->pairs[4 * i + k][thread].word;
        to[i] = eight;
    }
}

/* The reverse. As in blocks_copy(), values for which the standard tables have no code are clamped.
 */
ON_DEVICE void load_levels(const int16_t *levels, int index, struct coefficients *all, int thread)
{
    enum { MOST = 1023 };
    const struct eight_levels *from =
        (const struct eight_levels *)(levels + (size_t)index * BLOCK_SAMPLES);
    UNROLL
    for (int i = 0; i < BLOCK_SAMPLES / 8; i++) {
        struct eight_levels eight = from[i];
        UNROLL
        for (int k = 0; k < 4; k++) {
            int32_t low = MAX((int16_t)eight.pairs[k], i + k == 0 ? -MOST - 1 : -MOST);
            int32_t high = MAX((int16_t)(eight.pairs[k] >> 16), -MOST);
            all->pairs[4 * i + k][thread].word =
                (uint16_t)MIN(low, MOST) | (uint32_t)MIN(high, MOST) << 16;
        }
    }
}

/* A bit for each AC level that is not 0 without its low `shift` bits. */
ON_DEVICE uint64_t find_nonzero(const struct coefficients *all, int thread, int shift)
{
    uint64_t nonzero = 0;
    uint32_t most = (1U << shift) - 1;
    UNROLL
    for (int z = 1; z < BLOCK_SAMPLES; z++)
        if ((int16_t)(all->pairs[z / 2][thread].word >> z % 2 * 16) + most > 2 * most)
            nonzero |= (uint64_t)1 << z;
    return nonzero;
}

/* Gives the coefficients row by row, or else the levels in scan order. The block's codes are known
 * to be valid. False if a value is too large. */
ON_DEVICE bool read_coefficients(const struct jpeg_decoding *decoding, struct block_place place,
                                 bool dequantises, struct coefficients *all, int thread)
{
    const struct jpeg_frame *frame = &decoding->frame;
    const struct jpeg_plane *plane = &frame->planes[place.plane];
    int in_mcu = plane->first_block + (place.y & (plane->down - 1)) * plane->across +
                 (place.x & (plane->across - 1));
    struct block_start start = decoding->blocks[mcu_of(frame, place) * frame->mcu_blocks + in_mcu];
    const struct huffman_table *table =
        &decoding->tables[2 * two_bits_at(decoding->block_tables, in_mcu) + 1];
    const uint32_t *steps = decoding->steps[place.plane];
    if (!fits_dct(start.dc))
        return false;
    int32_t value = start.dc * (dequantises ? (int32_t)(steps[0] >> 8) : 1);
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
        uint32_t step = dequantises ? READ_ONLY(&steps[z]) : 1 << 8 | z;
        value = value_of(symbol, bits) * (int32_t)(step >> 8);
        all_fit &= fits_dct(value);
        *coefficient(all, thread, step % 256) = (int16_t)value;
    }
    return all_fit;
}

/* In this and the next, `index` is that of place_in_planes(). False if the block is irregular. */
ON_DEVICE bool keep_block(const struct jpeg_decoding *decoding, int index, struct coefficients *all,
                          int thread)
{
    if (!read_coefficients(decoding, place_in_planes(&decoding->frame, index), false, all, thread))
        return false;
    store_levels((int16_t *)decoding->base.keeping.coefficients, index, all, thread);
    return true;
}

ON_DEVICE bool decode_block(const struct jpeg_decoding *decoding, int index,
                            struct coefficients *all, int thread)
{
    struct block_place place = place_in_planes(&decoding->frame, index);
    if (!needs_samples(&decoding->base, &decoding->frame, place))
        return true;
    if (!read_coefficients(decoding, place, true, all, thread))
        return false;

    int32_t values[BLOCK_SAMPLES];
    UNROLL
    for (int i = 0; i < BLOCK_SAMPLES; i += 2) {
        uint32_t pair = all->pairs[i / 2][thread].word;
        values[i] = (int16_t)pair;
        values[i + 1] = (int16_t)(pair >> 16);
    }
    return transform_into_plane(values, &decoding->frame.planes[place.plane], decoding->planes,
                                place.x, place.y);
}

/* Stores the block's quantised coefficients in scan order, and returns a bit for each AC
 * coefficient that is not 0. */
ON_DEVICE uint64_t quantise_block(const struct jpeg_encoding *encoding, struct block_place place,
                                  struct coefficients *all, int thread)
{
    const struct jpeg_plane *plane = &encoding->frame.planes[place.plane];
    const uint8_t *column = encoding->planes + plane->offset + place.x * BLOCK_SIDE;
    int32_t values[BLOCK_SAMPLES];
    UNROLL
    for (int row = 0; row < BLOCK_SIDE; row++) {
        size_t line = MIN(place.y * BLOCK_SIDE + row, plane->height - 1);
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
        struct divisor divisor = encoding->divisors[place.plane][z];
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
    return nonzero;
}

/* As quantise_block(), but a block that has not changed is the decoder's. */
ON_DEVICE uint64_t take_block(const struct jpeg_encoding *encoding, struct block_place place,
                              struct coefficients *all, int thread)
{
    const struct jpeg_frame *frame = &encoding->frame;
    const struct gpu_keeping *keeping = &encoding->base.keeping;
    if (!keeping->is_on || (keeping->changed_count > 0 && encoding->marks[mcu_of(frame, place)]))
        return quantise_block(encoding, place, all, thread);
    load_levels((const int16_t *)keeping->coefficients, block_index(frame, place), all, thread);
    return find_nonzero(all, thread, 0);
}

#endif
