/* From four interleaved pixels to one word for each channel. A band over interleaved channels
 * would be mostly zeros, so the tensor cores work on planes. */
#ifndef KERNELS_PLANES_CUH
#define KERNELS_PLANES_CUH

#include "kernels/convolve/convolve.h"
#include "kernels/device.cuh"

template <int CHANNELS>
using Quad = Bytes<4 * CHANNELS>;

DEVICE Quad<1> to_planes(Quad<1> pixels)
{
    return pixels;
}

DEVICE Quad<2> to_planes(Quad<2> pixels)
{
    auto [a, b] = pixels.words;
    return {{__byte_perm(a, b, 0x6420), __byte_perm(a, b, 0x7531)}};
}

DEVICE Quad<3> to_planes(Quad<3> pixels)
{
    auto [rgbr, gbrg, brgb] = pixels.words;
    uint32_t rrgg = __byte_perm(rgbr, gbrg, 0x4130), last_rrgg = __byte_perm(gbrg, brgb, 0x6352);
    return {{__byte_perm(rrgg, last_rrgg, 0x5410), __byte_perm(rrgg, last_rrgg, 0x7632),
             __byte_perm(__byte_perm(rgbr, gbrg, 0x52), brgb, 0x7410)}};
}

DEVICE Quad<4> to_planes(Quad<4> pixels)
{
    auto [a, b, c, d] = pixels.words;
    uint32_t ab_low = __byte_perm(a, b, 0x5140), ab_high = __byte_perm(a, b, 0x7362);
    uint32_t cd_low = __byte_perm(c, d, 0x5140), cd_high = __byte_perm(c, d, 0x7362);
    return {{__byte_perm(ab_low, cd_low, 0x5410), __byte_perm(ab_low, cd_low, 0x7632),
             __byte_perm(ab_high, cd_high, 0x5410), __byte_perm(ab_high, cd_high, 0x7632)}};
}

/* Bytes 1 and 2 of four words, each as a word. */
DEVICE uint2 split_middles(const uint32_t (&words)[4])
{
    uint32_t first = __byte_perm(words[0], words[1], 0x6251);
    uint32_t last = __byte_perm(words[2], words[3], 0x6251);
    return make_uint2(__byte_perm(first, last, 0x5410), __byte_perm(first, last, 0x7632));
}

/* wide_sample() under weighted alpha, in bytes 1 and 2. The bytes begin on a pixel. */
template <int CHANNELS, int COUNT>
DEVICE uint32_t weighted_sample(const Bytes<COUNT> &bytes, int index)
{
    int alpha = index | (CHANNELS - 1);
    uint32_t factor = bytes.times(alpha, 257, 1) >> 1; /* alpha_factor() */
    return index == alpha ? bytes.times(index, 256 << WIDE_BITS) : bytes.times(index, factor, 128);
}

/* The pixels from `x`, a multiple of 4, of an extended row. */
template <int CHANNELS>
DEVICE Quad<CHANNELS> extended_quad(const bordered_image &source, const uint8_t *row, int x)
{
    if (row && x >= 0 && x + 4 <= source.image.width)
        return Quad<CHANNELS>::load(row + x * CHANNELS);
    Quad<CHANNELS> quad;
#pragma unroll
    for (int i = 0; i < CHANNELS; i++)
        quad.words[i] = extended_word(source, row, x, 4 * i, CHANNELS);
    return quad;
}

#endif
