/* shape_pixel() with its matrix in lanes. Its look-ups are plain loads, in passes of their own,
 * which are quicker than gathers. Each layer includes it once. */
#ifndef OPS_COLOUR_SIMD_PROFILE_KERNELS_H
#define OPS_COLOUR_SIMD_PROFILE_KERNELS_H

#include "ops/colour/profile.h"

enum { SHAPED_RUN = 64 };

INLINE void shape_run(const struct shaper *restrict shaper, int step, uint8_t *restrict out,
                      const uint8_t *restrict in)
{
    int32_t light[3][SHAPED_RUN];
    UNROLLED
    for (ptrdiff_t x = 0; x < SHAPED_RUN; x++) {
        UNROLLED
        for (int c = 0; c < 3; c++)
            light[c][x] = shaper->curves[c][in[x * step + c]];
    }
    for (int x = 0; x < SHAPED_RUN; x += LANES) {
        i32v red = load(light[0] + x), green = load(light[1] + x), blue = load(light[2] + x);
        UNROLLED
        for (int c = 0; c < 3; c++) {
            const int32_t *row = shaper->matrix[c];
            i32v sum = red * row[0] + green * row[1] + blue * row[2] + row[3];
            store(light[c] + x,
                  min_lanes(max_lanes(sum >> SHAPER_SHIFT, splat(0)), splat(SHAPED_WHITE)));
        }
    }
    UNROLLED
    for (ptrdiff_t x = 0; x < SHAPED_RUN; x++) {
        UNROLLED
        for (int c = 0; c < step; c++)
            out[x * step + c] = c < 3 ? shaper->levels[light[c][x]] : in[x * step + c];
    }
}

INLINE void shape_row(const struct shaper *shaper, enum gpufilter_layout layout, uint8_t *out,
                      const uint8_t *in, int width)
{
    int x = 0, step = layout_channels(layout);
    for (; width - x >= SHAPED_RUN; x += SHAPED_RUN)
        shape_run(shaper, step, out + x * step, in + x * step);
    profile_pixels(shaper, PROFILE_SHAPER, layout, out + x * step, in + x * step, width - x);
}

/* The other forms are nothing but look-ups. */
KERNEL bool run_profile(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    const struct profile_tables *tables = profile_tables_of(task->node);
    if (tables->form != PROFILE_SHAPER)
        return profile_scalar.run(queue, task, error);
    const struct image *source = &task->source.image, *destination = &task->destination.image;
    for (int y = 0; y < source->height; y++) {
        const uint8_t *in = image_row(source, y);
        if (source->layout == GPUFILTER_RGB)
            shape_row(tables->data, GPUFILTER_RGB, image_row(destination, y), in, source->width);
        else
            shape_row(tables->data, GPUFILTER_RGBA, image_row(destination, y), in, source->width);
    }
    return true;
}

static double profile_cost(const struct node *node)
{
    bool is_shaper = profile_tables_of(node)->form == PROFILE_SHAPER;
    return profile_scalar.cost(node) * (is_shaper ? 0.5 : 1);
}

#endif
