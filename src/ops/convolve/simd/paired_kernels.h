/* The kernels of the separable and matrix paths. Part of kernels.h. They work on a block in
 * each of two rows: eight independent sums hide the multiplier's latency and fit 16 registers. */
#ifndef OPS_CONVOLVE_SIMD_PAIRED_KERNELS_H
#define OPS_CONVOLVE_SIMD_PAIRED_KERNELS_H

#include "ops/convolve/simd/finish.h"

struct two_blocks {
    struct sum_block upper, lower;
};

INLINE struct two_blocks splat_blocks(int32_t value)
{
    struct sum_block block = {{splat(value), splat(value), splat(value), splat(value)}};
    return (struct two_blocks){block, block};
}

/* Gives each group the 16 bytes from its first sample on, in which `shuffle` finds the pairs. */
INLINE void pair_line(const void *samples, int size, i32v shuffle, int count, sample_pair *pairs)
{
    i32v spread = (lane_numbers() >> 2) * size + (lane_numbers() & 3);
    for (int i = 0; i < count; i += LANES) {
        i32v groups = permute_lanes(load((const char *)samples + i * size), spread);
        store(pairs + i, shuffle_bytes(groups, shuffle));
    }
}

KERNEL void pair_samples(const struct convolve_plan *plan, const uint8_t *bytes, int count,
                         uint16_t *words, sample_pair *pairs)
{
    int channels = plan->rule.channels;
    i32v own = lane_numbers() & 3;
    i32v both = own | (own + channels) << 16;
    if (rule_is_wide(&plan->rule)) {
        widen_line(plan, bytes, count + 2 * WORDS, words);
        pair_line(words, 2, both * 0x0202 + 0x01000100, count, pairs);
    } else {
        pair_line(bytes, 1, both | (int32_t)0x80008000, count, pairs); /* 0x80 selects 0 */
    }
}

/* The row pass at sample `x`, with the half that rounds but not yet shifted. */
INLINE struct two_blocks sum_rows(const sample_pair *upper, const sample_pair *lower,
                                  struct row_taps taps, int channels, int shift, int x)
{
    struct two_blocks sums = splat_blocks(1 << (shift - 1));
    const sample_pair *pair = taps.pairs, *end = pair + taps.count;
    upper += taps.offset + x;
    lower += taps.offset + x;
    do {
        UNROLLED
        for (int i = 0; i < 4; i++) {
            sums.upper.v[i] = dot_add(sums.upper.v[i], load(upper + i * LANES), splat(*pair));
            sums.lower.v[i] = dot_add(sums.lower.v[i], load(lower + i * LANES), splat(*pair));
        }
        upper += 2 * channels;
        lower += 2 * channels;
    } while (++pair < end);
    return sums;
}

KERNEL void filter_rows(const struct row_pass *shared, sample_pair *slot)
{
    const struct row_pass pass = *shared;
    int channels = pass.rule->channels, shift = rule_row_shift(pass.rule);
    for (int x = 0; x < pass.samples; x += VECTOR_BYTES) {
        prefetch_row(pass.upcoming[0] + x);
        prefetch_row(pass.upcoming[1] + x);
        struct two_blocks sums = sum_rows(pass.upper, pass.lower, pass.taps, channels, shift, x);
        UNROLLED
        for (int i = 0; i < 4; i++)
            store(slot + x + i * LANES, join_words(sums.upper.v[i] >> splat(shift),
                                                   shift_left(sums.lower.v[i], 16 - shift)));
    }
}

/* Adds one term's column pass for the target's rows `y` and `y` + 1. */
INLINE struct two_blocks add_ring(struct two_blocks sums, const struct ring *ring, int x, int y)
{
    const sample_pair *slot = ring->slots + ring->oldest + (y >> 1) * ring->pitch + x;
    const sample_pair *ring_end = ring->slots + ring->size;
    const struct column_taps *taps = ring->taps, *end = taps + ring->tap_count;
    do {
        slot = slot < ring_end ? slot : slot - ring->size;
        i32v upper = splat(taps->upper), lower = splat(taps->lower);
        UNROLLED
        for (int i = 0; i < 4; i++) {
            i32v rows = load_once(slot + i * LANES);
            sums.upper.v[i] = dot_add(sums.upper.v[i], rows, upper);
            sums.lower.v[i] = dot_add(sums.lower.v[i], rows, lower);
        }
        slot += ring->pitch;
    } while (++taps < end);
    return sums;
}

INLINE struct two_blocks add_matrix_row(struct two_blocks sums, const struct matrix_row *row,
                                        const sample_pair *const *lines,
                                        const struct pixel_rule *rule, int x)
{
    int shift = rule_row_shift(rule);
    struct two_blocks rows =
        sum_rows(lines[row->line], lines[row->line + 1], row->taps, rule->channels, shift, x);
    i32v weight = splat(row->weight);
    UNROLLED
    for (int i = 0; i < 4; i++) {
        sums.upper.v[i] = dot_add(sums.upper.v[i], rows.upper.v[i] >> splat(shift), weight);
        sums.lower.v[i] = dot_add(sums.lower.v[i], rows.lower.v[i] >> splat(shift), weight);
    }
    return sums;
}

/* Goes down all the rows at each x, so that what they share stays in the nearest cache. */
INLINE void sum_terms_as(enum finish_kind kind, bool is_matrix, const struct sum_pass pass,
                         const struct result_rows target)
{
    const struct finish finish = prepare_finish(target.plan);
    const struct pixel_rule *rule = &finish.rule;
    bool is_magnitude = kind == FINISH_ANY && !is_matrix && rule->combine == COMBINE_MAGNITUDE;
    int32_t start = finish_start(kind, rule);
    for (int x = 0; x < target.samples; x += VECTOR_BYTES) {
        for (int y = 0; y < target.rows; y += 2) {
            struct two_blocks sums = splat_blocks(start);
            int t = 0;
            do
                sums = is_matrix ? add_matrix_row(sums, &pass.rows[t], pass.lines + y, rule, x)
                                 : add_ring(sums, &pass.rings[t], x, y);
            while (++t < pass.term_count && !is_magnitude);
            if (is_magnitude) {
                struct two_blocks second = add_ring(splat_blocks(0), &pass.rings[1], x, y);
                sums.upper = finish_magnitude(sums.upper, second.upper);
                sums.lower = finish_magnitude(sums.lower, second.lower);
            }
            finish_into(kind, &finish, sums.upper, &target, x, y);
            if (y + 1 < target.rows)
                finish_into(kind, &finish, sums.lower, &target, x, y + 1);
        }
    }
}

KERNEL void sum_terms(const struct sum_pass *pass, const struct result_rows *target)
{
    enum finish_kind kind = finish_kind_of(&target->plan->rule);
    if (pass->rows && kind == FINISH_PLAIN)
        sum_terms_as(FINISH_PLAIN, true, *pass, *target);
    else if (pass->rows)
        sum_terms_as(FINISH_ANY, true, *pass, *target);
    else if (kind == FINISH_PLAIN)
        sum_terms_as(FINISH_PLAIN, false, *pass, *target);
    else if (kind == FINISH_WEIGHTED_BLUR)
        sum_terms_as(FINISH_WEIGHTED_BLUR, false, *pass, *target);
    else
        sum_terms_as(FINISH_ANY, false, *pass, *target);
}

#endif
