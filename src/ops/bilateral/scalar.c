#include "ops/bilateral/bilateral.h"

#include "ops/rank/lines.h"

#include <stdlib.h>

/* `lines` are the rows of the first pixel's window, from its middle column. Inlined with constants,
 * so that the sums stay in registers. */
static inline __attribute__((always_inline)) void filter_row(const struct bilateral_plan *plan,
                                                             const uint8_t *const *lines,
                                                             uint8_t *out, int width, int channels,
                                                             int colours)
{
    int radius = plan->window.radius_y;
    for (int x = 0; x < width; x++) {
        const uint8_t *centre = lines[radius] + x * channels;
        float total = 0, sums[MAX_CHANNELS] = {0};
        for (int dy = -radius; dy <= radius; dy++) {
            int reach = plan->rule.reaches[abs(dy)];
            for (int dx = -reach; dx <= reach; dx++) {
                const uint8_t *tap = lines[radius + dy] + (x + dx) * channels;
                int distance = 0;
#pragma GCC unroll 4
                for (int c = 0; c < colours; c++)
                    distance += abs(tap[c] - centre[c]);
                float weight =
                    tap_weight(spatial_weight(&plan->rule, dx, dy), plan->range_weights[distance]);
                total += weight;
#pragma GCC unroll 4
                for (int c = 0; c < channels; c++)
                    sums[c] += weight * (float)tap[c];
            }
        }
        for (int c = 0; c < channels; c++)
            out[x * channels + c] = bilateral_finish(sums[c], total);
    }
}

static void filter_row_of(const struct bilateral_plan *plan, const uint8_t *const *lines,
                          const struct image *destination, int y)
{
    uint8_t *out = image_row(destination, y);
    if (destination->layout == GPUFILTER_GRAY)
        filter_row(plan, lines, out, destination->width, 1, 1);
    else if (destination->layout == GPUFILTER_GRAY_ALPHA)
        filter_row(plan, lines, out, destination->width, 2, 1);
    else if (destination->layout == GPUFILTER_RGB)
        filter_row(plan, lines, out, destination->width, 3, 3);
    else if (destination->layout == GPUFILTER_RGBA)
        filter_row(plan, lines, out, destination->width, 4, 3);
    else
        filter_row(plan, lines, out, destination->width, 4, 4);
}

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    const struct bilateral_plan *plan = task->node->plan;
    struct line_ring ring;
    if (!line_ring_init(&ring, &plan->window, task, 1, queue, error))
        return false;
    for (int y = 0; y < task->destination.image.height; y++) {
        const uint8_t *lines[2 * MAX_BILATERAL_RADIUS + 1];
        line_ring_move(&ring, y, lines);
        filter_row_of(plan, lines, &task->destination.image, y);
        restore_alpha(&plan->window, task, y);
    }
    return true;
}

static double cost(const struct node *node)
{
    return bilateral_cost(node, 1.3 * NANOSECONDS, 0.8 * NANOSECONDS);
}

const struct implementation bilateral_scalar = {.cost = cost, .run = run};
