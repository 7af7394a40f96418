/* Between sRGB bytes and wide samples of linear light, for nodes that work on those. It has no SIMD
 * form, since it is all look-ups. */
#ifndef OPS_COLOUR_LIGHT_H
#define OPS_COLOUR_LIGHT_H

#include "ops/operation.h"
#include "ops/sample.h"

struct light_plan {
    int channels;
    int colours;        /* the channels before alpha */
    bool premultiplied; /* wide colour is weighted by alpha */
    bool widens;
};

extern const struct operation light_operation;

/* Widens bytes, or narrows wide samples. */
bool plan_light(struct node_list *list, bool premultiplied, struct gpufilter_error *error);

/* Converts the sample at `index` in a row. */
PORTABLE void convert_light(const struct light_plan *plan, const struct srgb_tables *tables,
                            uint8_t *to, const uint8_t *from, int index)
{
    int channel = index % plan->channels, last = index - channel + plan->channels - 1;
    bool is_colour = channel < plan->colours, is_weighted = is_colour && plan->premultiplied;
    if (plan->widens) {
        int32_t sample = is_colour ? tables->to_linear[from[index]] : from[index] << WIDE_BITS;
        ((uint16_t *)to)[index] =
            (uint16_t)(is_weighted ? premultiply(sample, from[last]) : sample);
        return;
    }
    int32_t sample = ((const uint16_t *)from)[index], alpha = ((const uint16_t *)from)[last];
    if (is_weighted)
        sample = round_shift(alpha, WIDE_BITS) ? MIN(sample, alpha) * WIDE_MAX / alpha : 0;
    to[index] = is_colour ? tables->from_linear[sample] : (uint8_t)round_shift(sample, WIDE_BITS);
}

#endif
