/* `tensor`: which of its kernels take a task, and in which tiles. */
#include "kernels/tensor/tensor.h"
#include "kernels/convolve/tiles.h"

enum {
    SHORT_TILE_ROWS = 16384, /* the short kernel's scratch grows with the height alone */
    LONG_TILE_SAMPLES = 128 << 20,
};

static double cost(const struct node *node)
{
    const struct convolve_plan *plan = node->plan;
    const struct pixel_rule *rule = &plan->rule;
    if (plan->term_count > TENSOR_MAX_TERMS || rule->combine == COMBINE_MAGNITUDE)
        return INFINITY;
    double one_launch = rule->premultiplied ? 1.5 : 0.9,
           three_launches = 3.5 + 2 * rule_is_wide(rule);
    double per_tap = 0.008;
    return ((tensor_short_takes(plan) ? one_launch : three_launches) +
            per_tap * convolve_plan_taps(plan)) *
           PICOSECONDS;
}

static bool run_short(struct queue *queue, struct tensor_tile *tiles, int count,
                      struct gpufilter_error *error)
{
    if (!cuda_reserve(&queue->scratch, tensor_short_scratch_bytes(tiles, count), error))
        return false;
    tiles->scratch = queue->scratch.data;
    return launch_check(launch_tensor_short(cuda_queue_of(queue)->launch, tiles, count), error);
}

static bool run_long(struct queue *queue, const struct convolve_task *task,
                     struct gpufilter_error *error)
{
    struct rectangle first = first_tile(task, LONG_TILE_SAMPLES);
    struct tensor_tile tile = {.task = task, .area = first};
    if (!cuda_reserve(&queue->scratch, tensor_long_scratch_bytes(&tile), error) ||
        (task->plan->rule.linear && !load_srgb_tables(queue, &tile.tables, error)))
        return false;
    tile.scratch = queue->scratch.data;
    do {
        if (!launch_check(launch_tensor_long(cuda_queue_of(queue)->launch, &tile), error))
            return false;
    } while (next_tile(task, first, &tile.area));
    return true;
}

/* A launch of the short kernel takes one tile from each task that is high enough to have it. */
static bool run_group(struct queue *queue, const struct task *given, int count,
                      struct gpufilter_error *error)
{
    struct convolve_task tasks[MAX_GROUP_TASKS];
    bool is_short = tensor_short_takes(given->node->plan);
    for (int i = 0; i < count; i++) {
        tasks[i] = convolve_task_of(&given[i]);
        if (!is_short && !run_long(queue, &tasks[i], error))
            return false;
    }
    for (int top = 0; is_short; top += SHORT_TILE_ROWS) {
        struct tensor_tile tiles[MAX_GROUP_TASKS];
        int tile_count = 0;
        for (const struct convolve_task *task = tasks; task < tasks + count; task++) {
            int rows = MIN(task->destination.height - top, SHORT_TILE_ROWS);
            if (rows > 0)
                tiles[tile_count++] = (struct tensor_tile){
                    .task = task, .area = {0, top, task->destination.width, rows}};
        }
        if (tile_count == 0)
            break;
        for (int i = 0; i < tile_count; i += TENSOR_MAX_TILES)
            if (!run_short(queue, tiles + i, MIN(tile_count - i, TENSOR_MAX_TILES), error))
                return false;
    }
    return true;
}

static const struct kernel_entry *tensor_kernel_at(int index)
{
    int short_kernels = 0;
    while (tensor_short_kernel_at(short_kernels))
        short_kernels++;
    return index < short_kernels ? tensor_short_kernel_at(index)
                                 : tensor_long_kernel_at(index - short_kernels);
}

const struct implementation convolve_tensor = {
    .cost = cost, .run_group = run_group, .kernel_at = tensor_kernel_at};
