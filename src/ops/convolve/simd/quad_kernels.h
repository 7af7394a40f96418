/* A row pass for layers that have dot_add_bytes(). Part of kernels.h. The paired pass is bound
 * by its unaligned loads. Here a lane holds the bytes of four pixels, so one load serves four taps:
 * their low bytes, and their high bytes where those are not all zero. */
#ifndef OPS_CONVOLVE_SIMD_QUAD_KERNELS_H
#define OPS_CONVOLVE_SIMD_QUAD_KERNELS_H

#include "ops/convolve/simd/paired_kernels.h"

KERNEL void group_quads(const struct convolve_plan *plan, const uint8_t *bytes, int count,
                        sample_pair *quads)
{
    i32v shuffle = (lane_numbers() & 3) * 0x01010101 + plan->rule.channels * 0x03020100;
    pair_line(bytes, 1, shuffle, count, quads);
}

INLINE struct two_blocks add_quads(struct two_blocks sums, struct two_blocks samples, int32_t taps)
{
    UNROLLED
    for (int i = 0; i < 4; i++) {
        sums.upper.v[i] = dot_add_bytes(sums.upper.v[i], samples.upper.v[i], splat(taps));
        sums.lower.v[i] = dot_add_bytes(sums.lower.v[i], samples.lower.v[i], splat(taps));
    }
    return sums;
}

INLINE struct two_blocks load_blocks(const struct row_pass *pass, int x)
{
    struct two_blocks samples;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        samples.upper.v[i] = load_once(pass->upper + x + i * LANES);
        samples.lower.v[i] = load_once(pass->lower + x + i * LANES);
    }
    return samples;
}

KERNEL void filter_quad_rows(const struct row_pass *shared, sample_pair *slot)
{
    const struct row_pass pass = *shared;
    int step = QUAD_TAPS * pass.rule->channels;
    for (int x = 0; x < pass.samples; x += VECTOR_BYTES) {
        prefetch_row(pass.upcoming[0] + x);
        prefetch_row(pass.upcoming[1] + x);
        struct two_blocks low = splat_blocks(1 << (ROW_SHIFT - 1)), high = splat_blocks(0);
        const int32_t *taps = pass.taps.pairs;
        int at = pass.taps.offset + x, quad = 0;
        for (; quad < pass.taps.first_high; quad++, at += step)
            low = add_quads(low, load_blocks(&pass, at), taps[2 * quad]);
        for (; quad < pass.taps.end_high; quad++, at += step) {
            struct two_blocks samples = load_blocks(&pass, at);
            low = add_quads(low, samples, taps[2 * quad]);
            high = add_quads(high, samples, taps[2 * quad + 1]);
        }
        for (; quad < pass.taps.count; quad++, at += step)
            low = add_quads(low, load_blocks(&pass, at), taps[2 * quad]);
        /* The high bytes weigh 1 << ROW_SHIFT, so their sum needs no shift. */
        UNROLLED
        for (int i = 0; i < 4; i++)
            store(slot + x + i * LANES,
                  join_words((low.upper.v[i] >> ROW_SHIFT) + high.upper.v[i],
                             shift_left((low.lower.v[i] >> ROW_SHIFT) + high.lower.v[i], 16)));
    }
}

#endif
