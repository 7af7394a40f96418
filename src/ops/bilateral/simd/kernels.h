/* arithmetic.h with a pixel in each lane. Range weights are computed, since a gather is slower.
 * Each layer includes it once. */
#ifndef OPS_BILATERAL_SIMD_KERNELS_H
#define OPS_BILATERAL_SIMD_KERNELS_H

#include "base/simd/pixels.h"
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
    STEP_PIXELS = PIXEL_VECTORS * LANES,
};

/* Two pixels give each other the same weight. In a disc up to this radius it is worked out once,
 * from the earlier pixel, and kept in a plane; a larger disc's planes would not fit the cache. */
enum { SHARING_RADIUS = 5, MAX_SHARED_TAPS = (2 * SHARING_RADIUS + 1) * (2 * SHARING_RADIUS + 1) };

struct disc_strip {
    const struct bilateral_plan *plan;
    float spatial[MAX_BILATERAL_RADIUS + 1][MAX_DISC_SIDE]; /* by |dy|, and dx + radius */
    const float *rows[MAX_DISC_SIDE];                       /* the first plane, past its margin */
    float *kept;
    struct weighed_tap {
        const float *samples, *weights;
    } taps[MAX_SHARED_TAPS]; /* of this line, in the order of the sums */
};

INLINE f32v splat_float(float value)
{
    return (f32v)splat((int32_t)bits_of_float(value));
}

/* From distances, in place. Each stage is done for all the vectors before the next, or the
 * processor would not see past one long chain of latencies to the others. */
INLINE void find_range_weights(f32v values[PIXEL_VECTORS], const struct bilateral_rule *rule)
{
    f32v exponent = splat_float(rule->range_exponent), shifted[PIXEL_VECTORS];
    UNROLLED
    for (int v = 0; v < PIXEL_VECTORS; v++)
        values[v] = min_floats(values[v] * values[v], splat_float(rule->largest_square));
    UNROLLED
    for (int v = 0; v < PIXEL_VECTORS; v++)
        shifted[v] = multiply_add(values[v], exponent, splat_float(ROUNDING_SHIFTER));
    UNROLLED
    for (int v = 0; v < PIXEL_VECTORS; v++)
        values[v] = multiply_add(values[v], exponent, ROUNDING_SHIFTER - shifted[v]);
    UNROLLED
    for (int v = 0; v < PIXEL_VECTORS; v++) {
        f32v power = multiply_add(splat_float(EXP2_QUADRATIC), values[v], splat_float(EXP2_LINEAR));
        power = multiply_add(power, values[v], splat_float(EXP2_CONSTANT));
        values[v] = (f32v)((u32v)power + ((u32v)shifted[v] << FLOAT_FRACTION_BITS));
    }
}

struct disc_sums {
    f32v sums[MAX_CHANNELS], total;
};

INLINE f32v samples_at(const float *plane, int vector, int channel)
{
    return (f32v)load(plane + channel * PLANE_FLOATS + vector * LANES);
}

/* Of the channels, the first `colours` decide the weights. */
INLINE void weigh_tap(f32v weights[PIXEL_VECTORS], const float *centre, const float *tap,
                      float spatial, const struct bilateral_rule *rule, int colours)
{
    f32v values[PIXEL_VECTORS];
    UNROLLED
    for (int c = 0; c < colours; c++) {
        UNROLLED
        for (int v = 0; v < PIXEL_VECTORS; v++) {
            f32v difference = samples_at(tap, v, c) - samples_at(centre, v, c);
            if (colours > 1) /* or else squaring it is enough */
                difference = (f32v)((i32v)difference & INT32_MAX);
            values[v] = c == 0 ? difference : values[v] + difference;
        }
    }
    find_range_weights(values, rule);
    UNROLLED
    for (int v = 0; v < PIXEL_VECTORS; v++)
        weights[v] = (f32v)((i32v)(values[v] * spatial) & WEIGHT_MASK);
}

INLINE void add_tap(struct disc_sums pixels[PIXEL_VECTORS], const f32v weights[PIXEL_VECTORS],
                    const float *tap, int channels)
{
    UNROLLED
    for (int v = 0; v < PIXEL_VECTORS; v++) {
        pixels[v].total += weights[v];
        UNROLLED
        for (int c = 0; c < channels; c++)
            pixels[v].sums[c] = multiply_add(weights[v], samples_at(tap, v, c), pixels[v].sums[c]);
    }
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

/* Each tap from the centre on keeps the planes of `dy` + 1 lines. */
static int kept_planes(const struct bilateral_plan *plan)
{
    int radius = plan->window.radius_y, planes = 0;
    for (int dy = 0; radius <= SHARING_RADIUS && dy <= radius; dy++)
        planes += (dy + 1) * (2 * plan->rule.reaches[dy] + 1);
    return planes;
}

/* `y` is from minus the radius on, since lines above the first result have weights for it. */
INLINE void weigh_shared_taps(struct disc_strip *strip, int y, int width, int colours)
{
    const struct bilateral_rule *rule = &strip->plan->rule;
    int radius = strip->plan->window.radius_y;
    struct weighed_tap *later = strip->taps + strip->plan->taps / 2, *earlier = later;
    const float *centre = strip->rows[radius];
    float *planes = strip->kept + MARGIN;
    for (int dy = 0; dy <= radius; dy++) {
        for (int reach = rule->reaches[dy], dx = dy ? -reach : 0; dx <= reach; dx++) {
            float *kept = planes + (y + radius) % (dy + 1) * PLANE_FLOATS;
            const float *oldest = planes + (y + radius + 1) % (dy + 1) * PLANE_FLOATS;
            const float *tap = strip->rows[radius + dy] + dx;
            planes += (dy + 1) * PLANE_FLOATS;
            if (y >= 0) {
                *earlier-- = (struct weighed_tap){strip->rows[radius - dy] - dx, oldest - dx};
                *later++ = (struct weighed_tap){tap, kept};
            }
            float spatial = strip->spatial[dy][dx + radius];
            int end = ROUND_UP(width, STEP_PIXELS) + MAX(-dx, 0);
            for (int x = MIN(-dx, 0); y + dy >= 0 && x < end; x += STEP_PIXELS) {
                f32v weights[PIXEL_VECTORS];
                weigh_tap(weights, centre + x, tap + x, spatial, rule, colours);
                UNROLLED
                for (int v = 0; v < PIXEL_VECTORS; v++)
                    store(kept + x + v * LANES, (i32v)weights[v]);
            }
        }
    }
}

INLINE void add_shared_taps(const struct disc_strip *strip, struct disc_sums pixels[PIXEL_VECTORS],
                            int x, int channels)
{
    for (const struct weighed_tap *tap = strip->taps; tap < strip->taps + strip->plan->taps;
         tap++) {
        f32v weights[PIXEL_VECTORS];
        UNROLLED
        for (int v = 0; v < PIXEL_VECTORS; v++)
            weights[v] = samples_at(tap->weights + x, v, 0);
        add_tap(pixels, weights, tap->samples + x, channels);
    }
}

INLINE void weigh_and_add_taps(const struct disc_strip *strip,
                               struct disc_sums pixels[PIXEL_VECTORS], int x, int channels,
                               int colours)
{
    const struct bilateral_rule *rule = &strip->plan->rule;
    int radius = strip->plan->window.radius_y;
    for (int dy = -radius; dy <= radius; dy++) {
        const float *row = strip->rows[radius + dy] + x,
                    *spatial = strip->spatial[abs(dy)] + radius;
        for (ptrdiff_t reach = rule->reaches[abs(dy)], dx = -reach; dx <= reach; dx++) {
            f32v weights[PIXEL_VECTORS];
            weigh_tap(weights, strip->rows[radius] + x, row + dx, spatial[dx], rule, colours);
            add_tap(pixels, weights, row + dx, channels);
        }
    }
}

/* Writes whole vectors of pixels. */
INLINE void sum_line(const struct disc_strip *strip, bool is_shared, uint8_t *out, int width,
                     int channels, int colours)
{
    for (int x = 0; x < width; x += STEP_PIXELS) {
        struct disc_sums pixels[PIXEL_VECTORS] = {0};
        if (is_shared)
            add_shared_taps(strip, pixels, x, channels);
        else
            weigh_and_add_taps(strip, pixels, x, channels, colours);
        UNROLLED
        for (int v = 0; v < PIXEL_VECTORS; v++)
            store_pixels(out + (x + v * LANES) * channels, finish_pixels(&pixels[v], channels),
                         channels);
    }
}

INLINE void filter_line(struct disc_strip *strip, int y, uint8_t *out, int width, int channels,
                        int colours)
{
    if (strip->kept)
        weigh_shared_taps(strip, y, width, colours);
    if (y >= 0 && strip->kept)
        sum_line(strip, true, out, width, channels, colours);
    else if (y >= 0)
        sum_line(strip, false, out, width, channels, colours);
}

KERNEL void filter_line_of(struct disc_strip *strip, int y, uint8_t *out, int width,
                           enum gpufilter_layout layout)
{
    if (layout == GPUFILTER_GRAY)
        filter_line(strip, y, out, width, 1, 1);
    else if (layout == GPUFILTER_GRAY_ALPHA)
        filter_line(strip, y, out, width, 2, 1);
    else if (layout == GPUFILTER_RGB)
        filter_line(strip, y, out, width, 3, 3);
    else if (layout == GPUFILTER_RGBA)
        filter_line(strip, y, out, width, 4, 3);
    else
        filter_line(strip, y, out, width, 4, 4);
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
    int converted = ROUND_UP(columns.count, STEP_PIXELS) + 2 * radius;
    uint8_t line[PLANE_FLOATS * MAX_CHANNELS] = {0};
    for (int i = 0; i < destination->height + 2 * radius; i++) {
        float *planes = ring + i % side * channels * PLANE_FLOATS + MARGIN;
        extend_row(line, window, source,
                   row_or_border(window, source, task_first_row(task) + i - radius), extended);
        split_planes(planes - radius, line, converted, channels);
        memmove(strip->rows, strip->rows + 1, 2 * radius * sizeof *strip->rows);
        strip->rows[2 * radius] = planes;
        int y = i - 2 * radius;
        if (y >= -radius)
            filter_line_of(strip, y, line, columns.count, source->layout);
        if (y >= 0)
            memcpy(image_row(destination, y) + columns.first * channels, line,
                   columns.count * channels);
    }
}

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    const struct bilateral_plan *plan = task->node->plan;
    const struct image *destination = &task->destination.image;
    int radius = plan->window.radius_y,
        planes = (2 * radius + 1) * layout_channels(destination->layout);
    int kept = kept_planes(plan);
    if (!buffer_reserve(&queue->scratch, (planes + kept) * sizeof(float[PLANE_FLOATS]), error))
        return false;
    /* Lanes past a line's end are computed too, and stray bits could be slow numbers. */
    float *ring = memset(queue->scratch.data, 0, planes * sizeof(float[PLANE_FLOATS]));
    struct disc_strip strip = {.plan = plan, .kept = kept ? ring + planes * PLANE_FLOATS : NULL};
    for (int dy = 0; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            strip.spatial[dy][dx + radius] = spatial_weight(&plan->rule, dx, dy);
    for (int x = 0; x < destination->width; x += STRIP_PIXELS)
        filter_strip(&strip, task, ring,
                     (struct interval){x, MIN(STRIP_PIXELS, destination->width - x)});
    for (int y = 0; y < destination->height; y++)
        restore_alpha(&plan->window, task, y);
    return true;
}

static double cost(const struct node *node)
{
    double shared = kept_planes(node->plan) ? 0.75 : 1;
    return shared * bilateral_cost(node, 0.16 * NANOSECONDS, 1.25 * NANOSECONDS / LANES);
}

#endif
