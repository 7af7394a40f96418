/* `tensor` in one pass over memory, while the column pass's rows still fit on a multiprocessor. */
#include "kernels/tensor/strip.cuh"

namespace
{

struct Strip {
    kernel_entry entry;
    StripKind kind;
    int channels, blocks;
    int width, resident;
};

template <int CHANNELS, int BLOCKS, StripKind KIND,
          typename Shape = StripShape<CHANNELS, BLOCKS, KIND>>
constexpr Strip strip_of()
{
    return {{(const void *)strip_kernel<Shape>, Shape::THREADS, Shape::RING_BYTES},
            KIND,
            CHANNELS,
            BLOCKS,
            Shape::WIDTH,
            Shape::RESIDENT};
}

/* Each kind goes as far as its registers allow, and the common ones on with a ring. */
template <int... CHANNELS>
struct StripTable {
    const Strip strips[6 * MAX_CHANNELS + 12] = {
        strip_of<CHANNELS, 1, STRIP_PLAIN>()..., strip_of<CHANNELS, 2, STRIP_PLAIN>()...,
        strip_of<CHANNELS, 3, STRIP_PLAIN>()..., strip_of<CHANNELS, 4, STRIP_PLAIN>()...,
        strip_of<1, 5, STRIP_PLAIN>(),           strip_of<3, 5, STRIP_PLAIN>(),
        strip_of<4, 5, STRIP_PLAIN>(),           strip_of<1, 6, STRIP_PLAIN>(),
        strip_of<3, 6, STRIP_PLAIN>(),           strip_of<4, 6, STRIP_PLAIN>(),
        strip_of<CHANNELS, 1, STRIP_OWN>()...,   strip_of<CHANNELS, 2, STRIP_OWN>()...,
        strip_of<2, 1, STRIP_WEIGHTED>(),        strip_of<2, 2, STRIP_WEIGHTED>(),
        strip_of<2, 3, STRIP_WEIGHTED>(),        strip_of<4, 1, STRIP_WEIGHTED>(),
        strip_of<4, 2, STRIP_WEIGHTED>(),        strip_of<4, 3, STRIP_WEIGHTED>(),
    };
};

const StripTable<1, 2, 3, 4> table = {};

int blocks_for(const convolve_plan &plan)
{
    return DIVIDE_UP(2 * MAX(plan.radius_x, plan.radius_y) + TILE, DEPTH);
}

/* Null if there is none for this plan. */
const Strip *strip_for(const convolve_plan &plan)
{
    const pixel_rule &rule = plan.rule;
    bool needs_own = rule_needs_own(rule);
    if (plan.term_count > 1 || rule.linear || (rule.premultiplied && needs_own))
        return nullptr;
    StripKind kind = rule.premultiplied ? STRIP_WEIGHTED : needs_own ? STRIP_OWN : STRIP_PLAIN;
    for (const Strip &strip : table.strips)
        if (strip.kind == kind && strip.channels == rule.channels &&
            strip.blocks == blocks_for(plan))
            return &strip;
    return nullptr;
}

/* Each thread block repeats the warm-up, but short ones share the work out more evenly. They come
 * in whole waves over the device. */
int rows_per_block(const launch_queue &queue, const Strip &strip, int64_t strips, int height)
{
    int steps_per_warm_up = strip.channels == 3 ? 12 : 8;
    int longest = steps_per_warm_up * (2 * strip.blocks - 1);
    int tiles = DIVIDE_UP(height, TILE), slots = queue.multiprocessors * strip.resident;
    int64_t waves = DIVIDE_UP(strips * DIVIDE_UP(tiles, longest), slots);
    return DIVIDE_UP(tiles, MAX(waves * slots / strips, 1)) * TILE;
}

} // namespace

bool tensor_short_takes(const convolve_plan *plan)
{
    return strip_for(*plan) != nullptr;
}

cudaError_t launch_tensor_short(launch_queue queue, const task *tasks, int count)
{
    const convolve_plan &plan = *convolve_plan_of(tasks->node);
    const Strip &strip = *strip_for(plan);
    StripJob job = {0, 0, plan.rule, batch_of(*tasks), {}, {}};
    for (int i = 0; i <= 2 * MAX_REACH; i++) {
        job.taps[ROWS][i] = taps_at(&plan.terms[0].row, i - MAX_REACH);
        job.taps[COLUMNS][i] = taps_at(&plan.terms[0].column, i - MAX_REACH);
    }
    int64_t strips = 0;
    int width = 0, height = 0;
    for (int i = 0; i < count; i++) {
        convolve_task task = convolve_task_of(&tasks[i]);
        job.tasks[i] = {bordered_source(&task), task.destination, task.first_row,
                        view_is_aligned(&tasks[i].source), view_is_aligned(&tasks[i].destination)};
        strips += DIVIDE_UP(task.destination.width, strip.width) * job.batch.count;
        width = MAX(width, task.destination.width);
        height = MAX(height, task.destination.height);
    }
    job.radius_x = plan.radius_x;
    job.rows_per_block = rows_per_block(queue, strip, strips, height);
    cudaError_t status = allow_shared_memory(&strip.entry);
    if (status != cudaSuccess)
        return status;
    dim3 grid(DIVIDE_UP(width, strip.width), DIVIDE_UP(height, job.rows_per_block),
              count * job.batch.count);
    return launch(strip.entry.function, grid, strip.entry.threads, queue, job,
                  strip.entry.dynamic_shared_bytes);
}

const kernel_entry *tensor_short_kernel_at(int index)
{
    return index < COUNT_OF(table.strips) ? &table.strips[index].entry : nullptr;
}
