/* Between planes and pixels: libjpeg's colour conversion, interpolation and averaging, a thread for
 * each patch. The factors are JFIF's, with 16 fractional bits. */
#ifndef KERNELS_JPEG_PATCHES_H
#define KERNELS_JPEG_PATCHES_H

#include "kernels/jpeg/threads.h"

enum { COLOUR_BITS = 16, COLOUR_HALF = 1 << (COLOUR_BITS - 1) };

/* Says whether the picture has such a patch, and needs it. One that is past the right edge goes
 * with the last pixels. */
ON_DEVICE bool find_patch(const struct gpu_coding *coding, const struct jpeg_frame *frame,
                          unsigned patch, int *x, int *y)
{
    unsigned across = patches_across(frame);
    *x = (int)(patch % across) * PATCH_WIDTH;
    *y = (int)(patch / across) * PATCH_HEIGHT;
    return *y < frame->height &&
           needs_area(coding, MIN(*x, frame->width - 1), *y, PATCH_WIDTH, PATCH_HEIGHT);
}

/* Two rows of a plane, as they bear on a row of pixels: 3 parts of `near` and 1 of `far`. */
struct row_pair {
    const uint8_t *near, *far;
};

ON_DEVICE int32_t blend_at(struct row_pair rows, int x)
{
    return 3 * READ_ONLY(rows.near + x) + READ_ONLY(rows.far + x);
}

/* Each sample gives two, with a quarter of the neighbour on that side. `biases` round them. */
ON_DEVICE void stretch_row(struct row_pair rows, int x, int width, const int32_t biases[2],
                           int32_t out[PATCH_WIDTH])
{
    enum { OWN = PATCH_WIDTH / 2 };
    uint32_t near = load_four(rows.near + x), far = load_four(rows.far + x);
    int32_t sums[OWN + 2];
    sums[0] = blend_at(rows, MAX(x - 1, 0));
    UNROLL
    for (int i = 0; i < OWN; i++)
        sums[i + 1] = x + i < width ? 3 * sample_at(near, i) + sample_at(far, i) : sums[i];
    sums[OWN + 1] = blend_at(rows, MIN(x + OWN, width - 1));
    UNROLL
    for (int i = 0; i < PATCH_WIDTH; i++)
        out[i] = (3 * sums[i / 2 + 1] + sums[i / 2 + i % 2 * 2] + biases[i % 2]) >> 4;
}

/* A plane's values for the pixels from `x` on in row `y`. */
ON_DEVICE void upsample(const struct jpeg_plane *plane, const uint8_t *planes, int x, int y,
                        int32_t out[PATCH_WIDTH])
{
    int near = y >> plane->halves_y, far = near;
    if (plane->halves_y)
        far = y % 2 ? MIN(near + 1, plane->height - 1) : MAX(near - 1, 0);
    struct row_pair rows = {planes + plane->offset + (size_t)near * plane->stride,
                            planes + plane->offset + (size_t)far * plane->stride};
    if (plane->halves_x && plane->width > 2) {
        const int32_t biases[2] = {plane->halves_y ? 8 : 4, plane->halves_y ? 7 : 8};
        stretch_row(rows, x / 2, plane->width, biases, out);
    } else if (plane->halves_x) { /* too narrow for libjpeg to interpolate, on either axis */
        uint32_t samples = load_four(rows.near);
        UNROLL
        for (int i = 0; i < PATCH_WIDTH; i++)
            out[i] = sample_at(samples, i / 2);
    } else if (plane->halves_y) {
        uint64_t nearer = load_eight(rows.near + x), further = load_eight(rows.far + x);
        UNROLL
        for (int i = 0; i < PATCH_WIDTH; i++)
            out[i] = (3 * sample_at(nearer, i) + sample_at(further, i) + 1 + y % 2) >> 2;
    } else {
        uint64_t samples = load_eight(rows.near + x);
        UNROLL
        for (int i = 0; i < PATCH_WIDTH; i++)
            out[i] = sample_at(samples, i);
    }
}

ON_DEVICE void colour_row(const struct jpeg_frame *frame, const uint8_t *samples,
                          const struct image *pixels, int x, int y)
{
    const struct jpeg_plane *planes = frame->planes;
    uint8_t *row = image_row(pixels, y);
    int32_t luma[PATCH_WIDTH], blue[PATCH_WIDTH], red[PATCH_WIDTH], rgb[3 * PATCH_WIDTH];
    upsample(&planes[0], samples, x, y, luma);
    if (frame->plane_count == 1) {
        store_eight(row + x, luma);
        return;
    }
    upsample(&planes[1], samples, x, y, blue);
    upsample(&planes[2], samples, x, y, red);
    UNROLL
    for (int i = 0; i < PATCH_WIDTH; i++) {
        int32_t base = (luma[i] << COLOUR_BITS) + COLOUR_HALF;
        int32_t cb = blue[i] - 128, cr = red[i] - 128;
        rgb[3 * i] = (base + 91881 * cr) >> COLOUR_BITS;
        rgb[3 * i + 1] = (base - 22554 * cb - 46802 * cr) >> COLOUR_BITS;
        rgb[3 * i + 2] = (base + 116130 * cb) >> COLOUR_BITS;
    }
    UNROLL
    for (int i = 0; i < 3; i++)
        store_eight(row + 3 * x + 8 * i, rgb + 8 * i);
}

/* A thread block's patches, from the planes' `samples`. */
ON_DEVICE void colour_patches(const struct gpu_coding *coding, const struct jpeg_frame *frame,
                              const uint8_t *samples, int first)
{
    EACH_THREAD (thread) {
        int x, top;
        if (!find_patch(coding, frame, first + thread, &x, &top))
            continue;
        for (int y = top; x < frame->width && y < top + PATCH_HEIGHT; y++)
            if (y < frame->height)
                colour_row(frame, samples, &coding->pixels, x, y);
    }
}

/* The samples of a row of a patch. Past the picture's edges, its last pixels are repeated. */
ON_DEVICE void load_pixels(const struct image *image, int channels, int x, int y, int32_t *samples)
{
    const uint8_t *row = image_row(image, MIN(y, image->height - 1));
    if (x + PATCH_WIDTH <= image->width) {
        UNROLL
        for (int i = 0; i < channels * PATCH_WIDTH; i++)
            samples[i] = sample_at(load_eight(row + channels * x + i / 8 * 8), i % 8);
        return;
    }
    UNROLL
    for (int i = 0; i < channels * PATCH_WIDTH; i++)
        samples[i] = row[MIN(x + i / channels, image->width - 1) * channels + i % channels];
}

/* libjpeg's averages round up and down in turn along a row. */
ON_DEVICE void downsample(const struct jpeg_plane *plane, uint8_t *planes, int x, int y,
                          int32_t upper[PATCH_WIDTH], int32_t lower[PATCH_WIDTH])
{
    uint8_t *to = planes + plane->offset + (size_t)(y >> plane->halves_y) * plane->stride +
                  (x >> plane->halves_x);
    if (plane->halves_x && plane->halves_y) {
        UNROLL
        for (int i = 0; i < PATCH_WIDTH; i += 2)
            upper[i / 2] = (upper[i] + upper[i + 1] + lower[i] + lower[i + 1] + 1 + i / 2 % 2) >> 2;
        store_four(to, upper);
    } else if (plane->halves_x) {
        UNROLL
        for (int i = 0; i < PATCH_WIDTH; i += 2) {
            upper[i / 2] = (upper[i] + upper[i + 1] + i / 2 % 2) >> 1;
            lower[i / 2] = (lower[i] + lower[i + 1] + i / 2 % 2) >> 1;
        }
        store_four(to, upper);
        store_four(to + plane->stride, lower);
    } else if (plane->halves_y) {
        UNROLL
        for (int i = 0; i < PATCH_WIDTH; i++)
            upper[i] = (upper[i] + lower[i] + 1) >> 1;
        store_eight(to, upper);
    } else {
        store_eight(to, upper);
        store_eight(to + plane->stride, lower);
    }
}

ON_DEVICE int32_t to_plane(int plane, const int32_t rgb[3])
{
    enum { CHROMA_BIAS = (128 << COLOUR_BITS) + COLOUR_HALF - 1 };
    int32_t sum = plane == 0   ? 19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + COLOUR_HALF
                  : plane == 1 ? -11059 * rgb[0] - 21709 * rgb[1] + 32768 * rgb[2] + CHROMA_BIAS
                               : 32768 * rgb[0] - 27439 * rgb[1] - 5329 * rgb[2] + CHROMA_BIAS;
    return sum >> COLOUR_BITS;
}

ON_DEVICE void sample_patch(const struct jpeg_encoding *encoding, int x, int y)
{
    const struct jpeg_plane *planes = encoding->frame.planes;
    int32_t upper[PATCH_WIDTH], lower[PATCH_WIDTH], rgb[PATCH_HEIGHT][3 * PATCH_WIDTH];
    if (encoding->frame.plane_count == 1) {
        load_pixels(&encoding->base.pixels, 1, x, y, upper);
        load_pixels(&encoding->base.pixels, 1, x, y + 1, lower);
        downsample(planes, encoding->planes, x, y, upper, lower);
        return;
    }
    load_pixels(&encoding->base.pixels, 3, x, y, rgb[0]);
    load_pixels(&encoding->base.pixels, 3, x, y + 1, rgb[1]);
    UNROLL
    for (int plane = 0; plane < MAX_PLANES; plane++) {
        UNROLL
        for (int i = 0; i < PATCH_WIDTH; i++) {
            upper[i] = to_plane(plane, &rgb[0][3 * i]);
            lower[i] = to_plane(plane, &rgb[1][3 * i]);
        }
        downsample(&planes[plane], encoding->planes, x, y, upper, lower);
    }
}

#endif
