/* Pixels that know where they lie: in their picture, and in which memory. */
#ifndef BASE_VIEW_H
#define BASE_VIEW_H

#include "base/image.h"

/* What each channel's levels are stored as, in an array of other samples than bytes. */
struct sample_table {
    uint32_t samples[MAX_CHANNELS][256]; /* in the low `size` bytes */
    int size;                            /* 2 or 4, which also divides the array's strides */
    uint64_t key;                        /* a hash of the rest */
};

/* How a caller's array departs from one picture of interleaved pixels. Zeroed, it does not. */
struct arrangement {
    int items; /* if over 1, it is a batch of so many pictures */
    ptrdiff_t item_stride;
    bool is_scattered; /* samples lie as the next two say, and can only be copied */
    ptrdiff_t pixel_stride, channel_stride;
    const struct sample_table *table; /* may be set for a scattered destination */
};

/* Owns nothing. */
struct view {
    struct image image;
    int left, top; /* in the picture; past its edges where a border wraps round */
    bool on_gpu;
    struct arrangement arrangement;
};

static inline struct rectangle view_area(const struct view *view)
{
    struct rectangle area = {view->left, view->top, view->image.width, view->image.height};
    return area;
}

static inline int view_item_count(const struct view *view)
{
    return MAX(view->arrangement.items, 1);
}

static inline ptrdiff_t view_pixel_stride(const struct view *view)
{
    return view->arrangement.is_scattered ? view->arrangement.pixel_stride
                                          : image_pixel_bytes(&view->image);
}

static inline ptrdiff_t view_channel_stride(const struct view *view)
{
    return view->arrangement.is_scattered ? view->arrangement.channel_stride : 1;
}

/* `area` is in the picture's coordinates, and must lie inside the view. */
struct view view_part(const struct view *view, struct rectangle area);

/* Some of a batch's items. */
struct view view_items(const struct view *view, int first, int count);

/* Between the first items of host views of one size and layout. */
void view_copy(const struct view *to, const struct view *from);

#endif
