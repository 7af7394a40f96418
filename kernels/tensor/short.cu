/* `tensor` in one pass over memory, while the column pass's rows still fit on a multiprocessor. */
#include "kernels/tensor/strip.cuh"

C_LINKAGE_BEGIN
#include "ops/convolve/quantise.h"
C_LINKAGE_END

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
    return {{(const void *)strip_kernel<Shape>, Shape::THREADS, Shape::LIGHT_BYTES},
            KIND,
            CHANNELS,
            BLOCKS,
            Shape::WIDTH,
            Shape::RESIDENT};
}

/* Each kind goes as far as its registers allow. */
template <int... CHANNELS>
struct StripTable {
    const Strip strips[6 * MAX_CHANNELS + 16] = {
        strip_of<CHANNELS, 1, STRIP_PLAIN>()...,  strip_of<CHANNELS, 2, STRIP_PLAIN>()...,
        strip_of<CHANNELS, 3, STRIP_PLAIN>()...,  strip_of<CHANNELS, 4, STRIP_PLAIN>()...,
        strip_of<CHANNELS, 1, STRIP_OWN>()...,    strip_of<CHANNELS, 2, STRIP_OWN>()...,
        strip_of<2, 1, STRIP_WEIGHTED>(),         strip_of<2, 2, STRIP_WEIGHTED>(),
        strip_of<2, 3, STRIP_WEIGHTED>(),         strip_of<4, 1, STRIP_WEIGHTED>(),
        strip_of<4, 2, STRIP_WEIGHTED>(),         strip_of<4, 3, STRIP_WEIGHTED>(),
        strip_of<2, 1, STRIP_WEIGHTED_UNSHARP>(), strip_of<2, 2, STRIP_WEIGHTED_UNSHARP>(),
        strip_of<4, 1, STRIP_WEIGHTED_UNSHARP>(), strip_of<4, 2, STRIP_WEIGHTED_UNSHARP>(),
        strip_of<1, 1, STRIP_LINEAR>(),           strip_of<1, 2, STRIP_LINEAR>(),
        strip_of<1, 3, STRIP_LINEAR>(),           strip_of<3, 1, STRIP_LINEAR>(),
        strip_of<3, 2, STRIP_LINEAR>(),           strip_of<3, 3, STRIP_LINEAR>(),
    };
};

const StripTable<1, 2, 3, 4> table = {};

int blocks_for(const convolve_plan &plan)
{
    return DIVIDE_UP(2 * MAX(plan.radius_x, plan.radius_y) + TILE, DEPTH);
}

StripKind kind_for(const pixel_rule &rule)
{
    if (rule.linear)
        return STRIP_LINEAR;
    if (rule.premultiplied)
        return rule.combine == COMBINE_UNSHARP ? STRIP_WEIGHTED_UNSHARP : STRIP_WEIGHTED;
    return rule_needs_own(rule) ? STRIP_OWN : STRIP_PLAIN;
}

/* Null if there is none for this plan. */
const Strip *strip_for(const convolve_plan &plan)
{
    const pixel_rule &rule = plan.rule;
    if (plan.term_count > 1 || (rule.linear && !is_plain_linear(rule)))
        return nullptr;
    StripKind kind = kind_for(rule);
    for (const Strip &strip : table.strips)
        if (strip.kind == kind && strip.channels == rule.channels &&
            strip.blocks == blocks_for(plan))
            return &strip;
    return nullptr;
}

/* Each thread block repeats the warm-up, which counts where instructions are the limit. But short
 * ones share the work out more evenly, and stay closer together in memory. */
int steps_per_warm_up(const Strip &strip)
{
    if (has_wide_samples(strip.kind) && strip.blocks > 1)
        return 40;
    if (has_wide_samples(strip.kind) || (strip.channels == 3 && strip.blocks > 1))
        return 24;
    return strip.channels != 3 ? 8 : strip.kind == STRIP_OWN ? 12 : 6;
}

/* Blocks come in whole waves over the device. */
int rows_per_block(const launch_queue &queue, const Strip &strip, int64_t strips, int height)
{
    int longest = steps_per_warm_up(strip) * (2 * strip.blocks - 1);
    int tiles = DIVIDE_UP(height, TILE), slots = queue.multiprocessors * strip.resident;
    int64_t waves = DIVIDE_UP(strips * DIVIDE_UP(tiles, longest), slots);
    return DIVIDE_UP(tiles, MAX(waves * slots / strips, 1)) * TILE;
}

/* Sets `has_short_columns` or `has_top_bytes` where the plan allows, and gives the bits by which
 * the column taps must then be shifted down, or up if it is negative. */
int choose_column_shift(StripJob &job, const convolve_plan &plan)
{
    const pixel_rule &rule = plan.rule;
    tap_totals rows = taps_totals(&plan.terms[0].row), columns = taps_totals(&plan.terms[0].column);
    int bits = 0, down = 0, up = 24 - rule.sum_bits;
    for (int i = 0; i < plan.terms[0].column.count; i++)
        bits |= plan.terms[0].column.values[i];
    if (bits <= 0 || rule.combine != COMBINE_SUM || rule.bias != 0)
        return 0;
    while (bits >> down > UINT8_MAX)
        down++;
    job.has_short_columns = bits % (1 << down) == 0 && rule.sum_bits - down > FINE_BITS;
    if (job.has_short_columns)
        return down;
    bool needs_no_clamp =
        rows.negative == 0 && !rule.sign &&
        int64_t(rows.positive) * columns.positive == int64_t(1) << (rule.sum_bits + ROW_SHIFT);
    job.has_top_bytes =
        kind_for(rule) == STRIP_PLAIN && needs_no_clamp && int64_t(bits) << up <= INT16_MAX;
    return job.has_top_bytes ? -up : 0;
}

void describe_taps(StripJob &job, const convolve_plan &plan)
{
    int shift = choose_column_shift(job, plan);
    job.rule = plan.rule;
    job.rule.sum_bits -= shift;
    job.rule.value_bits -= shift;
    job.start = sum_start(job.rule);
    job.radius_x = plan.radius_x;
    for (int i = 0; i <= 2 * MAX_REACH; i++) {
        int column = taps_at(&plan.terms[0].column, i - MAX_REACH);
        job.taps[ROWS][i] = taps_at(&plan.terms[0].row, i - MAX_REACH);
        job.taps[COLUMNS][i] = shift < 0 ? column << -shift : column >> shift;
    }
}

} // namespace

bool tensor_short_takes(const convolve_plan *plan)
{
    return strip_for(*plan) != nullptr;
}

cudaError_t launch_tensor_short(launch_queue queue, const task *tasks, int count,
                                const struct srgb_tables *tables)
{
    const convolve_plan &plan = *convolve_plan_of(tasks->node);
    const Strip &strip = *strip_for(plan);
    StripJob job = {};
    describe_taps(job, plan);
    job.tables = tables;
    job.batch = batch_of(*tasks);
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
