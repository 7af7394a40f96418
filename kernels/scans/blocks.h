/* From a block's bits in every scan to its samples, a thread for each. The walks have found all
 * codes valid. */
#ifndef KERNELS_SCANS_BLOCKS_H
#define KERNELS_SCANS_BLOCKS_H

#include "kernels/jpeg/blocks.h"
#include "kernels/scans/walk.h"

/* One thread's block, as far as the scans so far tell. */
struct growing_block {
    struct coefficients *all; /* in scan order */
    int thread;
    uint64_t nonzeros;
};

ON_DEVICE void set_coefficient(struct growing_block *block, uint32_t z, int32_t value)
{
    *coefficient(block->all, block->thread, z) = (int16_t)value;
    block->nonzeros |= (uint64_t)1 << z;
}

ON_DEVICE void read_band(struct growing_block *block, const struct input_scan *scan,
                         const struct huffman_table *table, struct bit_reader reader)
{
    const int32_t unit = 1 << scan->shift;
    for (uint32_t z = MAX(scan->first, 1) - 1, last = scan->last; z < last;) {
        uint32_t bits = next_bits(&reader);
        struct symbol symbol = look_up(table, bits);
        z += symbol.advance;
        if (z > last)
            break;
        skip_bits(&reader, symbol.bits);
        if (symbol.value_bits > 0)
            set_coefficient(block, z, value_of(symbol, bits) * unit);
    }
}

/* Appends the next `count` bits to `bits`. */
ON_DEVICE uint64_t append_bits(uint64_t bits, struct bit_reader *reader, int count)
{
    for (int part; count > 0; count -= part) {
        part = MIN(count, 31);
        bits = bits << part | next_bits(reader) >> (32 - part);
        skip_bits(reader, part);
    }
    return bits;
}

/* The corrections are gathered first and applied together, so that a warp's threads part less. */
ON_DEVICE void refine_band(struct growing_block *block, const struct input_scan *scan,
                           const struct huffman_table *table, struct bit_reader reader,
                           bool has_codes)
{
    const int32_t unit = 1 << scan->shift;
    uint64_t ahead = band_mask(scan->first, scan->last), known = block->nonzeros & ahead,
             corrections = 0;
    while (has_codes && ahead) {
        uint32_t bits = next_bits(&reader);
        struct symbol symbol = look_up(table, bits);
        skip_bits(&reader, symbol.bits);
        if (symbol.advance >= TO_BLOCK_END)
            break;
        uint64_t zeros = ahead & ~known;
        for (uint32_t run = symbol.advance - 1; run > 0; run--)
            zeros &= zeros - 1;
        uint64_t passed = (zeros ^ (zeros - 1)) & ahead;
        if (symbol.value_bits > 0)
            set_coefficient(block, lowest_bit(zeros),
                            bits >> (32 - symbol.bits) & 1 ? unit : -unit);
        corrections = append_bits(corrections, &reader, count_ones(passed & known));
        ahead ^= passed;
    }
    corrections = append_bits(corrections, &reader, count_ones(ahead & known));
    if (corrections)
        corrections <<= BLOCK_SAMPLES - count_ones(known);
    for (; corrections; corrections <<= 1, known &= known - 1) {
        int16_t *value = coefficient(block->all, block->thread, lowest_bit(known));
        if (corrections >> (BLOCK_SAMPLES - 1))
            *value = (int16_t)(*value + (*value < 0 ? -unit : unit));
    }
}

/* The bit that a scan adds to the DC value of its `index`-th block. */
ON_DEVICE int32_t dc_refinement(const struct scans_decoding *decoding,
                                const struct input_scan *scan, unsigned index)
{
    unsigned interval = index / scan->interval_blocks;
    uint32_t bit = READ_ONLY(&decoding->bounds[scan->first_bound + interval]) + index -
                   interval * scan->interval_blocks;
    uint32_t word = from_big_endian(READ_ONLY(&decoding->words[bit / 32]));
    return (int32_t)(word << bit % 32 >> 31 << scan->shift);
}

/* Leaves a block's quantised coefficients in `all`, in scan order, as libjpeg's arrays hold them:
 * one that only fills up an MCU has what interleaved scans give it, and else zeros. False if its DC
 * value is too large. */
ON_DEVICE bool gather_coefficients(const struct scans_decoding *decoding, struct block_place place,
                                   struct coefficients *all, int thread)
{
    const struct jpeg_plane *plane = &decoding->frame.planes[place.plane];
    const int right = plane->across - 1, lower = plane->down - 1;
    const int mcu = mcu_of(&decoding->frame, place);
    const bool is_filler = is_padding(&decoding->frame, place);
    const int in_plane = (place.y & lower) * plane->across + (place.x & right);
    const int own_across = DIVIDE_UP(plane->width, BLOCK_SIDE);
    struct growing_block block = {all, thread, 0};
    int32_t dc = 0;
    UNROLL
    for (int i = 0; i < BLOCK_SAMPLES / 2; i++)
        all->pairs[i][thread].word = 0;
    for (int number = 0; number < decoding->scan_count; number++) {
        const struct input_scan *scan = &decoding->scans[number];
        bool interleaves = scan->mcu_blocks > 1;
        if (!(scan->planes >> place.plane & 1) || (is_filler && !interleaves))
            continue;
        int in_mcu = interleaves ? scan->first_blocks[place.plane] + in_plane : 0;
        int index = interleaves ? mcu * scan->mcu_blocks + in_mcu : place.y * own_across + place.x;
        if (scan->first == 0 && scan->refines) {
            dc |= dc_refinement(decoding, scan, index);
        } else if (scan->first == 0) {
            dc = (int32_t)READ_ONLY(&decoding->notes[scan->dcs_at + index]);
            if (!fits_dct(dc))
                return false;
            dc *= 1 << scan->shift;
        }
        if (scan->last == 0)
            continue;
        uint32_t start = READ_ONLY(&decoding->notes[scan->starts_at + index]);
        int table =
            scan->first_table + two_bits_at(scan->block_tables, in_mcu) + (scan->first == 0);
        struct bit_reader reader = bit_reader_at(decoding->words, false, start & ~IN_EMPTY_RUN);
        if (scan->refines)
            refine_band(&block, scan, &decoding->tables[table], reader, start < IN_EMPTY_RUN);
        else if (start < IN_EMPTY_RUN)
            read_band(&block, scan, &decoding->tables[table], reader);
    }
    *coefficient(all, thread, 0) = (int16_t)dc;
    return fits_dct(dc);
}

/* `index` is that of place_in_planes(). False if the block is irregular. */
ON_DEVICE bool rebuild_block(const struct scans_decoding *decoding, int index,
                             struct coefficients *all, int thread)
{
    struct block_place place = place_in_planes(&decoding->frame, index);
    if (!gather_coefficients(decoding, place, all, thread))
        return false;
    if (decoding->base.keeping.is_on)
        store_levels((int16_t *)decoding->base.keeping.coefficients, index, all, thread);
    /* The DC value of padding may be large for want of refinement. */
    if (is_padding(&decoding->frame, place) ||
        !needs_samples(&decoding->base, &decoding->frame, place))
        return true;
    int32_t values[BLOCK_SAMPLES];
    bool all_fit = true;
    UNROLL
    for (int z = 0; z < BLOCK_SAMPLES; z++) {
        int32_t value = *coefficient(all, thread, z) * READ_ONLY(&decoding->steps[place.plane][z]);
        all_fit &= fits_dct(value);
        values[natural_index(z)] = value;
    }
    return all_fit && transform_into_plane(values, &decoding->frame.planes[place.plane],
                                           decoding->planes, place.x, place.y);
}

#endif
