#include "base/view.h"

struct view view_part(const struct view *view, struct rectangle area)
{
    struct view part = *view;
    part.image.pixels = image_row(&view->image, area.y - view->top) +
                        (area.x - view->left) * view_pixel_stride(view);
    part.image.width = area.width;
    part.image.height = area.height;
    part.left = area.x;
    part.top = area.y;
    return part;
}

struct view view_items(const struct view *view, int first, int count)
{
    struct view part = *view;
    part.image.pixels += first * view->arrangement.item_stride;
    part.arrangement.items = count;
    return part;
}

static void copy_samples(uint8_t *to, ptrdiff_t to_step, const uint8_t *from, ptrdiff_t from_step,
                         int count)
{
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        to[i * to_step] = from[i * from_step];
}

static void look_up_samples(uint8_t *to, ptrdiff_t to_step, const uint8_t *from,
                            ptrdiff_t from_step, int count, const uint32_t *samples, int size)
{
    for (int i = 0; size == 2 && i < count; i++)
        *(uint16_t *)(to + i * to_step) = (uint16_t)samples[from[i * from_step]];
    for (int i = 0; size == 4 && i < count; i++)
        *(uint32_t *)(to + i * to_step) = samples[from[i * from_step]];
}

void view_copy(const struct view *to, const struct view *from)
{
    if (!to->arrangement.is_scattered && !from->arrangement.is_scattered) {
        image_copy(&to->image, &from->image);
        return;
    }
    const struct sample_table *table = to->arrangement.table;
    ptrdiff_t to_step = view_pixel_stride(to), from_step = view_pixel_stride(from);
    for (int y = 0; y < from->image.height; y++) {
        for (int c = 0; c < layout_channels(from->image.layout); c++) {
            uint8_t *out = image_row(&to->image, y) + c * view_channel_stride(to);
            const uint8_t *in = image_row(&from->image, y) + c * view_channel_stride(from);
            if (table)
                look_up_samples(out, to_step, in, from_step, from->image.width, table->samples[c],
                                table->size);
            else
                copy_samples(out, to_step, in, from_step, from->image.width);
        }
    }
}
