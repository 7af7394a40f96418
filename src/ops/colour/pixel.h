/* Changes to the channels of one pixel, for C and CUDA alike. A pixel is a word whose lowest byte
 * is its first channel. */
#ifndef OPS_COLOUR_PIXEL_H
#define OPS_COLOUR_PIXEL_H

#include "base/image.h"

enum conversion {
    CONVERT_TO_GRAY,     /* from RGB, RGBA or CMYK; alpha stays */
    CONVERT_INK,         /* CMYK to RGB */
    CONVERT_TO_OPAQUE,   /* from grey, grey+alpha or RGBA to grey or RGB, on a background */
    CONVERT_DROP_ALPHA,  /* likewise, but as if all were opaque */
    CONVERT_ADD_ALPHA,   /* to grey+alpha or RGBA; any that is there stays */
    CONVERT_PREMULTIPLY, /* these two in 8 bits, as Pillow does round a resize */
    CONVERT_UNPREMULTIPLY,
};

struct colour_plan {
    enum conversion conversion;
    uint32_t background; /* a pixel of the result */
};

/* Rec. 601, in thousandths. */
enum { LUMA_RED = 299, LUMA_GREEN = 587, LUMA_BLUE = 114, LUMA_UNIT = 1000 };

PORTABLE uint32_t pixel_channel(uint32_t pixel, int channel)
{
    return pixel >> 8 * channel & 255;
}

PORTABLE uint32_t divide_by_255(uint32_t product)
{
    return (product + 127) / 255;
}

/* The light that ink and black leave: (1 - ink)(1 - black). */
PORTABLE uint32_t light_from_ink(uint32_t cmyk)
{
    uint32_t rgb = 0;
    for (int c = 0; c < 3; c++)
        rgb |= divide_by_255(pixel_channel(~cmyk, c) * pixel_channel(~cmyk, 3)) << 8 * c;
    return rgb;
}

PORTABLE uint32_t luma(uint32_t rgb)
{
    return (LUMA_RED * pixel_channel(rgb, 0) + LUMA_GREEN * pixel_channel(rgb, 1) +
            LUMA_BLUE * pixel_channel(rgb, 2) + LUMA_UNIT / 2) /
           LUMA_UNIT;
}

/* With as much black as can be, so that greys are black ink alone. */
PORTABLE uint32_t ink_for(uint32_t rgb)
{
    uint32_t most = MAX(MAX(pixel_channel(rgb, 0), pixel_channel(rgb, 1)), pixel_channel(rgb, 2));
    uint32_t cmyk = (255 - most) << 24;
    for (int c = 0; c < 3 && most > 0; c++)
        cmyk |= (2 * 255 * (most - pixel_channel(rgb, c)) + most) / (2 * most) << 8 * c;
    return cmyk;
}

PORTABLE uint32_t packed_colour(const uint8_t colour[3])
{
    return colour[0] | colour[1] << 8 | colour[2] << 16;
}

PORTABLE uint32_t opaque_pixel(uint32_t rgb, enum gpufilter_layout layout)
{
    return layout == GPUFILTER_CMYK      ? ink_for(rgb)
           : layout_channels(layout) > 2 ? rgb | 0xffU << 24
                                         : luma(rgb) | 0xffU << 8;
}

/* `from` and `to` count the channels, which with the conversion tells the layouts. Bytes above
 * them mean nothing. */
PORTABLE uint32_t convert_pixel(struct colour_plan plan, int from, int to, uint32_t pixel)
{
    if (plan.conversion == CONVERT_INK)
        return light_from_ink(pixel);
    if (plan.conversion == CONVERT_TO_GRAY)
        return luma(from == 4 && to == 1 ? light_from_ink(pixel) : pixel) | pixel >> 24 << 8;

    if (plan.conversion == CONVERT_DROP_ALPHA)
        return from == 4 ? pixel : pixel_channel(pixel, 0) * 0x010101;

    if (plan.conversion == CONVERT_ADD_ALPHA) {
        uint32_t colour = from == 3 ? pixel : pixel_channel(pixel, 0) * 0x010101;
        int shift = 8 * (to - 1);
        return (colour & ((1U << shift) - 1)) | (from == 2 ? pixel_channel(pixel, 1) : 255)
                                                    << shift;
    }

    uint32_t alpha = from == 1 ? 255 : pixel_channel(pixel, from - 1), result = 0;
    for (int c = 0; c < to; c++) {
        uint32_t level = pixel_channel(pixel, from == 4 ? c : 0);
        if (plan.conversion == CONVERT_TO_OPAQUE)
            level =
                divide_by_255(level * alpha + pixel_channel(plan.background, c) * (255 - alpha));
        else if (c == to - 1)
            level = alpha;
        else if (plan.conversion == CONVERT_PREMULTIPLY)
            level = divide_by_255(level * alpha);
        else if (alpha > 0)
            level = level >= alpha ? 255 : 255 * level / alpha;
        result |= level << 8 * c;
    }
    return result;
}

/* Each conversion with its `from` and `to`, for code that is compiled once for each. */
#define FOR_EACH_CONVERSION(X)                                                                     \
    X(CONVERT_TO_GRAY, 3, 1)                                                                       \
    X(CONVERT_TO_GRAY, 4, 2)                                                                       \
    X(CONVERT_TO_GRAY, 4, 1)                                                                       \
    X(CONVERT_INK, 4, 3)                                                                           \
    X(CONVERT_TO_OPAQUE, 1, 3)                                                                     \
    X(CONVERT_TO_OPAQUE, 2, 1)                                                                     \
    X(CONVERT_TO_OPAQUE, 2, 3)                                                                     \
    X(CONVERT_TO_OPAQUE, 4, 3)                                                                     \
    X(CONVERT_DROP_ALPHA, 2, 1)                                                                    \
    X(CONVERT_DROP_ALPHA, 2, 3)                                                                    \
    X(CONVERT_DROP_ALPHA, 4, 3)                                                                    \
    X(CONVERT_ADD_ALPHA, 1, 2)                                                                     \
    X(CONVERT_ADD_ALPHA, 1, 4)                                                                     \
    X(CONVERT_ADD_ALPHA, 2, 4)                                                                     \
    X(CONVERT_ADD_ALPHA, 3, 4)                                                                     \
    X(CONVERT_PREMULTIPLY, 2, 2)                                                                   \
    X(CONVERT_PREMULTIPLY, 4, 4)                                                                   \
    X(CONVERT_UNPREMULTIPLY, 2, 2)                                                                 \
    X(CONVERT_UNPREMULTIPLY, 4, 4)

#endif
