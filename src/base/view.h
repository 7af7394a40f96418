/* Pixels that know where they lie: in their picture, and in which memory. */
#ifndef BASE_VIEW_H
#define BASE_VIEW_H

#include "base/image.h"

/* Owns nothing. */
struct view {
    struct image image;
    int left, top; /* in the picture; past its edges where a border wraps round */
    bool on_gpu;
};

static inline struct rectangle view_area(const struct view *view)
{
    return (struct rectangle){view->left, view->top, view->image.width, view->image.height};
}

/* `area` is in the picture's coordinates, and must lie inside the view. */
static inline struct view view_part(const struct view *view, struct rectangle area)
{
    struct rectangle within = {area.x - view->left, area.y - view->top, area.width, area.height};
    struct view part = {image_crop(&view->image, within), area.x, area.y, view->on_gpu};
    return part;
}

#endif
