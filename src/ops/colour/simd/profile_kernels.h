/* shape_pixel() with a pixel in each lane. Each layer includes it once, after kernels.h. */
#ifndef OPS_COLOUR_SIMD_PROFILE_KERNELS_H
#define OPS_COLOUR_SIMD_PROFILE_KERNELS_H

#include "ops/colour/profile.h"

#include <math.h>

INLINE i32v shape_lanes(const struct shaper *shaper, i32v pixels)
{
    i32v light[3], result = pixels & splat((int32_t)(0xffU << 24));
    UNROLLED
    for (int c = 0; c < 3; c++)
        light[c] = gather((const uint8_t *)shaper->curves[c], channel_lanes(pixels, c) * 4);
    UNROLLED
    for (int c = 0; c < 3; c++) {
        const int32_t *row = shaper->matrix[c];
        i32v sum = light[0] * row[0] + light[1] * row[1] + light[2] * row[2] + row[3];
        i32v shaped = min_lanes(max_lanes(sum >> SHAPER_SHIFT, splat(0)), splat(SHAPED_WHITE));
        result |= (gather(shaper->levels, shaped) & 255) << 8 * c;
    }
    return result;
}

INLINE void shape_row(const struct shaper *shaper, enum gpufilter_layout layout,
                      uint8_t *restrict out, const uint8_t *in, int width)
{
    int x = 0, step = layout_channels(layout);
    for (; (width - x) * step >= VECTOR_BYTES; x += LANES)
        store_pixels(out + x * step, shape_lanes(shaper, load_pixels(in + x * step, step)), step);
    profile_pixels(shaper, PROFILE_SHAPER, layout, out + x * step, in + x * step, width - x);
}

KERNEL bool run_profile(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct shaper *shaper = profile_tables_of(task->node)->data;
    const struct image *source = &task->source.image, *destination = &task->destination.image;
    for (int y = 0; y < source->height; y++) {
        const uint8_t *in = image_row(source, y);
        if (source->layout == GPUFILTER_RGB)
            shape_row(shaper, GPUFILTER_RGB, image_row(destination, y), in, source->width);
        else
            shape_row(shaper, GPUFILTER_RGBA, image_row(destination, y), in, source->width);
    }
    return true;
}

/* The other forms are left to `scalar`. */
static double profile_cost(const struct node *node)
{
    return profile_tables_of(node)->form == PROFILE_SHAPER
               ? 2 * NANOSECONDS / layout_channels(node->output.layout)
               : INFINITY;
}

#endif
