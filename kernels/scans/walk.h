/* What the walks of all scans have in common, and the walk of those with DC values.
 *
 * A walk's thread block is one warp. Outside EACH_LANE all its lanes do the same, and store the
 * same. Each symbol waits for the one before, so only the length of that chain counts. */
#ifndef KERNELS_SCANS_WALK_H
#define KERNELS_SCANS_WALK_H

#include "codec/jpeg/gpu/scan_passes.h"
#include "kernels/jpeg/huffman_decode.h"

#define EACH_LANE(lane) EACH_OF (lane, WALK_LANES)

ON_DEVICE int count_ones(uint64_t bits)
{
    return EITHER(__popcll(bits), __builtin_popcountll(bits));
}

ON_DEVICE void copy_tables(struct huffman_table *to, const struct huffman_table *from, int count)
{
    EACH_LANE (lane)
        for (size_t i = 16 * lane; i < count * sizeof *to; i += 16 * WALK_LANES)
            copy_sixteen((uint8_t *)to + i, (const uint8_t *)from + i);
    barrier();
}

/* The restart interval that a walk is in. */
struct restart_interval {
    const uint32_t *bound;
    uint32_t end_bit;
    int end_block;
};

ON_DEVICE struct restart_interval first_interval(const struct scans_decoding *decoding,
                                                 const struct input_scan *scan)
{
    const uint32_t *bound = &decoding->bounds[scan->first_bound + 1];
    struct restart_interval interval = {bound, READ_ONLY(bound), scan->interval_blocks};
    return interval;
}

/* Behind an interval's last block, which ends at `bit`. False unless that is in its last byte. */
ON_DEVICE bool leave_interval(struct restart_interval *interval, const struct input_scan *scan,
                              uint32_t bit)
{
    bool fits = interval->end_bit - bit < 8;
    if (interval->end_block < scan->blocks) {
        interval->end_bit = READ_ONLY(++interval->bound);
        interval->end_block = MIN(interval->end_block + scan->interval_blocks, scan->blocks);
    }
    return fits;
}

/* Passes over the AC codes of a block in a sequential scan. */
ON_DEVICE bool pass_sequential_block(struct bit_reader *reader, const struct huffman_table *table)
{
    for (uint32_t z = 1;;) {
        struct symbol symbol = look_up(table, next_bits(reader));
        skip_bits(reader, symbol.bits);
        z += symbol.advance;
        if (z >= BLOCK_SAMPLES)
            return z == BLOCK_SAMPLES || symbol.advance == TO_BLOCK_END;
    }
}

enum { MAX_SCAN_TABLES = 4 };

/* For the first scan of DC, and for a sequential one. False if it is irregular. */
ON_DEVICE bool walk_dcs(const struct scans_decoding *decoding, const struct input_scan *scan,
                        struct huffman_table tables[MAX_SCAN_TABLES])
{
    enum { AHEAD_WORDS = 32 };
    const bool has_ac = scan->last > 0;
    const uint32_t block_planes = scan->block_planes, block_tables = scan->block_tables;
    const int mcu_blocks = scan->mcu_blocks;
    uint32_t *dcs = decoding->notes + scan->dcs_at, *starts = decoding->notes + scan->starts_at;
    copy_tables(tables, decoding->tables + scan->first_table,
                two_bits_at(block_tables, mcu_blocks - 1) + 1 + has_ac);
    struct restart_interval interval = first_interval(decoding, scan);
    for (int block = 0; block < scan->blocks;) {
        struct bit_reader reader =
            bit_reader_at(decoding->words, false, READ_ONLY(interval.bound - 1));
        uint32_t sums[MAX_PLANES] = {0, 0, 0};
        for (int in_mcu = 0; block < interval.end_block; block++) {
            const struct huffman_table *table = &tables[two_bits_at(block_tables, in_mcu)];
            uint32_t bits = next_bits(&reader), dc = 0;
            struct symbol symbol = look_up(table, bits);
            skip_bits(&reader, symbol.bits);
            prefetch(reader.words + reader.at / 32 + AHEAD_WORDS);
            UNROLL
            for (int plane = 0; plane < MAX_PLANES; plane++) {
                /* An index that varied would put the sums in local memory. */
                uint32_t is_own = plane == two_bits_at(block_planes, in_mcu);
                sums[plane] += is_own * (uint32_t)value_of(symbol, bits);
                dc += is_own * sums[plane];
            }
            dcs[block] = dc;
            if (has_ac) {
                starts[block] = reader.at;
                if (!pass_sequential_block(&reader, table + 1))
                    return false;
            }
            if (symbol.advance == BAD_CODE || reader.at > interval.end_bit)
                return false;
            in_mcu = in_mcu + 1 == mcu_blocks ? 0 : in_mcu + 1;
        }
        if (!leave_interval(&interval, scan, reader.at))
            return false;
    }
    return true;
}

#endif
