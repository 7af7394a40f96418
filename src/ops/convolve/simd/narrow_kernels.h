/* The kernels of the narrow path. Part of kernels.h. Sums wrap modulo 2^16, which loses
 * nothing, since the whole sum spans less than that. */
#ifndef OPS_CONVOLVE_SIMD_NARROW_KERNELS_H
#define OPS_CONVOLVE_SIMD_NARROW_KERNELS_H

#include "ops/convolve/simd/finish.h"

/* The sums of a vector of bytes, in the order that zipping leaves and packing undoes. */
struct word_sums {
    u16v low, high;
};

INLINE struct word_sums add_pair(struct word_sums sums, const uint8_t *first, const uint8_t *second,
                                 i32v weights)
{
    i32v a = load_once(first), b = load_once(second);
    sums.low += dot_bytes(zip_low_bytes(a, b), weights);
    sums.high += dot_bytes(zip_high_bytes(a, b), weights);
    return sums;
}

/* A byte_sum for one row of results. */
struct aimed_sum {
    const uint8_t *first[MAX_BYTE_PAIRS], *second[MAX_BYTE_PAIRS];
    int32_t weights[MAX_BYTE_PAIRS];
};

INLINE void aim(struct aimed_sum *aimed, const struct byte_sum *sum, int count,
                const uint8_t *const *lines)
{
    UNROLLED
    for (int k = 0; k < count; k++) {
        const struct byte_pair *pair = &sum->pairs[k];
        aimed->first[k] = lines[pair->lines[0]] + pair->offsets[0];
        aimed->second[k] = lines[pair->lines[1]] + pair->offsets[1];
        aimed->weights[k] = pair->weights;
    }
}

INLINE struct word_sums sum_at(const struct aimed_sum *aimed, int count, ptrdiff_t x, int start)
{
    struct word_sums sums = {(u16v){0} + (uint16_t)start, (u16v){0} + (uint16_t)start};
    UNROLLED
    for (int k = 0; k < count; k++)
        sums = add_pair(sums, aimed->first[k] + x, aimed->second[k] + x, splat(aimed->weights[k]));
    return sums;
}

/* What finishing in 16 bits needs, copied so that stores cannot alias it. */
struct word_output {
    struct result_rows target;
    struct word_finish finish;
    int sign;
    bool copies_alpha;
    i32v alpha_bytes;
};

INLINE struct word_output prepare_words(const struct narrow_pass *pass,
                                        const struct result_rows *target)
{
    const struct pixel_rule *rule = &target->plan->rule;
    return (struct word_output){*target, pass->finish, rule->sign, rule->copies_alpha,
                                alpha_byte_mask(rule)};
}

INLINE void finish_words(const struct word_output *output, struct word_sums sums, int x, int y)
{
    const struct result_rows *target = &output->target;
    u16v low = sums.low, high = sums.high;
    if (output->sign) {
        low = abs_words(low) * (uint16_t)output->sign;
        high = abs_words(high) * (uint16_t)output->sign;
    }
    low += (uint16_t)output->finish.offset;
    high += (uint16_t)output->finish.offset;
    int shift = output->finish.shift;
    i32v bytes = output->finish.is_signed ? pack_words((i16v)low >> shift, (i16v)high >> shift)
                                          : pack_words((i16v)(low >> shift), (i16v)(high >> shift));
    if (output->copies_alpha)
        bytes = choose(output->alpha_bytes, load_source(target, x, y), bytes);
    store_result(target, x, y, bytes);
}

/* Goes down the tile at each x. Adding each row to the one before, `side` - 1 times over, gives the
 * binomial weights, and the rows before stay in registers. */
INLINE void filter_binomial(int side, const struct narrow_pass *pass, const uint8_t *const *lines,
                            const struct result_rows *target)
{
    enum { MAX_SIDE = 5 };
    struct word_output output = prepare_words(pass, target);
    output.sign = 0; /* as these are anyway; now the compiler knows */
    output.finish.is_signed = false;
    struct byte_pair pairs[MAX_SIDE / 2 + 1];
    UNROLLED
    for (int k = 0; k <= side / 2; k++)
        pairs[k] = pass->sums[0].pairs[k];
    for (int x = 0; x < output.target.samples; x += VECTOR_BYTES) {
        struct word_sums before[MAX_SIDE - 1] = {0};
        for (int y = 1 - side; y < output.target.rows; y++) {
            const uint8_t *line = lines[y + side - 1] + x;
            prefetch_ahead(line);
            struct word_sums sums = {{0}, {0}};
            UNROLLED
            for (int k = 0; k <= side / 2; k++) {
                const uint8_t *first = line + pairs[k].offsets[0];
                const uint8_t *second = k < side / 2 ? line + pairs[k].offsets[1] : first;
                sums = add_pair(sums, first, second, splat(pairs[k].weights));
            }
            UNROLLED
            for (int k = 0; k < side - 1; k++) {
                struct word_sums earlier = before[k];
                before[k] = sums;
                sums.low += earlier.low;
                sums.high += earlier.high;
            }
            if (y >= 0)
                finish_words(&output, sums, x, y);
        }
    }
}

INLINE void filter_direct(int count, const struct narrow_pass *pass, const uint8_t *const *lines,
                          const struct result_rows *target)
{
    const struct word_output output = prepare_words(pass, target);
    for (int y = 0; y < output.target.rows; y++) {
        const uint8_t *upcoming = lines[y + pass->line_count];
        struct aimed_sum aimed;
        aim(&aimed, &pass->sums[0], count, lines + y);
        for (int x = 0; x < output.target.samples; x += VECTOR_BYTES) {
            prefetch_row(upcoming + x);
            finish_words(&output, sum_at(&aimed, count, x, 0), x, y);
        }
    }
}

/* The plan's sums. Counted from the lowest possible, they fit 16 bits unsigned. */
INLINE struct sum_block widened_sums(const struct aimed_sum *aimed, int count, int x, int lowest,
                                     int shift)
{
    struct word_sums sums = sum_at(aimed, count, x, -lowest);
    struct sum_block block = widen_words(sums.low, sums.high);
    UNROLLED
    for (int i = 0; i < 4; i++)
        block.v[i] = shift_left(block.v[i] + lowest, shift);
    return block;
}

/* A `second_count` of 0 stands for no magnitude. */
INLINE void filter_widened(int count, int second_count, const struct narrow_pass *pass,
                           const uint8_t *const *lines, const struct result_rows target)
{
    const struct finish finish = prepare_finish(target.plan);
    int lowest = pass->lowest, shift = pass->shift;
    for (int y = 0; y < target.rows; y++) {
        const uint8_t *upcoming = lines[y + pass->line_count];
        struct aimed_sum first, second;
        aim(&first, &pass->sums[0], count, lines + y);
        aim(&second, &pass->sums[1], second_count, lines + y);
        for (int x = 0; x < target.samples; x += VECTOR_BYTES) {
            prefetch_row(upcoming + x);
            struct sum_block values = widened_sums(&first, count, x, lowest, shift);
            if (second_count)
                values =
                    finish_magnitude(values, widened_sums(&second, second_count, x, lowest, shift));
            i32v bytes = finish_levels(&finish, values);
            if (finish.rule.copies_alpha)
                bytes = choose(finish.alpha_bytes, load_source(&target, x, y), bytes);
            store_result(&target, x, y, bytes);
        }
    }
}

/* The counts of the 3 by 3 built-in filters are unrolled. */
KERNEL void filter_narrow(const struct narrow_pass *pass, const uint8_t *const *lines,
                          const struct result_rows *target)
{
    int count = pass->sums[0].count, second_count = pass->sums[1].count;
    if (pass->widened && count == 3 && second_count == 3)
        filter_widened(3, 3, pass, lines, *target);
    else if (pass->widened)
        filter_widened(count, second_count, pass, lines, *target);
    else if (pass->binomial && pass->line_count == 3)
        filter_binomial(3, pass, lines, target);
    else if (pass->binomial)
        filter_binomial(5, pass, lines, target);
    else if (count == 3)
        filter_direct(3, pass, lines, target);
    else if (count == 4)
        filter_direct(4, pass, lines, target);
    else
        filter_direct(count, pass, lines, target);
}

#endif
