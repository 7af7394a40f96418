/* The two operations, and their scalar reference. */
#include "ops/resize/resize.h"

#include <stdlib.h>

static void set_sample(const struct image *image, int y, int index, int32_t sample)
{
    if (image->wide)
        ((uint16_t *)image_row(image, y))[index] = (uint16_t)sample;
    else
        image_row(image, y)[index] = (uint8_t)sample;
}

static bool run_rows(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct resize_table *table = resize_table_of(task->node);
    const struct image *from = &task->source.image, *to = &task->destination.image;
    int channels = layout_channels(to->layout), step = image_pixel_bytes(to);
    for (int y = 0; y < to->height; y++) {
        for (int x = 0, result = task->destination.left; x < to->width; x++, result++) {
            const uint8_t *first =
                image_row(from, y) + (table->samples[result].first - task->source.left) * step;
            for (int c = 0; c < channels; c++)
                set_sample(to, y, x * channels + c,
                           resize_sample(table, result, first + (c << to->wide), step, to->wide));
        }
    }
    return true;
}

static bool run_columns(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct resize_table *table = resize_table_of(task->node);
    const struct image *from = &task->source.image, *to = &task->destination.image;
    for (int y = 0, result = task->destination.top; y < to->height; y++, result++) {
        const uint8_t *first = image_row(from, table->samples[result].first - task->source.top);
        for (int i = 0; i < to->width * layout_channels(to->layout); i++)
            set_sample(
                to, y, i,
                resize_sample(table, result, first + (i << to->wide), from->stride, to->wide));
    }
    return true;
}

static double cost(const struct node *node)
{
    double per_tap = 2.3 * NANOSECONDS;
    return per_tap * resize_taps(node);
}

static struct rectangle rows_need(const struct node *node, struct rectangle *area)
{
    struct interval samples = samples_under(resize_table_of(node), area->x, area->width);
    int before = samples.first % RESIZE_SOURCE_ALIGNMENT;
    return (struct rectangle){samples.first - before, area->y, before + samples.count,
                              area->height};
}

static struct rectangle columns_need(const struct node *node, struct rectangle *area)
{
    struct interval samples = samples_under(resize_table_of(node), area->y, area->height);
    return (struct rectangle){area->x, samples.first, area->width, samples.count};
}

static void free_plan(void *plan)
{
    const struct resize_plan *own = plan;
    if (!own->is_borrowed)
        free(own->memory);
}

const struct operation resize_rows_operation = {
    .name = "resize rows",
    .needs = rows_need,
    .free_plan = free_plan,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run_rows},
               SIMD_ENTRIES(resize_rows)},
};

const struct operation resize_columns_operation = {
    .name = "resize columns",
    .needs = columns_need,
    .free_plan = free_plan,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run_columns},
               SIMD_ENTRIES(resize_columns)},
};
