#include "base/image.h"

#include <inttypes.h>
#include <string.h>

const char *layout_name(enum gpufilter_layout layout)
{
    static const char *const names[] = {"gray", "gray-alpha", "rgb", "rgba", "cmyk"};
    return names[layout];
}

bool check_size(int64_t width, int64_t height, int64_t max_pixels, struct gpufilter_error *error)
{
    if (width < 1 || height < 1)
        return FAIL(error, GPUFILTER_FAILED, "the image is %" PRId64 "x%" PRId64 ", with no pixels",
                    width, height);
    if (width > MAX_IMAGE_SIDE || height > MAX_IMAGE_SIDE)
        return FAIL(error, GPUFILTER_FAILED,
                    "%" PRId64 "x%" PRId64 " is past the limit of %d pixels a side", width, height,
                    MAX_IMAGE_SIDE);
    if (width * height > max_pixels)
        return FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_PIXEL_LIMIT,
                        "%" PRId64 "x%" PRId64 " is past the limit of %" PRId64 " pixels", width,
                        height, max_pixels);
    return true;
}

struct image shape_rows(struct shape shape, int count)
{
    return (struct image){
        .width = shape.width, .height = count, .layout = shape.layout, .wide = shape.wide};
}

size_t image_bytes(struct image image)
{
    return (size_t)image_row_bytes(&image) * image.height;
}

struct image image_crop(const struct image *image, struct rectangle area)
{
    struct image part = *image;
    part.pixels = image_row(image, area.y) + area.x * image_pixel_bytes(image);
    part.width = area.width;
    part.height = area.height;
    return part;
}

struct image image_rows(const struct image *image, int first, int count)
{
    return image_crop(image, (struct rectangle){0, first, image->width, count});
}

bool image_place(struct image *image, struct buffer *buffer, struct gpufilter_error *error)
{
    image->stride = image_row_bytes(image);
    if (!buffer_reserve(buffer, image_bytes(*image), error))
        return false;
    image->pixels = buffer->data;
    return true;
}

void image_copy(const struct image *destination, const struct image *source)
{
    for (int y = 0; y < source->height; y++)
        memcpy(image_row(destination, y), image_row(source, y), image_row_bytes(source));
}

struct rectangle rectangle_intersection(struct rectangle a, struct rectangle b)
{
    int left = MAX(a.x, b.x), right = MIN(a.x + a.width, b.x + b.width);
    int top = MAX(a.y, b.y), bottom = MIN(a.y + a.height, b.y + b.height);
    if (left >= right || top >= bottom)
        return (struct rectangle){0};
    return (struct rectangle){left, top, right - left, bottom - top};
}

struct rectangle rectangle_union(struct rectangle a, struct rectangle b)
{
    int x = MIN(a.x, b.x), y = MIN(a.y, b.y);
    return (struct rectangle){x, y, MAX(a.x + a.width, b.x + b.width) - x,
                              MAX(a.y + a.height, b.y + b.height) - y};
}

bool rectangle_equals(struct rectangle a, struct rectangle b)
{
    return a.x == b.x && a.y == b.y && a.width == b.width && a.height == b.height;
}

bool orientation_is_upright(struct orientation orientation)
{
    return !orientation.transposed && !orientation.mirror_x && !orientation.mirror_y;
}

struct orientation orientation_then(struct orientation first, struct orientation then)
{
    return (struct orientation){
        first.transposed != then.transposed,
        first.mirror_x != (first.transposed ? then.mirror_y : then.mirror_x),
        first.mirror_y != (first.transposed ? then.mirror_x : then.mirror_y),
    };
}

struct shape shape_upright(struct shape shape)
{
    bool swaps = shape.orientation.transposed;
    return (struct shape){.width = swaps ? shape.height : shape.width,
                          .height = swaps ? shape.width : shape.height,
                          .layout = shape.layout,
                          .wide = shape.wide};
}

struct rectangle rectangle_as_stored(struct rectangle displayed, struct shape shape)
{
    struct rectangle stored = displayed;
    if (shape.orientation.transposed)
        stored = (struct rectangle){displayed.y, displayed.x, displayed.height, displayed.width};
    if (shape.orientation.mirror_x)
        stored.x = shape.width - stored.x - stored.width;
    if (shape.orientation.mirror_y)
        stored.y = shape.height - stored.y - stored.height;
    return stored;
}

struct orientation orientation_from_exif(int tag)
{
    return (struct orientation){
        .transposed = tag >= 5 && tag <= 8,
        .mirror_x = tag == 2 || tag == 3 || tag == 7 || tag == 8,
        .mirror_y = tag == 3 || tag == 4 || tag == 6 || tag == 7,
    };
}
