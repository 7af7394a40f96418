#include "ops/window.h"

void pixel_beyond_border(const struct filter *filter, enum gpufilter_layout layout,
                         uint8_t outside[MAX_CHANNELS])
{
    int channels = layout_channels(layout);
    for (int i = 0; i < MAX_CHANNELS; i++) {
        bool is_alpha = layout_has_alpha(layout) && i % channels == channels - 1;
        outside[i] = !is_alpha ? filter->border_level : filter->border_transparent ? 0 : 255;
    }
}

struct window window_for(const struct filter *filter, struct shape shape, int width, int height)
{
    bool transposed = shape.orientation.transposed;
    struct window window = {
        .radius_x = (transposed ? height : width) / 2,
        .radius_y = (transposed ? width : height) / 2,
        .border = filter->border,
        .copies_alpha = layout_has_alpha(shape.layout) && filter->alpha != ALPHA_STRAIGHT,
    };
    pixel_beyond_border(filter, shape.layout, window.outside);
    return window;
}

struct interval with_halo(struct interval results, int radius, int size, bool wraps)
{
    if (wraps && results.count + 2 * radius < size)
        return (struct interval){results.first - radius, results.count + 2 * radius};
    if (wraps)
        return (struct interval){0, size};
    int first = MAX(results.first - radius, 0);
    return (struct interval){first, MIN(results.first + results.count + radius, size) - first};
}

struct rectangle window_needs(const struct window *window, struct shape input,
                              struct rectangle *area)
{
    bool wraps = window->border == BORDER_WRAP;
    struct interval columns =
        with_halo((struct interval){area->x, area->width}, window->radius_x, input.width, wraps);
    struct interval rows =
        with_halo((struct interval){area->y, area->height}, window->radius_y, input.height, wraps);
    area->x = columns.first;
    area->width = columns.count;
    if (rows.count == input.height && (area->y < 0 || area->y + area->height > input.height)) {
        area->y = 0;
        area->height = input.height;
    }
    return (struct rectangle){columns.first, rows.first, columns.count, rows.count};
}
