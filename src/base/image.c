#include "base/image.h"

#include <string.h>

const char *layout_name(enum gpufilter_layout layout)
{
    static const char *const names[] = {"gray", "gray-alpha", "rgb", "rgba", "cmyk"};
    return names[layout];
}

struct image image_crop(const struct image *image, struct rectangle area)
{
    struct image part = *image;
    part.pixels = image_row(image, area.y) + area.x * layout_channels(image->layout);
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
    if (!buffer_reserve(buffer, (size_t)image->stride * image->height, error))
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

struct orientation orientation_from_exif(int tag)
{
    return (struct orientation){
        .transposed = tag >= 5 && tag <= 8,
        .mirror_x = tag == 2 || tag == 3 || tag == 7 || tag == 8,
        .mirror_y = tag == 3 || tag == 4 || tag == 6 || tag == 7,
    };
}
