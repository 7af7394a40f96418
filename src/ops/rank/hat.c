#include "ops/rank/hat.h"

/* The rows between the passes, without memory yet. Like a window's source they are filtered as a
 * picture of their own, so under `wrap` they are the whole axis if the source is. */
static struct view interim_of(const struct task *task, const struct device *device)
{
    const struct window *window = &rank_plan_of(task->node)->window;
    const struct view *source = &task->source;
    struct interval rows = {task_first_row(task), task->destination.image.height};
    if (window->border == BORDER_WRAP && source->image.height == task->node->input.height)
        rows = (struct interval){0, source->image.height};
    else
        rows = with_halo(rows, window->radius_y, source->image.height, false);
    struct view interim = *source;
    interim.top += rows.first;
    interim.image.height = rows.count;
    interim.image.stride = device_stride(device, &interim.image);
    interim.arrangement.item_stride = interim.image.stride * rows.count;
    return interim;
}

static size_t interim_bytes(const struct view *interim)
{
    return ROUND_UP((size_t)interim->arrangement.item_stride * view_item_count(interim),
                    BUFFER_ALIGNMENT);
}

bool hat_run_passes(const struct implementation *extreme, struct queue *queue,
                    const struct task *tasks, int count, struct gpufilter_error *error)
{
    struct rank_plan plans[MAX_GROUP_TASKS];
    struct node nodes[MAX_GROUP_TASKS];
    struct task passes[MAX_GROUP_TASKS];
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        plans[i] = *rank_plan_of(tasks[i].node);
        nodes[i] = *tasks[i].node;
        nodes[i].operation = &extreme_operation;
        nodes[i].plan = &plans[i];
        passes[i] = (struct task){&nodes[i], tasks[i].source, interim_of(&tasks[i], queue->device),
                                  NULL, false};
        size += interim_bytes(&passes[i].destination);
    }
    if (!queue->device->methods->reserve(&queue->interim, size, error))
        return false;
    uint8_t *memory = queue->interim.data;
    for (int i = 0; i < count; memory += interim_bytes(&passes[i++].destination))
        passes[i].destination.image.pixels = memory;
    if (!implementation_run(extreme, queue, passes, count, error))
        return false;
    for (int i = 0; i < count; i++) {
        plans[i].is_maximum = !plans[i].is_maximum;
        passes[i] =
            (struct task){&nodes[i], passes[i].destination, tasks[i].destination, NULL, false};
    }
    return implementation_run(extreme, queue, passes, count, error);
}

void hat_subtract_singly(uint8_t *passed, const uint8_t *own, int length,
                         enum gpufilter_layout layout, bool is_black)
{
    int channels = layout_channels(layout);
    for (int i = 0; i < length; i++)
        passed[i] = (uint8_t)MAX(is_black ? passed[i] - own[i] : own[i] - passed[i], 0);
    for (int i = channels - 1; layout_has_alpha(layout) && i < length; i += channels)
        passed[i] = own[i];
}

bool hat_run(const struct implementation *extreme, hat_subtracter *subtract, struct queue *queue,
             const struct task *task, struct gpufilter_error *error)
{
    if (!hat_run_passes(extreme, queue, task, 1, error))
        return false;
    const struct image *result = &task->destination.image;
    for (int y = 0; y < result->height; y++)
        subtract(image_row(result, y), image_row(&task->source.image, task_first_row(task) + y),
                 image_row_bytes(result), result->layout, rank_plan_of(task->node)->is_maximum);
    return true;
}
