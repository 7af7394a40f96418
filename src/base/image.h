/* Rows of pixels, in host or device memory, and the ways in which a picture can be turned. */
#ifndef BASE_IMAGE_H
#define BASE_IMAGE_H

#include "base/buffer.h"
#include "base/common.h"

#include <stdint.h>

enum { MAX_CHANNELS = 4, MAX_IMAGE_SIDE = 1000000 };

/* Owns nothing. */
struct image {
    uint8_t *pixels;
    ptrdiff_t stride; /* bytes from a row to the next */
    int width, height;
    enum gpufilter_layout layout;
    bool wide; /* samples take two bytes, as they do only between the nodes of a chain */
};

struct interval {
    int first, count;
};

struct rectangle {
    int x, y, width, height;
};

/* From the picture as displayed to the pixels as stored: swap x and y if `transposed`, then mirror
 * the stored axes. All false is upright. */
struct orientation {
    bool transposed, mirror_x, mirror_y;
};

/* A picture's pixels as stored. */
struct shape {
    int width, height;
    enum gpufilter_layout layout;
    struct orientation orientation;
    bool wide;
};

PORTABLE int layout_channels(enum gpufilter_layout layout)
{
    return layout == GPUFILTER_CMYK ? 4 : (int)layout + 1;
}

/* Alpha is always the last channel. */
PORTABLE bool layout_has_alpha(enum gpufilter_layout layout)
{
    return layout == GPUFILTER_GRAY_ALPHA || layout == GPUFILTER_RGBA;
}

/* The channels before any alpha. */
PORTABLE int layout_colours(enum gpufilter_layout layout)
{
    return layout_channels(layout) - layout_has_alpha(layout);
}

PORTABLE int image_pixel_bytes(const struct image *image)
{
    return layout_channels(image->layout) << image->wide;
}

PORTABLE int image_row_bytes(const struct image *image)
{
    return image->width * image_pixel_bytes(image);
}

PORTABLE uint8_t *image_row(const struct image *image, int y)
{
    return image->pixels + y * image->stride;
}

const char *layout_name(enum gpufilter_layout layout);

/* Fails if a picture of this size is empty, or past the limit on a side or on its pixels. */
bool check_size(int64_t width, int64_t height, int64_t max_pixels, struct gpufilter_error *error);

/* The size and layout of some rows of a picture, yet to be given memory. */
struct image shape_rows(struct shape shape, int count);

/* Of unpadded rows. */
size_t image_bytes(struct image image);

/* Parts of an image. The part must lie inside it. */
struct image image_crop(const struct image *image, struct rectangle area);
struct image image_rows(const struct image *image, int first, int count);

/* Points `image`, whose size and layout are set, at unpadded rows in `buffer`. */
bool image_place(struct image *image, struct buffer *buffer, struct gpufilter_error *error);

/* Between host images of one size and layout. */
void image_copy(const struct image *destination, const struct image *source);

/* Has a width and height of 0 where the two do not meet. */
struct rectangle rectangle_intersection(struct rectangle a, struct rectangle b);

/* The least that holds both. */
struct rectangle rectangle_union(struct rectangle a, struct rectangle b);

bool rectangle_equals(struct rectangle a, struct rectangle b);

bool orientation_is_upright(struct orientation orientation);

/* Of a picture that is turned upright by `first`, and whose result is then turned by `then`. */
struct orientation orientation_then(struct orientation first, struct orientation then);

/* The shape of the picture as it is displayed. */
struct shape shape_upright(struct shape shape);

/* Where an area of the displayed picture lies in one of this shape. */
struct rectangle rectangle_as_stored(struct rectangle displayed, struct shape shape);

/* `tag` is the value of EXIF's Orientation; anything but 2 to 8 is upright. */
struct orientation orientation_from_exif(int tag);

#endif
