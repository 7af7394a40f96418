/* The arithmetic of one pixel, which every variant must reproduce bit for bit:
 *
 *   sample  = the byte, or wide_sample() where rule_is_wide()
 *   between = round_shift(sum of row tap * sample, rule_row_shift())     fits int16
 *   sum     = sum over the terms of column tap * between                 fits int32
 *   byte    = finish_sample(sum)
 *
 * The plan chooses the taps so that no partial sum overflows, in whatever order it is taken. */
#ifndef OPS_CONVOLVE_ARITHMETIC_H
#define OPS_CONVOLVE_ARITHMETIC_H

#include "ops/filter.h"
#include "ops/sample.h"

#include <math.h>

enum {
    ROW_SHIFT = 8, /* for byte samples: Q15 taps leave 7 fractional bits between the passes */
    FINE_BITS = 8, /* fractional bits of the levels that unpremultiply() and unsharp() work on */
    FINE_MAX = 255 << FINE_BITS,
};

struct pixel_rule {
    int channels;
    int colours;        /* the channels before alpha */
    bool premultiplied; /* colour is weighted by alpha */
    bool linear;        /* colour is filtered in linear light */
    bool copies_alpha;
    enum combine combine;
    int sum_bits;   /* fractional bits of a sum: 8 to 22, and over 20 for a blur */
    int value_bits; /* of a combined value: sum_bits, but for COMBINE_UNSHARP */
    int32_t sign;   /* 0 leaves a value as it is; 1 or -1 multiplies its magnitude */
    int32_t bias;   /* in value_bits */
    int32_t sample_gain, detail_gain, threshold; /* for COMBINE_UNSHARP */
};

PORTABLE bool rule_is_wide(const struct pixel_rule *rule)
{
    return rule->premultiplied || rule->linear;
}

PORTABLE int rule_row_shift(const struct pixel_rule *rule)
{
    return rule_is_wide(rule) ? ROW_SHIFT + WIDE_BITS : ROW_SHIFT;
}

/* In FINE_BITS. An opaque colour comes back unchanged; FINE_MAX squared just fits 32 bits. */
PORTABLE int32_t unpremultiply(int32_t colour, int32_t alpha)
{
    if (alpha < 1 << (FINE_BITS - 1))
        return 0;
    return (int32_t)((uint32_t)MIN(colour, alpha) * FINE_MAX / (uint32_t)alpha);
}

/* One channel in WIDE_BITS, not yet premultiplied. */
PORTABLE int32_t widen(const struct pixel_rule *rule, const struct srgb_tables *tables, int channel,
                       uint8_t byte)
{
    return rule->linear && channel < rule->colours ? tables->to_linear[byte] : byte << WIDE_BITS;
}

/* `alpha` is the pixel's last byte. */
PORTABLE int32_t wide_sample(const struct pixel_rule *rule, const struct srgb_tables *tables,
                             int channel, uint8_t byte, uint8_t alpha)
{
    int32_t sample = widen(rule, tables, channel, byte);
    return rule->premultiplied && channel < rule->colours ? premultiply(sample, alpha) : sample;
}

/* The one use of floating point. IEEE 754 fixes the result of each operation, and the explicit
 * fmaf leaves a compiler nothing to contract, so every device agrees. */
PORTABLE int32_t magnitude(int32_t x, int32_t y)
{
    return (int32_t)sqrtf(fmaf((float)x, (float)x, (float)y * (float)y));
}

/* From FINE_BITS to value_bits. */
PORTABLE int32_t unsharp(const struct pixel_rule *rule, int32_t sample, int32_t blurred)
{
    int32_t detail = sample - blurred;
    bool stands_out = MAX(detail, -detail) >= rule->threshold;
    return sample * rule->sample_gain + (stands_out ? detail * rule->detail_gain : 0);
}

PORTABLE int32_t apply_modifiers(const struct pixel_rule *rule, int32_t value)
{
    return (rule->sign ? rule->sign * MAX(value, -value) : value) + rule->bias;
}

/* What the passes leave for one sample. */
struct sample_sums {
    int32_t sum;
    int32_t second; /* the second term's, for COMBINE_MAGNITUDE; `sum` is then the first's alone */
    int32_t alpha;  /* the `sum` of the same pixel's alpha, where colour is premultiplied */
};

/* `source` is the byte that the result replaces. */
PORTABLE uint8_t finish_sample(const struct pixel_rule *rule, const struct srgb_tables *tables,
                               int channel, struct sample_sums sums, uint8_t source)
{
    bool is_colour = channel < rule->colours;
    if (!is_colour && rule->copies_alpha)
        return source;

    int32_t value = sums.sum;
    int to_fine = rule->sum_bits - FINE_BITS;
    if (rule->combine == COMBINE_MAGNITUDE) {
        value = magnitude(value, sums.second);
    } else if (rule->combine == COMBINE_UNSHARP) {
        int32_t blurred = round_shift(value, to_fine);
        if (rule->premultiplied)
            blurred = unpremultiply(blurred, round_shift(sums.alpha, to_fine));
        int32_t sample = widen(rule, tables, channel, source) << (FINE_BITS - WIDE_BITS);
        value = unsharp(rule, sample, blurred);
    } else if (rule->premultiplied && is_colour) {
        /* Truncated, so that the one rounding below treats an opaque pixel as it treats RGB. */
        value = unpremultiply(value >> to_fine, sums.alpha >> to_fine) << to_fine;
    }

    value = apply_modifiers(rule, value);
    if (!rule->linear || !is_colour)
        return (uint8_t)clamp_to(round_shift(value, rule->value_bits), 255);
    value = round_shift(value, rule->value_bits - WIDE_BITS);
    return tables->from_linear[clamp_to(value, WIDE_MAX)];
}

#endif
