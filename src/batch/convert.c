#include "batch/convert.h"

#include "ops/convolve/arithmetic.h"

#include <string.h>

void convert_ink(const struct image *destination, const struct image *source)
{
    for (int y = 0; y < source->height; y++) {
        const uint8_t *ink = image_row(source, y);
        uint8_t *light = image_row(destination, y);
        for (int x = source->width; x > 0; x--, ink += 4, light += 3)
            for (int c = 0; c < 3; c++)
                light[c] = light_from_ink(ink[c], ink[3]);
    }
}

static inline uint8_t blend(unsigned colour, unsigned background, unsigned alpha)
{
    return (uint8_t)((colour * alpha + background * (255 - alpha) + 127) / 255);
}

/* Inlined with constant layouts, so that the loop has no tests in it. */
static inline void flatten_row(uint8_t *restrict out, int out_channels, const uint8_t *in,
                               enum gpufilter_layout layout, int width, const uint8_t *background)
{
    int channels = layout_channels(layout);
    int step = layout == GPUFILTER_RGBA; /* between the colours of a pixel */
    for (int x = 0; x < width; x++, in += channels, out += out_channels) {
        unsigned alpha = layout_has_alpha(layout) ? in[channels - 1] : 255;
        out[0] = blend(in[0], background[0], alpha);
        if (out_channels == 3) {
            out[1] = blend(in[step], background[1], alpha);
            out[2] = blend(in[2 * step], background[2], alpha);
        }
    }
}

void convert_to_opaque(const struct image *destination, const struct image *source,
                       const uint8_t background[3])
{
    uint8_t luma[2];
    reduce_to_gray(GPUFILTER_RGB, background, luma);
    for (int y = 0; y < source->height; y++) {
        const uint8_t *in = image_row(source, y);
        uint8_t *out = image_row(destination, y);
        if (destination->layout == GPUFILTER_GRAY)
            flatten_row(out, 1, in, GPUFILTER_GRAY_ALPHA, source->width, luma);
        else if (source->layout == GPUFILTER_GRAY)
            flatten_row(out, 3, in, GPUFILTER_GRAY, source->width, background);
        else if (source->layout == GPUFILTER_GRAY_ALPHA)
            flatten_row(out, 3, in, GPUFILTER_GRAY_ALPHA, source->width, background);
        else
            flatten_row(out, 3, in, GPUFILTER_RGBA, source->width, background);
    }
}

/* A run of pixels, with the bytes from each to the next on either side. */
static inline void copy_pixels(uint8_t *out, ptrdiff_t out_step, const uint8_t *in,
                               ptrdiff_t in_step, int count, int channels)
{
    for (int i = 0; i < count; i++)
        memcpy(out + i * out_step, in + i * in_step, channels);
}

void convert_upright(const struct image *upright, const struct image *rows, int top,
                     struct orientation orientation)
{
    /* Where the first stored pixel goes, and how far a step along each stored axis moves it. */
    int channels = layout_channels(rows->layout);
    bool transposed = orientation.transposed;
    ptrdiff_t x_step = transposed ? upright->stride : channels;
    ptrdiff_t y_step = transposed ? channels : upright->stride;
    uint8_t *origin = upright->pixels;
    if (orientation.mirror_x) {
        origin += (rows->width - 1) * x_step;
        x_step = -x_step;
    }
    if (orientation.mirror_y) {
        origin += ((transposed ? upright->width : upright->height) - 1) * y_step;
        y_step = -y_step;
    }
    origin += top * y_step;

    /* Runs follow the upright rows, so that writes are consecutive. */
    int runs = transposed ? rows->width : rows->height;
    int count = transposed ? rows->height : rows->width;
    ptrdiff_t out_step = transposed ? y_step : x_step;
    ptrdiff_t in_step = transposed ? rows->stride : channels;
    for (int i = 0; i < runs; i++) {
        uint8_t *out = origin + i * (transposed ? x_step : y_step);
        const uint8_t *in = transposed ? rows->pixels + i * channels : image_row(rows, i);
        if (channels == 3) /* nearly every photograph; a constant size avoids a call a pixel */
            copy_pixels(out, out_step, in, in_step, count, 3);
        else
            copy_pixels(out, out_step, in, in_step, count, channels);
    }
}
