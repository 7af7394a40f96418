/* The row pass that feeds a fold. Part of kernels.h. The paired pass is bound by unaligned loads.
 * Here a block's vectors lie a whole number of tap pairs apart, so that what one vector loads for a
 * pair of taps is what its neighbour needs for another: five loads serve eight products. */
#ifndef OPS_CONVOLVE_SIMD_SLIDING_KERNELS_H
#define OPS_CONVOLVE_SIMD_SLIDING_KERNELS_H

#include "ops/convolve/simd/paired_kernels.h"

/* As pair_samples. A vector's bytes all lie within one group, so they need no permuting. */
KERNEL void pair_repeated_samples(const struct convolve_plan *plan, const uint8_t *bytes, int count,
                                  uint16_t *words, sample_pair *pairs)
{
    if (rule_is_wide(&plan->rule)) {
        pair_samples(plan, bytes, count, words, pairs);
        return;
    }
    i32v both = lane_numbers() | (lane_numbers() + plan->rule.channels) << 16;
    i32v shuffle = both | (int32_t)0x80008000; /* 0x80 selects 0 */
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        UNROLLED
        for (int i = 0; i < 4; i++)
            store(pairs + x + i * LANES,
                  shuffle_bytes(load_repeated_group(bytes + x + i * LANES), shuffle));
    }
}

INLINE struct sum_block add_one_pair(struct sum_block sums, const sample_pair *line, int spacing,
                                     i32v taps)
{
    UNROLLED
    for (int i = 0; i < 4; i++)
        sums.v[i] = dot_add_in_place(sums.v[i], load(line + i * spacing), taps);
    return sums;
}

/* The `far` taps weigh the samples `spacing` after those of the `near` ones. */
INLINE struct sum_block add_two_pairs(struct sum_block sums, const sample_pair *line, int spacing,
                                      i32v near, i32v far)
{
    i32v samples = load(line);
    UNROLLED
    for (int i = 0; i < 4; i++) {
        i32v sum = dot_add_in_place(sums.v[i], samples, near);
        samples = load_once(line + (i + 1) * spacing);
        sums.v[i] = dot_add_in_place(sum, samples, far);
    }
    return sums;
}

/* Vector `i` of a slot. */
INLINE i32v join_rows(struct two_blocks sums, int i, int shift)
{
    return join_words(sums.upper.v[i] >> splat(shift), shift_left(sums.lower.v[i], 16 - shift));
}

/* As sum_rows() from `start`, for four vectors that lie LANES pixels apart. */
INLINE struct two_blocks slide_block(const struct row_pass *pass, int channels, int32_t start,
                                     int x)
{
    enum { GAP = LANES / 2 }; /* between the pairs of taps that share loads */
    const sample_pair *upper = pass->upper + pass->taps.offset + x;
    const sample_pair *lower = pass->lower + pass->taps.offset + x;
    const sample_pair *pairs = pass->taps.pairs;
    int spacing = LANES * channels;
    ptrdiff_t step = 2 * (ptrdiff_t)channels, k = 0;
    struct two_blocks sums = splat_blocks(start);
    /* k passes over every second run of GAP pairs, which are the far ones. */
    for (; k + GAP < pass->taps.count; k += 1 + ((k + 1) & GAP)) {
        i32v near = splat(pairs[k]), far = splat(pairs[k + GAP]);
        sums.upper = add_two_pairs(sums.upper, upper + k * step, spacing, near, far);
        sums.lower = add_two_pairs(sums.lower, lower + k * step, spacing, near, far);
    }
    for (; k < pass->taps.count; k += 1 + ((k + 1) & GAP)) {
        sums.upper = add_one_pair(sums.upper, upper + k * step, spacing, splat(pairs[k]));
        sums.lower = add_one_pair(sums.lower, lower + k * step, spacing, splat(pairs[k]));
    }
    return sums;
}

/* Filters whole runs of 4 * LANES pixels, and returns how many samples those have. */
INLINE int slide_runs(const struct row_pass *pass, int channels, int shift, sample_pair *slot)
{
    int32_t start = (1 << (shift - 1)) - (FOLD_BIAS << shift);
    int x = 0, run = channels * VECTOR_BYTES;
    for (; x + run <= pass->samples; x += run) {
        for (int i = 0; i < channels; i++) {
            prefetch_row(pass->upcoming[0] + x + i * VECTOR_BYTES);
            prefetch_row(pass->upcoming[1] + x + i * VECTOR_BYTES);
            struct two_blocks sums = slide_block(pass, channels, start, x + i * LANES);
            UNROLLED
            for (int v = 0; v < 4; v++)
                store(slot + x + (i + v * channels) * LANES, join_rows(sums, v, shift));
        }
    }
    return x;
}

/* Sliding pays for odd numbers of channels, whose loads cross cache lines most often. */
KERNEL void filter_biased_rows(const struct row_pass *shared, sample_pair *slot)
{
    const struct row_pass pass = *shared;
    int channels = pass.rule->channels, shift = rule_row_shift(pass.rule), x = 0;
    if (channels == 1)
        x = slide_runs(&pass, 1, shift, slot);
    else if (channels == 3)
        x = slide_runs(&pass, 3, shift, slot);
    for (; x < pass.samples; x += VECTOR_BYTES) {
        prefetch_row(pass.upcoming[0] + x);
        prefetch_row(pass.upcoming[1] + x);
        struct two_blocks sums = sum_rows(pass.upper, pass.lower, pass.taps, channels, shift, x);
        UNROLLED
        for (int i = 0; i < 4; i++) {
            i32v rows = join_rows(sums, i, shift);
            store(slot + x + i * LANES, (i32v)((u16v)rows - FOLD_BIAS));
        }
    }
}

#endif
