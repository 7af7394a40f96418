/* arithmetic.h with a pixel in each lane. Range weights are computed, since a gather is slower.
 * Each layer includes it once. */
#ifndef OPS_BILATERAL_X86_KERNELS_H
#define OPS_BILATERAL_X86_KERNELS_H

#include "base/x86/pixels.h"
#include "ops/bilateral/bilateral.h"
#include "ops/rank/lines.h"

#include <stdlib.h>

/* A strip's rows are converted once, to a plane of floats for each channel, and kept in a ring. */
enum {
    STRIP_PIXELS = 512,
    MAX_DISC_SIDE = 2 * MAX_BILATERAL_RADIUS + 1,
    MARGIN = ROUND_UP(MAX_BILATERAL_RADIUS, 16), /* on each side of a plane */
    PLANE_FLOATS = STRIP_PIXELS + 2 * MARGIN + 16,
    PIXEL_VECTORS = 2, /* that are filtered together, to hide the latency of a weight */
};

struct disc_strip {
    const struct bilateral_plan *plan;
    float spatial[MAX_BILATERAL_RADIUS + 1][MAX_DISC_SIDE]; /* by |dy|, and dx + radius */
    const float *rows[MAX_DISC_SIDE];                       /* the first plane, past its margin */
};

INLINE f32v splat_float(float value)
{
    return (f32v)splat((int32_t)bits_of_float(value));
}

INLINE f32v range_weights(f32v distance, f32v exponent, f32v largest_square)
{
    f32v square = min_floats(distance * distance, largest_square);
    f32v shifted = multiply_add(square, exponent, splat_float(ROUNDING_SHIFTER));
    f32v fraction = multiply_add(square, exponent, ROUNDING_SHIFTER - shifted);
    f32v power = multiply_add(splat_float(EXP2_QUADRATIC), fraction, splat_float(EXP2_LINEAR));
    power = multiply_add(power, fraction, splat_float(EXP2_CONSTANT));
    return (f32v)((u32v)power + ((u32v)shifted << FLOAT_FRACTION_BITS));
}

struct disc_sums {
    f32v centre[MAX_CHANNELS], sums[MAX_CHANNELS], total;
};

/* Of the channels, the first `colours` decide the weight. */
INLINE void add_tap(struct disc_sums *pixels, const float *tap, float spatial,
                    const struct bilateral_rule *rule, int channels, int colours)
{
    f32v samples[MAX_CHANNELS], distance;
    UNROLLED
    for (int c = 0; c < channels; c++)
        samples[c] = (f32v)load_once(tap + c * PLANE_FLOATS);
    UNROLLED
    for (int c = 0; c < colours; c++) {
        f32v difference = samples[c] - pixels->centre[c];
        if (colours > 1) /* or else squaring it is enough */
            difference = (f32v)((i32v)difference & INT32_MAX);
        distance = c == 0 ? difference : distance + difference;
    }
    f32v range = range_weights(distance, splat_float(rule->range_exponent),
                               splat_float(rule->largest_square));
    f32v weight = (f32v)((i32v)(range * spatial) & WEIGHT_MASK);
    pixels->total += weight;
    UNROLLED
    for (int c = 0; c < channels; c++)
        pixels->sums[c] = multiply_add(weight, samples[c], pixels->sums[c]);
}

INLINE i32v finish_pixels(const struct disc_sums *pixels, int channels)
{
    u32v lanes = {0};
    UNROLLED
    for (int c = 0; c < channels; c++)
        lanes |= (u32v) __builtin_convertvector(pixels->sums[c] / pixels->total + 0.5F, i32v)
                 << 8 * c;
    return (i32v)lanes;
}

/* Writes whole vectors of pixels. */
INLINE void filter_line(const struct disc_strip *strip, uint8_t *out, int width, int channels,
                        int colours)
{
    const struct bilateral_rule *rule = &strip->plan->rule;
    int radius = strip->plan->window.radius_y;
    for (int x = 0; x < width; x += PIXEL_VECTORS * LANES) {
        struct disc_sums pixels[PIXEL_VECTORS];
        UNROLLED
        for (int v = 0; v < PIXEL_VECTORS; v++) {
            pixels[v].total = (f32v){0};
            UNROLLED
            for (int c = 0; c < channels; c++) {
                pixels[v].centre[c] =
                    (f32v)load(strip->rows[radius] + c * PLANE_FLOATS + x + v * LANES);
                pixels[v].sums[c] = (f32v){0};
            }
        }
        for (int dy = -radius; dy <= radius; dy++) {
            const float *row = strip->rows[radius + dy] + x,
                        *spatial = strip->spatial[abs(dy)] + radius;
            for (ptrdiff_t reach = rule->reaches[abs(dy)], dx = -reach; dx <= reach; dx++) {
                UNROLLED
                for (int v = 0; v < PIXEL_VECTORS; v++)
                    add_tap(&pixels[v], row + dx + v * LANES, spatial[dx], rule, channels, colours);
            }
        }
        UNROLLED
        for (int v = 0; v < PIXEL_VECTORS; v++)
            store_pixels(out + (x + v * LANES) * channels, finish_pixels(&pixels[v], channels),
                         channels);
    }
}

KERNEL void filter_line_of(const struct disc_strip *strip, uint8_t *out, int width,
                           enum gpufilter_layout layout)
{
    if (layout == GPUFILTER_GRAY)
        filter_line(strip, out, width, 1, 1);
    else if (layout == GPUFILTER_GRAY_ALPHA)
        filter_line(strip, out, width, 2, 1);
    else if (layout == GPUFILTER_RGB)
        filter_line(strip, out, width, 3, 3);
    else if (layout == GPUFILTER_RGBA)
        filter_line(strip, out, width, 4, 3);
    else
        filter_line(strip, out, width, 4, 4);
}

/* Reads and writes whole vectors. */
KERNEL void split_planes(float *planes, const uint8_t *line, int count, int channels)
{
    for (int x = 0; x < count; x += LANES) {
        u32v pixels = (u32v)load_pixels(line + x * channels, channels);
        for (int c = 0; c < channels; c++)
            store(planes + c * PLANE_FLOATS + x,
                  (i32v) __builtin_convertvector((i32v)(pixels >> 8 * c & 255), f32v));
    }
}

static void filter_strip(struct disc_strip *strip, const struct task *task, float *ring,
                         struct interval columns)
{
    const struct window *window = &strip->plan->window;
    const struct image *source = &task->source.image, *destination = &task->destination.image;
    int radius = window->radius_y, side = 2 * radius + 1,
        channels = layout_channels(source->layout);
    struct interval extended = {columns.first - radius, columns.count + 2 * radius};
    int converted = ROUND_UP(columns.count, PIXEL_VECTORS * LANES) + 2 * radius;
    uint8_t line[PLANE_FLOATS * MAX_CHANNELS] = {0};
    for (int i = 0; i < destination->height + 2 * radius; i++) {
        float *planes = ring + i % side * channels * PLANE_FLOATS + MARGIN;
        extend_row(line, window, source,
                   row_or_border(window, source, task_first_row(task) + i - radius), extended);
        split_planes(planes - radius, line, converted, channels);
        memmove(strip->rows, strip->rows + 1, 2 * radius * sizeof *strip->rows);
        strip->rows[2 * radius] = planes;
        if (i < 2 * radius)
            continue;
        filter_line_of(strip, line, columns.count, source->layout);
        memcpy(image_row(destination, i - 2 * radius) + columns.first * channels, line,
               columns.count * channels);
    }
}

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    const struct bilateral_plan *plan = task->node->plan;
    const struct image *destination = &task->destination.image;
    int radius = plan->window.radius_y,
        planes = (2 * radius + 1) * layout_channels(destination->layout);
    if (!buffer_reserve(&queue->scratch, planes * sizeof(float[PLANE_FLOATS]), error))
        return false;
    struct disc_strip strip = {.plan = plan};
    for (int dy = 0; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            strip.spatial[dy][dx + radius] = spatial_weight(&plan->rule, dx, dy);
    for (int x = 0; x < destination->width; x += STRIP_PIXELS)
        filter_strip(&strip, task, queue->scratch.data,
                     (struct interval){x, MIN(STRIP_PIXELS, destination->width - x)});
    for (int y = 0; y < destination->height; y++)
        restore_alpha(&plan->window, task, y);
    return true;
}

static double cost(const struct node *node)
{
    return bilateral_cost(node, 0.16 * NANOSECONDS, 1.25 * NANOSECONDS / LANES);
}

#endif
