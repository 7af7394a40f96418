/* --gray, CMYK to RGB, flattening, and 8-bit premultiplied alpha. Its plan is a struct colour_plan.
 */
#ifndef OPS_COLOUR_COLOUR_H
#define OPS_COLOUR_COLOUR_H

#include "ops/colour/pixel.h"
#include "ops/operation.h"

extern const struct operation colour_operation;
DECLARE_SIMD(colour);

/* The conversion and the two layouts must be among FOR_EACH_CONVERSION(). `background` is red,
 * green and blue for CONVERT_TO_OPAQUE, and otherwise NULL. */
bool plan_conversion(struct node_list *list, enum conversion conversion,
                     enum gpufilter_layout layout, const uint8_t *background,
                     struct gpufilter_error *error);

/* Takes the picture to step_layout(). For `flatten` that is all there is to do. */
bool plan_step_layout(struct node_list *list, const struct filter *filter, const struct step *step,
                      struct gpufilter_error *error);

/* Whether the node is that one of FOR_EACH_CONVERSION(). */
static inline bool node_converts(const struct node *node, enum conversion conversion, int from,
                                 int to)
{
    return ((const struct colour_plan *)node->plan)->conversion == conversion &&
           layout_channels(node->input.layout) == from &&
           layout_channels(node->output.layout) == to;
}

/* Inlined with constants, so that the loop has no tests in it. */
static inline __attribute__((always_inline)) void convert_pixels(struct colour_plan plan, int from,
                                                                 int to, uint8_t *out,
                                                                 const uint8_t *in, int count)
{
    for (; count > 0; count--, in += from, out += to) {
        uint32_t pixel = 0;
        for (int c = 0; c < from; c++)
            pixel |= (uint32_t)in[c] << 8 * c;
        pixel = convert_pixel(plan, from, to, pixel);
        for (int c = 0; c < to; c++)
            out[c] = (uint8_t)pixel_channel(pixel, c);
    }
}

#endif
