/* finish_sample() for many consecutive samples at once, with its branches taken out of the loops.
 * Linear light is not handled here. */
#ifndef KERNELS_CONVOLVE_FINISH_CUH
#define KERNELS_CONVOLVE_FINISH_CUH

#include "kernels/convolve/convolve.h"
#include "kernels/device.cuh"

template <int COUNT>
DEVICE Bytes<COUNT> pack_lowest_bytes(const uint32_t (&words)[COUNT])
{
    Bytes<COUNT> bytes;
#pragma unroll
    for (int i = 0; i < COUNT; i += 4)
        bytes.words[i / 4] = __byte_perm(__byte_perm(words[i], words[i + 1], 0x40),
                                         __byte_perm(words[i + 2], words[i + 3], 0x40), 0x5410);
    return bytes;
}

/* The bias, and the half that rounds. */
__host__ DEVICE int result_offset(const pixel_rule &rule)
{
    return rule.bias + (1 << (rule.value_bits - 1));
}

/* What finish_bytes() expects to have been added to each sum, which costs a kernel nothing. */
__host__ DEVICE int sum_start(const pixel_rule &rule)
{
    if (rule.combine == COMBINE_UNSHARP)
        return 1 << (rule.sum_bits - FINE_BITS - 1);
    return rule.sign ? 0 : result_offset(rule);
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
        for (int &value : values)
            value = rule.sign * abs(value) + result_offset(rule);
    }
#pragma unroll
    for (int &value : values)
        value >>= rule.value_bits;
    return pack_saturated(values);
}

template <int COUNT>
DEVICE void apply_unsharp(const pixel_rule &rule, int (&values)[COUNT], const Bytes<COUNT> &own)
{
    int start = rule.sign ? 0 : result_offset(rule), to_fine = rule.sum_bits - FINE_BITS;
    if (rule.threshold) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = start + unsharp(&rule, own.at(i) << FINE_BITS, values[i] >> to_fine);
        return;
    }
    /* Either product may wrap round, but their sum is in range. */
    uint32_t own_gain = uint32_t(rule.sample_gain + rule.detail_gain) << FINE_BITS;
    uint32_t blur_gain = -rule.detail_gain;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[i] = own.at(i) * own_gain + start + (values[i] >> to_fine) * blur_gain;
}

template <int COUNT>
DEVICE Bytes<COUNT> with_own_alpha(const pixel_rule &rule, Bytes<COUNT> result,
                                   const Bytes<COUNT> &own)
{
    return with_alpha_of(rule.copies_alpha ? rule.channels : 1, result, own);
}

/* For byte samples, and sums that began at sum_start(). `own` holds the source's bytes, where
 * rule_needs_own(). */
template <int COUNT>
DEVICE Bytes<COUNT> finish_bytes(const pixel_rule &rule, int (&sums)[COUNT],
                                 const Bytes<COUNT> &own)
{
    if (rule.combine == COMBINE_UNSHARP)
        apply_unsharp(rule, sums, own);
    Bytes<COUNT> result = round_values(rule, sums);
    return rule.copies_alpha ? with_own_alpha(rule, result, own) : result;
}

/* A pixel of a weighted blur. There unpremultiply() and the rounding after it come to
 * floor(255 colour / alpha + 1/2). One reciprocal, biased low, estimates that for every channel,
 * and the exact remainder adds the 1 that may be missing. */
class WeightedPixel
{
    static constexpr uint32_t WHOLE_NUMBERS = 0x4b000000; /* 2^23: a sum's low bits are its value */
    int to_fine;
    uint32_t alpha, remainder_offset;
    float factor;

public:
    DEVICE WeightedPixel(const pixel_rule &rule, int alpha_sum) : to_fine(rule.sum_bits - FINE_BITS)
    {
        alpha = alpha_sum >> to_fine;
        bool is_visible = alpha >= 1 << (FINE_BITS - 1);
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(factor) : "f"(float(int(alpha))));
        factor = is_visible ? factor * 254.999F : 0;
        remainder_offset = (is_visible ? (alpha - 1) / 2 : INT32_MAX) - WHOLE_NUMBERS * alpha;
    }

    /* These give the level in the lowest byte. */
    DEVICE uint32_t colour_level(int sum) const
    {
        int colour = sum >> to_fine;
        uint32_t estimate = __float_as_uint(fmaf(colour, factor, __uint_as_float(WHOLE_NUMBERS)));
        return estimate + ((estimate * alpha + remainder_offset - 255 * colour) >> 31);
    }

    DEVICE uint32_t alpha_level() const
    {
        return round_shift(alpha, FINE_BITS);
    }
};

/* For the plain sums of a weighted blur. */
template <int CHANNELS, int COUNT>
DEVICE Bytes<COUNT> finish_weighted(const pixel_rule &rule, const int (&sums)[COUNT])
{
    uint32_t levels[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        int alpha = i | (CHANNELS - 1);
        WeightedPixel pixel(rule, sums[alpha]);
        levels[i] = i == alpha ? pixel.alpha_level() : pixel.colour_level(sums[i]);
    }
    return pack_lowest_bytes(levels);
}

/* For the plain sums of any rule but a magnitude, in linear light too, and slowly. */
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

#endif
