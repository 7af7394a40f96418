/* `tensor`: which of its kernels take a task, and in which tiles. */
#include "kernels/tensor/tensor.h"
#include "kernels/convolve/tiles.h"

enum { LONG_TILE_SAMPLES = 128 << 20 };

static double cost(const struct node *node)
{
    const struct convolve_plan *plan = node->plan;
    const struct pixel_rule *rule = &plan->rule;
    if (plan->term_count > TENSOR_MAX_TERMS || rule->combine == COMBINE_MAGNITUDE)
        return INFINITY;
    double one_launch = rule_is_wide(rule) ? 1.3 : 0.9,
           three_launches = 3.5 + 2 * rule_is_wide(rule);
    double per_tap = 0.008;
    return ((tensor_short_takes(plan) ? one_launch : three_launches) +
            per_tap * convolve_plan_taps(plan)) *
           PICOSECONDS;
}

static bool is_short(const struct node *node)
{
    return tensor_short_takes(node->plan);
}

static bool run_long(struct queue *queue, const struct convolve_task *task,
                     const struct srgb_tables *tables, struct gpufilter_error *error)
{
    struct rectangle first = first_tile(task, LONG_TILE_SAMPLES);
    struct tensor_tile tile = {.task = task, .area = first, .tables = tables};
    if (!cuda_reserve(&queue->scratch, tensor_long_scratch_bytes(&tile), error))
        return false;
    tile.scratch = queue->scratch.data;
    do {
        if (!launch_check(launch_tensor_long(cuda_queue_of(queue)->launch, &tile), error))
            return false;
    } while (next_tile(task, first, &tile.area));
    return true;
}

static bool run_group(struct queue *queue, const struct task *tasks, int count,
                      struct gpufilter_error *error)
{
    const struct srgb_tables *tables = NULL;
    if (convolve_plan_of(tasks->node)->rule.linear && !load_srgb_tables(queue, &tables, error))
        return false;
    if (is_short(tasks->node))
        return launch_check(launch_tensor_short(cuda_queue_of(queue)->launch, tasks, count, tables),
                            error);
    for (const struct task *task = tasks; task < tasks + count; task++) {
        for (int i = 0; i < view_item_count(&task->destination); i++) {
            struct task item = task_item(task, i);
            struct convolve_task picture = convolve_task_of(&item);
            if (!run_long(queue, &picture, tables, error))
                return false;
        }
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

const struct implementation convolve_tensor = {.cost = cost,
                                               .run_group = run_group,
                                               .kernel_at = tensor_kernel_at,
                                               .takes_any_alignment = is_short};
