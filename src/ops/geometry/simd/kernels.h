/* Turning, with a pixel in each lane. A load takes more bytes than its pixels have, so the ends of
 * the source's rows are left to turn_area(). Each layer includes it once. */
#ifndef OPS_GEOMETRY_SIMD_KERNELS_H
#define OPS_GEOMETRY_SIMD_KERNELS_H

#include "base/simd/pixels.h"
#include "ops/geometry/turn.h"

/* These two return the area that they have filled. */
INLINE struct rectangle mirror(const struct image *to, struct turned_source from, int channels)
{
    int left = DIVIDE_UP(VECTOR_BYTES, channels) - LANES;
    int width = MAX(to->width - left, 0) / LANES * LANES;
    i32v reversed = LANES - 1 - lane_numbers();
    for (int y = 0; y < to->height; y++) {
        for (int x = left; x < left + width; x += LANES) {
            const uint8_t *last = from.origin + y * from.y_step - (x + LANES - 1) * channels;
            store_pixels(image_row(to, y) + x * channels,
                         permute_lanes(load_pixels(last, channels), reversed), channels);
        }
    }
    return (struct rectangle){width ? left : 0, 0, width, to->height};
}

/* Four pixels from each of LANES source rows become LANES pixels in each of four result rows. */
INLINE struct rectangle transpose(const struct image *to, struct turned_source from, int channels)
{
    enum { BLOCK = 64 }; /* result rows whose cache lines are filled before the next are begun */
    bool is_reversed = from.y_step < 0;
    int spare = DIVIDE_UP(16, channels) - 4, height = MAX(to->height - spare, 0) / 4 * 4;
    int top = is_reversed && height ? spare : 0, width = to->width / LANES * LANES;
    for (int block = top; block < top + height; block += BLOCK) {
        for (int x = 0; x < width; x += LANES) {
            const uint8_t *rows[LANES];
            for (int i = 0; i < LANES; i++)
                rows[i] = from.origin + (x + i) * from.x_step;
            for (int y = block; y < MIN(block + BLOCK, top + height); y += 4) {
                i32v columns[4];
                load_columns(columns, rows, (is_reversed ? y + 3 : y) * from.y_step, channels);
                UNROLLED
                for (int i = 0; i < 4; i++)
                    store_pixels(image_row(to, y + (is_reversed ? 3 - i : i)) + x * channels,
                                 columns[i], channels);
            }
        }
    }
    return (struct rectangle){0, top, width, height};
}

INLINE struct rectangle turn_most(const struct task *task, struct turned_source from, int channels)
{
    struct orientation turn = task->node->input.orientation;
    return turn.transposed ? transpose(&task->destination.image, from, channels)
           : turn.mirror_x ? mirror(&task->destination.image, from, channels)
                           : (struct rectangle){0};
}

KERNEL bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct image *to = &task->destination.image;
    struct turned_source from = turned_source_of(task);
    int channels = layout_channels(to->layout);
    struct rectangle done = channels == 1   ? turn_most(task, from, 1)
                            : channels == 2 ? turn_most(task, from, 2)
                            : channels == 3 ? turn_most(task, from, 3)
                                            : turn_most(task, from, 4);
    int right = done.x + done.width, bottom = done.y + done.height;
    turn_area(to, from, (struct rectangle){0, 0, to->width, done.y});
    turn_area(to, from, (struct rectangle){0, done.y, done.x, done.height});
    turn_area(to, from, (struct rectangle){right, done.y, to->width - right, done.height});
    turn_area(to, from, (struct rectangle){0, bottom, to->width, to->height - bottom});
    return true;
}

static double cost(const struct node *node)
{
    (void)node;
    double in_memory = 0.16, per_vector = 0.2;
    return (in_memory + per_vector / LANES) * NANOSECONDS;
}

#endif
