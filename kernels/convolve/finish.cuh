/* finish_sample() for many consecutive samples at once, with its branches taken out of the loops.
 */
#ifndef KERNELS_CONVOLVE_FINISH_CUH
#define KERNELS_CONVOLVE_FINISH_CUH

#include "kernels/convolve/convolve.h"
#include "kernels/device.cuh"

/* That byte of each word, counted from the lowest. */
template <int BYTE, typename Word, int COUNT>
DEVICE Bytes<COUNT> pack_byte(const Word (&words)[COUNT])
{
    constexpr int OF_BOTH = 0x40 + 0x11 * BYTE;
    Bytes<COUNT> bytes;
#pragma unroll
    for (int i = 0; i < COUNT; i += 4)
        bytes.words[i / 4] = __byte_perm(__byte_perm(words[i], words[i + 1], OF_BOTH),
                                         __byte_perm(words[i + 2], words[i + 3], OF_BOTH), 0x5410);
    return bytes;
}

/* The bias, and the half that rounds. */
__host__ DEVICE int result_offset(const pixel_rule &rule)
{
    return rule.bias + (1 << (rule.value_bits - 1));
}

/* What finish_sums() expects to have been added to each sum, which costs a kernel nothing. */
__host__ DEVICE int sum_start(const pixel_rule &rule)
{
    if (rule.linear)
        return 0;
    if (rule.combine == COMBINE_UNSHARP)
        return 1 << (rule.sum_bits - FINE_BITS - 1);
    return rule.sign || rule.premultiplied ? 0 : result_offset(rule);
}

__host__ DEVICE bool rule_needs_own(const pixel_rule &rule)
{
    return rule.copies_alpha || rule.combine == COMBINE_UNSHARP;
}

/* Where `rule.sign` is set, the values lack result_offset(). */
template <int COUNT>
DEVICE Bytes<COUNT> round_values(const pixel_rule &rule, int (&values)[COUNT])
{
    if (rule.sign) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = rule.sign * abs(values[i]) + result_offset(rule);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[i] >>= rule.value_bits;
    return pack_saturated(values);
}

template <int COUNT>
DEVICE void shift_to_fine(const pixel_rule &rule, int (&sums)[COUNT])
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        sums[i] >>= rule.sum_bits - FINE_BITS;
}

/* The values come as the blurred levels, in FINE_BITS. */
template <int COUNT>
DEVICE void apply_unsharp(const pixel_rule &rule, int (&values)[COUNT], const Bytes<COUNT> &own)
{
    int start = rule.sign ? 0 : result_offset(rule);
    if (rule.threshold) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = start + unsharp(&rule, own.at(i) << FINE_BITS, values[i]);
        return;
    }
    /* Either product may wrap round, but their sum is in range. */
    uint32_t own_gain = uint32_t(rule.sample_gain + rule.detail_gain) << FINE_BITS;
    uint32_t blur_gain = as_it_is(-rule.detail_gain);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[i] = own.at(i) * own_gain + start + values[i] * blur_gain;
}

/* apply_unsharp() and round_values(). A whole amount, as by default, takes half the work: its gain
 * is a factor for Bytes::times(), and its values are clamped in pairs before their fractions go. */
template <int COUNT>
DEVICE Bytes<COUNT> sharpen(const pixel_rule &rule, int (&values)[COUNT], const Bytes<COUNT> &own)
{
    uint32_t own_gain = rule.sample_gain + rule.detail_gain;
    if (rule.value_bits != FINE_BITS || own_gain > UINT8_MAX || rule.threshold || rule.sign) {
        apply_unsharp(rule, values, own);
        return round_values(rule, values);
    }
    uint32_t pairs[COUNT / 2];
#pragma unroll
    for (int i = 0; i < COUNT; i += 2) {
        auto value = [&](int at) {
            return own.times(at, own_gain << FINE_BITS, result_offset(rule)) +
                   values[at] * as_it_is(-rule.detail_gain);
        };
        asm("cvt.pack.sat.u16.s32 %0, %1, %2;"
            : "=r"(pairs[i / 2])
            : "r"(value(i + 1)), "r"(value(i)));
    }
    Bytes<COUNT> bytes;
#pragma unroll
    for (int i = 0; i < bytes.WORDS; i++)
        bytes.words[i] = __byte_perm(pairs[2 * i], pairs[2 * i + 1], 0x7531);
    return bytes;
}

template <int COUNT>
DEVICE Bytes<COUNT> with_own_alpha(const pixel_rule &rule, Bytes<COUNT> result,
                                   const Bytes<COUNT> &own)
{
    return with_alpha_of(rule.copies_alpha ? rule.channels : 1, result, own);
}

/* finish_bytes(), without copying alpha. */
template <int COUNT>
DEVICE Bytes<COUNT> finish_colours(const pixel_rule &rule, int (&sums)[COUNT],
                                   const Bytes<COUNT> &own)
{
    if (rule.combine != COMBINE_UNSHARP)
        return round_values(rule, sums);
    shift_to_fine(rule, sums);
    return sharpen(rule, sums, own);
}

/* finish_sums() for byte samples. */
template <int COUNT>
DEVICE Bytes<COUNT> finish_bytes(const pixel_rule &rule, int (&sums)[COUNT],
                                 const Bytes<COUNT> &own)
{
    Bytes<COUNT> result = finish_colours(rule, sums, own);
    return rule.copies_alpha ? with_own_alpha(rule, result, own) : result;
}

constexpr uint32_t WHOLE_NUMBERS = 0x4b000000; /* 2^23: a sum's low bits are its value */

/* Divides colours, none above it, by a pixel's alpha, all in FINE_BITS. One reciprocal estimates
 * each quotient, and the exact remainder corrects it. */
class WeightedPixel
{
    static constexpr int INVISIBLE =
        1 << 24; /* in the place of such an alpha, it makes each quotient 0 */
    uint32_t alpha;
    float reciprocal;

    /* Of `colour` times `scale` / alpha, rounded, on top of WHOLE_NUMBERS. */
    DEVICE uint32_t estimate(int colour, float scale) const
    {
        return __float_as_uint(fmaf(colour, reciprocal * scale, __uint_as_float(WHOLE_NUMBERS)));
    }

public:
    DEVICE explicit WeightedPixel(int fine_alpha)
        : alpha(fine_alpha >= 1 << (FINE_BITS - 1) ? fine_alpha : INVISIBLE),
          reciprocal(rough_reciprocal(int(alpha)))
    {
    }

    /* unpremultiply() and the rounding after it come to floor(255 colour / alpha + 1/2). That is
     * given in the lowest byte. The estimate is biased low. */
    DEVICE uint32_t level(int colour) const
    {
        uint32_t low = estimate(colour, 254.999F);
        uint32_t offset = as_it_is((1 - 2 * WHOLE_NUMBERS) * alpha - 1);
        return low + ((low * as_it_is(2 * alpha) + offset - 2 * 255 * colour) >> 31);
    }

    /* unpremultiply() */
    DEVICE int fine_level(int colour) const
    {
        uint32_t high = estimate(colour, FINE_MAX) - WHOLE_NUMBERS;
        return high + (int(uint32_t(colour) * FINE_MAX - high * alpha) >> 31);
    }
};

/* Then unpremultiply() changes nothing. */
template <int CHANNELS, int COUNT>
DEVICE bool are_opaque(const pixel_rule &rule, const int (&sums)[COUNT])
{
    int least = INT32_MAX;
#pragma unroll
    for (int i = CHANNELS - 1; i < COUNT; i += CHANNELS)
        least = min(least, sums[i]);
    return least >= 255 << rule.sum_bits;
}

/* finish_sums() for a blur that is weighted by alpha. */
template <int CHANNELS, int COUNT>
DEVICE Bytes<COUNT> finish_weighted_blur(const pixel_rule &rule, int (&sums)[COUNT])
{
    if (are_opaque<CHANNELS>(rule, sums)) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] = i % CHANNELS == CHANNELS - 1 ? 255 : round_shift(sums[i], rule.sum_bits);
        return pack_saturated(sums);
    }
    shift_to_fine(rule, sums);
    uint32_t levels[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        int alpha = i | (CHANNELS - 1);
        levels[i] = i == alpha ? __byte_perm(sums[i] + (1 << (FINE_BITS - 1)), 0, 1)
                               : WeightedPixel(sums[alpha]).level(sums[i]);
    }
    return pack_byte<0>(levels);
}

/* Likewise for unsharp. */
template <int CHANNELS, int COUNT>
DEVICE Bytes<COUNT> finish_weighted_unsharp(const pixel_rule &rule, int (&sums)[COUNT],
                                            const Bytes<COUNT> &own)
{
    bool is_opaque = are_opaque<CHANNELS>(rule, sums);
    shift_to_fine(rule, sums);
    if (!is_opaque) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] = WeightedPixel(sums[i | (CHANNELS - 1)]).fine_level(sums[i]);
    }
    return with_alpha_of(CHANNELS, sharpen(rule, sums, own), own);
}

/* Likewise for a sum in linear light, without alpha or `abs`. */
template <int COUNT>
DEVICE Bytes<COUNT> finish_linear(const pixel_rule &rule, const struct srgb_tables *tables,
                                  const int (&sums)[COUNT])
{
    uint32_t levels[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        int light = round_shift(sums[i] + rule.bias, rule.value_bits - WIDE_BITS);
        levels[i] = __ldg(&tables->from_linear[unsigned(min(max(light, 0), WIDE_MAX))]);
    }
    return pack_byte<0>(levels);
}

/* Likewise for all else in linear light, and slowly. */
template <int CHANNELS, int COUNT>
DEVICE Bytes<COUNT> finish_one_by_one(const pixel_rule &rule, const struct srgb_tables *tables,
                                      const int (&sums)[COUNT], const Bytes<COUNT> &own)
{
    int levels[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        int channel = i % CHANNELS;
        levels[i] = finish_sample(&rule, tables, channel,
                                  {sums[i], 0, sums[i - channel + CHANNELS - 1]}, own.at(i));
    }
    return pack_saturated(levels);
}

__host__ DEVICE bool is_plain_linear(const pixel_rule &rule)
{
    return rule.linear && rule.combine == COMBINE_SUM && !rule.sign &&
           rule.colours == rule.channels;
}

/* For any rule but COMBINE_MAGNITUDE, and sums that began at sum_start(). `own` holds the source's
 * bytes, where rule_needs_own(). */
template <int CHANNELS, int COUNT>
DEVICE Bytes<COUNT> finish_sums(const pixel_rule &rule, const struct srgb_tables *tables,
                                int (&sums)[COUNT], const Bytes<COUNT> &own)
{
    if (!rule_is_wide(&rule))
        return finish_bytes(rule, sums, own);
    if constexpr (CHANNELS % 2 == 0) {
        if (!rule.linear && rule.combine == COMBINE_UNSHARP)
            return finish_weighted_unsharp<CHANNELS>(rule, sums, own);
        if (!rule.linear)
            return finish_weighted_blur<CHANNELS>(rule, sums);
    } else if (is_plain_linear(rule)) {
        return finish_linear(rule, tables, sums);
    }
    return finish_one_by_one<CHANNELS>(rule, tables, sums, own);
}

#endif
