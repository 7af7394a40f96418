/* The two ends of a convolution: wide_sample() for a line, and finish_sample() for a block of
 * VECTOR_BYTES samples. Part of a template of kernels.
 *
 * A block's sums are four vectors. Its bytes are in the order that packing those leaves: each
 * group has four bytes from each vector. A pixel with alpha never straddles a group. */
#ifndef OPS_CONVOLVE_SIMD_FINISH_H
#define OPS_CONVOLVE_SIMD_FINISH_H

#include "ops/convolve/simd/paths.h"

struct sum_block {
    i32v v[4];
};

/* A rule, and the constants that it needs. */
struct finish {
    i32v alpha_lanes, alpha_bytes; /* masks */
    i32v to_alpha;                 /* the shuffle that gives each lane its pixel's alpha */
    const uint8_t *from_linear;
    const uint16_t *to_linear;
    struct pixel_rule rule;
};

INLINE i32v alpha_byte_mask(const struct pixel_rule *rule)
{
    if (rule->colours == rule->channels)
        return splat(0);
    return splat((int32_t)(rule->channels == 2 ? 0xFF00FF00 : 0xFF000000));
}

INLINE struct finish prepare_finish(const struct convolve_plan *plan)
{
    const struct pixel_rule *rule = &plan->rule;
    int last = rule->channels - 1;
    i32v lane = lane_numbers() & 3;
    return (struct finish){
        .rule = *rule,
        .from_linear = rule->linear ? plan->tables->from_linear : NULL,
        .to_linear = rule->linear ? plan->tables->to_linear : NULL,
        .alpha_lanes = rule->colours < rule->channels ? (lane & last) == last : splat(0),
        .alpha_bytes = alpha_byte_mask(rule),
        .to_alpha = (lane | last) * 0x04040404 + 0x03020100,
    };
}

/* `count` is what is left of the row, and may exceed a vector. */
INLINE i32v load_within(const uint8_t *bytes, int count)
{
    return count >= VECTOR_BYTES ? load(bytes) : load_part(bytes, count);
}

INLINE i32v load_source(const struct result_rows *target, int x, int y)
{
    return load_within(target->source + y * target->source_stride + x, target->samples - x);
}

INLINE void store_result(const struct result_rows *target, int x, int y, i32v bytes)
{
    uint8_t *destination = target->destination + y * target->destination_stride + x;
    prefetch_ahead(destination);
    if (target->samples - x >= VECTOR_BYTES)
        store(destination, bytes);
    else
        store_part(destination, bytes, target->samples - x);
}

INLINE i32v round_lanes(i32v value, int bits)
{
    return (value + (1 << (bits - 1))) >> splat(bits);
}

INLINE i32v shift_left(i32v value, int bits)
{
    return (i32v)((u32v)value << (u32v)splat(bits));
}

INLINE f32v to_floats(i32v value)
{
    return __builtin_convertvector(value, f32v);
}

INLINE struct sum_block widen_words(u16v low, u16v high)
{
    return (struct sum_block){{widen_low_words(low), widen_high_words(low), widen_low_words(high),
                               widen_high_words(high)}};
}

INLINE i32v pack_block(struct sum_block block)
{
    return pack_words(pack_lanes(block.v[0], block.v[1]), pack_lanes(block.v[2], block.v[3]));
}

/* The quotient is below 2^16, so in floats it is within 2^-7. With a half added and truncated it
 * is right or one too high, and the sign of the remainder tells which. */
INLINE i32v unpremultiply_lanes(i32v colour, i32v alpha)
{
    i32v visible = alpha >= 1 << (FINE_BITS - 1);
    colour = min_lanes(colour, alpha) & visible;
    alpha = max_lanes(alpha, splat(1));
    f32v estimate = to_floats(colour) * (float)FINE_MAX / to_floats(alpha) + 0.5F;
    i32v quotient = __builtin_convertvector(estimate, i32v);
    i32v remainder = (i32v)((u32v)colour * FINE_MAX - (u32v)quotient * (u32v)alpha);
    return quotient + (remainder >> 31);
}

INLINE struct sum_block finish_weighted(const struct finish *finish, struct sum_block sums)
{
    int to_fine = finish->rule.sum_bits - FINE_BITS;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        i32v fine = sums.v[i] >> splat(to_fine);
        i32v colour = unpremultiply_lanes(fine, shuffle_bytes(fine, finish->to_alpha));
        sums.v[i] = choose(finish->alpha_lanes, sums.v[i], shift_left(colour, to_fine));
    }
    return sums;
}

/* The whole finish of a weighted blur without modifiers or linear light, where unpremultiply() and
 * the rounding come to floor(255 * colour / alpha + 1/2). Floats give that exactly: the product has
 * 24 bits, and a quotient that is not a tie is at least 1 / (2 * FINE_MAX) from one, which is more
 * than half the spacing of floats below 256. */
INLINE i32v finish_weighted_blur(const struct finish *finish, struct sum_block sums)
{
    UNROLLED
    for (int i = 0; i < 4; i++) {
        i32v fine = sums.v[i] >> splat(finish->rule.sum_bits - FINE_BITS);
        i32v alpha =
            choose(finish->alpha_lanes, splat(FINE_MAX), shuffle_bytes(fine, finish->to_alpha));
        alpha = choose(alpha >= 1 << (FINE_BITS - 1), alpha, splat(INT32_MAX));
        sums.v[i] = __builtin_convertvector(to_floats(fine) * 255 / to_floats(alpha) + 0.5F, i32v);
    }
    return pack_block(sums);
}

INLINE struct sum_block finish_unsharp(const struct finish *finish, struct sum_block sums,
                                       i32v source)
{
    const struct pixel_rule *rule = &finish->rule;
    struct sum_block bytes =
        widen_words((u16v)zip_low_bytes(source, splat(0)), (u16v)zip_high_bytes(source, splat(0)));
    UNROLLED
    for (int i = 0; i < 4; i++) {
        i32v blurred = round_lanes(sums.v[i], rule->sum_bits - FINE_BITS);
        if (rule->premultiplied)
            blurred = unpremultiply_lanes(blurred, shuffle_bytes(blurred, finish->to_alpha));
        i32v sample = bytes.v[i] << FINE_BITS;
        if (rule->linear) {
            i32v light = gather((const uint8_t *)finish->to_linear, bytes.v[i] * 2) & 0xFFFF;
            sample = choose(finish->alpha_lanes, sample, light << (FINE_BITS - WIDE_BITS));
        }
        i32v detail = sample - blurred;
        detail &= abs_lanes(detail) >= rule->threshold;
        sums.v[i] = sample * rule->sample_gain + detail * rule->detail_gain;
    }
    return sums;
}

INLINE struct sum_block finish_magnitude(struct sum_block x, struct sum_block y)
{
    UNROLLED
    for (int i = 0; i < 4; i++)
        x.v[i] = __builtin_convertvector(hypotenuse(to_floats(x.v[i]), to_floats(y.v[i])), i32v);
    return x;
}

/* apply_modifiers() */
INLINE struct sum_block modify(const struct pixel_rule *rule, struct sum_block values)
{
    if (rule->sign) {
        UNROLLED
        for (int i = 0; i < 4; i++)
            values.v[i] = abs_lanes(values.v[i]) * rule->sign;
    }
    UNROLLED
    for (int i = 0; i < 4; i++)
        values.v[i] += rule->bias;
    return values;
}

/* From combined values to bytes, outside linear light. */
INLINE i32v finish_levels(const struct finish *finish, struct sum_block values)
{
    values = modify(&finish->rule, values);
    UNROLLED
    for (int i = 0; i < 4; i++)
        values.v[i] = round_lanes(values.v[i], finish->rule.value_bits);
    return pack_block(values);
}

INLINE i32v finish_light(const struct finish *finish, struct sum_block values)
{
    const struct pixel_rule *rule = &finish->rule;
    values = modify(rule, values);
    UNROLLED
    for (int i = 0; i < 4; i++) {
        i32v light = round_lanes(values.v[i], rule->value_bits - WIDE_BITS);
        light = min_lanes(max_lanes(light, splat(0)), splat(WIDE_MAX));
        values.v[i] = choose(finish->alpha_lanes, round_lanes(values.v[i], rule->value_bits),
                             gather(finish->from_linear, light) & 0xFF);
    }
    return pack_block(values);
}

/* The common rules get code of their own. */
enum finish_kind {
    FINISH_PLAIN, /* the sums start from the bias and the half that rounds, and are only shifted */
    FINISH_WEIGHTED_BLUR,
    FINISH_ANY,
};

INLINE enum finish_kind finish_kind_of(const struct pixel_rule *rule)
{
    if (rule->combine != COMBINE_SUM || rule->linear || rule->sign)
        return FINISH_ANY;
    return !rule->premultiplied ? FINISH_PLAIN : !rule->bias ? FINISH_WEIGHTED_BLUR : FINISH_ANY;
}

/* What the sums must start from. */
INLINE int32_t finish_start(enum finish_kind kind, const struct pixel_rule *rule)
{
    return kind == FINISH_PLAIN ? rule->bias + (1 << (rule->value_bits - 1)) : 0;
}

INLINE void finish_into(enum finish_kind kind, const struct finish *finish, struct sum_block values,
                        const struct result_rows *target, int x, int y)
{
    const struct pixel_rule *rule = &finish->rule;
    i32v to_packed = (lane_numbers() & 3) * GROUPS + (lane_numbers() >> 2);
    i32v to_natural = (lane_numbers() % GROUPS) * 4 + lane_numbers() / GROUPS;
    i32v bytes;
    if (kind == FINISH_PLAIN) {
        UNROLLED
        for (int i = 0; i < 4; i++)
            values.v[i] >>= splat(rule->value_bits);
        bytes = pack_block(values);
    } else if (kind == FINISH_WEIGHTED_BLUR) {
        bytes = finish_weighted_blur(finish, values);
    } else {
        if (rule->combine == COMBINE_UNSHARP)
            values =
                finish_unsharp(finish, values, permute_lanes(load_source(target, x, y), to_packed));
        else if (rule->combine == COMBINE_SUM && rule->premultiplied)
            values = finish_weighted(finish, values);
        bytes = rule->linear ? finish_light(finish, values) : finish_levels(finish, values);
    }
    bytes = permute_lanes(bytes, to_natural);
    if (rule->copies_alpha)
        bytes = choose(finish->alpha_bytes, load_source(target, x, y), bytes);
    store_result(target, x, y, bytes);
}

/* wide_sample() for a line. It reads and writes whole vectors of words. */
INLINE void widen_line(const struct convolve_plan *plan, const uint8_t *bytes, int count,
                       uint16_t *words)
{
    const struct pixel_rule rule = plan->rule;
    if (rule.linear) {
        const uint16_t *to_linear = plan->tables->to_linear;
        UNROLLED
        for (int i = 0; i < ROUND_UP(count, WORDS); i++)
            words[i] = to_linear[bytes[i]];
        if (rule.colours == rule.channels)
            return;
    }

    /* Alpha is the high word of every lane, or of every second one. */
    i32v alpha_lane = (lane_numbers() & 3) | (rule.channels == 4);
    i32v is_alpha = (alpha_lane == (lane_numbers() & 3)) & ~0xFFFF;
    i32v to_alpha_257 = alpha_lane * 0x04040404 + 0x02020202;
    for (int i = 0; i < count; i += WORDS) {
        i16v levels = load_bytes_as_words(bytes + i);
        i32v samples = (i32v)(levels << WIDE_BITS);
        if (rule.linear)
            samples = choose(is_alpha, samples, load(words + i));
        if (rule.premultiplied) {
            /* A factor of 1 is 32768, which int16 holds only negated; so both are negated. */
            u16v factor = halve_up((u16v)(shuffle_bytes((i32v)levels, to_alpha_257) | is_alpha));
            samples = (i32v)multiply_q15(-(i16v)samples, (i16v)-factor);
        }
        store(words + i, samples);
    }
}

#endif
