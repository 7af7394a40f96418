/* Laying one picture over another. Its arithmetic is for C and CUDA alike. */
#ifndef OPS_OVERLAY_OVERLAY_H
#define OPS_OVERLAY_OVERLAY_H

#include "ops/colour/pixel.h"
#include "ops/operation.h"

struct overlay_plan {
    const struct overlay_picture *picture; /* the filter's */
    struct rectangle area;                 /* that it has, which may pass the input's edges */
};

extern const struct operation overlay_operation;

/* The picture beneath must be upright. */
bool plan_overlay(struct node_list *list, const struct filter *filter, const struct step *step,
                  struct gpufilter_error *error);

/* Takes upright RGBA in unpadded rows, whose memory it will free. */
void overlay_picture_init(struct overlay_picture *picture, struct image pixels);

static inline const struct overlay_plan *overlay_plan_of(const struct node *node)
{
    return (const struct overlay_plan *)node->plan;
}

/* Porter and Duff's "over" on stored levels, rounded once. */
PORTABLE void lay_pixel(uint8_t *beneath, enum gpufilter_layout layout, uint32_t rgba)
{
    uint32_t alpha = rgba >> 24;
    if (alpha == 0)
        return;
    int colours = layout_colours(layout);
    uint32_t above = opaque_pixel(rgba & 0xffffff, layout);
    uint32_t shown = (layout_has_alpha(layout) ? beneath[colours] : 255) * (255 - alpha);
    uint32_t total = layout_has_alpha(layout) ? 255 * alpha + shown : 255 * 255;
    for (int c = 0; c < colours; c++)
        beneath[c] =
            (uint8_t)((pixel_channel(above, c) * 255 * alpha + beneath[c] * shown + total / 2) /
                      total);
    if (layout_has_alpha(layout))
        beneath[colours] = (uint8_t)divide_by_255(total);
}

#endif
