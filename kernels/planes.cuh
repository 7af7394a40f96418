/* Between four interleaved pixels and one word for each channel. A band over interleaved channels
 * would be mostly zeros, so the tensor cores work on planes. */
#ifndef KERNELS_PLANES_CUH
#define KERNELS_PLANES_CUH

#include "kernels/device.cuh"

template <int CHANNELS>
using Quad = Bytes<4 * CHANNELS>;

DEVICE Quad<1> to_planes(Quad<1> pixels)
{
    return pixels;
}

DEVICE Quad<1> to_pixels(Quad<1> planes)
{
    return planes;
}

DEVICE Quad<2> to_planes(Quad<2> pixels)
{
    auto [a, b] = pixels.words;
    return {{__byte_perm(a, b, 0x6420), __byte_perm(a, b, 0x7531)}};
}

DEVICE Quad<2> to_pixels(Quad<2> planes)
{
    auto [gray, alpha] = planes.words;
    return {{__byte_perm(gray, alpha, 0x5140), __byte_perm(gray, alpha, 0x7362)}};
}

DEVICE Quad<3> to_planes(Quad<3> pixels)
{
    auto [rgbr, gbrg, brgb] = pixels.words;
    uint32_t rrgg = __byte_perm(rgbr, gbrg, 0x4130), last_rrgg = __byte_perm(gbrg, brgb, 0x6352);
    return {{__byte_perm(rrgg, last_rrgg, 0x5410), __byte_perm(rrgg, last_rrgg, 0x7632),
             __byte_perm(__byte_perm(rgbr, gbrg, 0x52), brgb, 0x7410)}};
}

DEVICE Quad<3> to_pixels(Quad<3> planes)
{
    auto [red, green, blue] = planes.words;
    uint32_t rgrg = __byte_perm(red, green, 0x5140), last_rgrg = __byte_perm(red, green, 0x7362);
    return {{__byte_perm(rgrg, blue, 0x2410),
             __byte_perm(__byte_perm(rgrg, blue, 0x53), last_rgrg, 0x5410),
             __byte_perm(last_rgrg, blue, 0x7326)}};
}

/* A 4 x 4 transposition, and so its own inverse. */
DEVICE Quad<4> to_planes(Quad<4> pixels)
{
    auto [a, b, c, d] = pixels.words;
    uint32_t ab_low = __byte_perm(a, b, 0x5140), ab_high = __byte_perm(a, b, 0x7362);
    uint32_t cd_low = __byte_perm(c, d, 0x5140), cd_high = __byte_perm(c, d, 0x7362);
    return {{__byte_perm(ab_low, cd_low, 0x5410), __byte_perm(ab_low, cd_low, 0x7632),
             __byte_perm(ab_high, cd_high, 0x5410), __byte_perm(ab_high, cd_high, 0x7632)}};
}

DEVICE Quad<4> to_pixels(Quad<4> planes)
{
    return to_planes(planes);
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
