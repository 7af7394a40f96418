/* Pixelation, where a team of threads sums a cell and then paints it; and filling. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "ops/redact/redact.h"
C_LINKAGE_END

namespace
{

constexpr int THREADS = 256;

struct PixelateTask {
    image source, destination;
    int2 source_at, destination_at; /* in the picture */
    cell_axis x, y;
    int2 first_cell;
    int cells_across;
    int team; /* threads for a cell: a power of two up to a warp, or all the block's */
};

struct PixelateJob {
    pixelate_plan rule; /* for its flags */
    TaskGroup<PixelateTask> tasks;
};

/* Calls `visit(x, y)` for a member's share of the pixels. A team's neighbours lie along a row. */
template <typename Visit>
DEVICE void share_pixels(interval columns, interval rows, int team, Visit visit)
{
    int member = threadIdx.x % team,
        across = min(team, 1 << (32 - __clz(max(columns.count, 1) - 1)));
    for (int y = member / across; y < rows.count; y += team / across)
        for (int x = member % across; x < columns.count; x += across)
            visit(columns.first + x, rows.first + y);
}

/* All the block's threads call it together. */
template <int CHANNELS>
DEVICE void total_in_team(uint64_t (&sums)[MAX_CHANNELS], int team)
{
    __shared__ uint64_t of_warps[THREADS / WARP][CHANNELS];
    for (int gap = min(team, WARP) / 2; gap > 0; gap /= 2)
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            sums[c] += __shfl_xor_sync(~0U, sums[c], gap);
    if (team <= WARP)
        return;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        if (threadIdx.x % WARP == 0)
            of_warps[threadIdx.x / WARP][c] = sums[c];
        sums[c] = 0;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < THREADS / WARP * CHANNELS; i++)
        sums[i % CHANNELS] += of_warps[i / CHANNELS][i % CHANNELS];
}

template <int CHANNELS>
__global__ void __launch_bounds__(THREADS) pixelate_kernel(const __grid_constant__ PixelateJob job)
{
    int2 block;
    PixelateTask task = job.tasks.find_item(block);
    int index = (block.x * THREADS + threadIdx.x) / task.team;
    int2 cell = {task.first_cell.x + min(index, task.cells_across - 1),
                 task.first_cell.y + block.y};
    auto source_at = [&](int x, int y) {
        return image_row(&task.source, y - task.source_at.y) + (x - task.source_at.x) * CHANNELS;
    };

    interval columns = cell_within(task.x, cell.x, task.source_at.x, task.source.width);
    interval rows = cell_within(task.y, cell.y, task.source_at.y, task.source.height);
    uint64_t sums[MAX_CHANNELS] = {};
    share_pixels(columns, rows, task.team, [&](int x, int y) {
        const uint8_t *pixel = source_at(x, y);
        uint32_t last = __ldg(pixel + CHANNELS - 1), weight = job.rule.weighs_colour ? last : 1;
#pragma unroll
        for (int c = 0; c < CHANNELS - 1; c++)
            sums[c] += __ldg(pixel + c) * weight;
        sums[CHANNELS - 1] += last;
    });
    total_in_team<CHANNELS>(sums, task.team);
    if (index >= task.cells_across)
        return;

    uint32_t mean = cell_mean(&job.rule, CHANNELS, sums, uint64_t(columns.count) * rows.count);
    int2 at = task.destination_at;
    share_pixels(
        cell_within(task.x, cell.x, at.x, task.destination.width),
        cell_within(task.y, cell.y, at.y, task.destination.height), task.team, [&](int x, int y) {
            uint8_t *pixel = image_row(&task.destination, y - at.y) + (x - at.x) * CHANNELS;
#pragma unroll
            for (int c = 0; c < CHANNELS; c++)
                pixel[c] =
                    c == CHANNELS - 1 && job.rule.copies_alpha ? source_at(x, y)[c] : mean >> 8 * c;
        });
}

int team_for(int side)
{
    constexpr int MOST_FOR_A_WARP = 48;
    int team = 1;
    while (2 * team <= MIN(side, WARP))
        team *= 2;
    return side > MOST_FOR_A_WARP ? THREADS : side < 4 ? 1 : team;
}

bool run_pixelate(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const void *const kernels[] = {
        (const void *)pixelate_kernel<1>, (const void *)pixelate_kernel<2>,
        (const void *)pixelate_kernel<3>, (const void *)pixelate_kernel<4>};
    PixelateJob job = {*static_cast<const pixelate_plan *>(tasks->node->plan), {batch_of(*tasks)}};
    for (const task *task = tasks; task < tasks + count; task++) {
        const pixelate_plan &plan = *static_cast<const pixelate_plan *>(task->node->plan);
        const view &from = task->source, &to = task->destination;
        rectangle cells = cells_under(&plan, view_area(&to));
        int team = team_for(plan.x.side);
        job.tasks.add({from.image,
                       to.image,
                       {from.left, from.top},
                       {to.left, to.top},
                       plan.x,
                       plan.y,
                       {cells.x, cells.y},
                       cells.width,
                       team},
                      DIVIDE_UP(cells.width * team, THREADS), cells.height);
    }
    return launch_check(launch(kernels[layout_channels(tasks->source.image.layout) - 1],
                               job.tasks.grid(), THREADS, cuda_queue_of(queue)->launch, job),
                        error);
}

constexpr int FILL_BYTES = 16, FILL_ROWS = THREADS / WARP; /* for a thread; for a block */

struct FillTask {
    image source, destination;
    uint32_t pixel;
};

/* A thread has an aligned chunk, of which the first and last in a row are partial. */
__global__ void __launch_bounds__(THREADS)
    fill_kernel(const __grid_constant__ TaskGroup<FillTask> tasks)
{
    int2 block;
    FillTask task = tasks.find_item(block);
    int y = block.y * FILL_ROWS + threadIdx.y;
    uint8_t *row = image_row(&task.destination, y);
    int at = (block.x * WARP + threadIdx.x) * FILL_BYTES - int(uintptr_t(row) % FILL_BYTES);
    int room = image_row_bytes(&task.destination) - at,
        channels = layout_channels(task.destination.layout);
    if (y >= task.destination.height || room <= 0)
        return;
    Bytes<FILL_BYTES> bytes = {};
    int channel = (at + channels * FILL_BYTES) % channels;
#pragma unroll
    for (int i = 0; i < FILL_BYTES; i++, channel = channel + 1 < channels ? channel + 1 : 0)
        bytes.set(i, task.pixel >> 8 * channel);
    bytes.store_between(row + at, -at, room);
}

bool run_fill(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    TaskGroup<FillTask> job = {batch_of(*tasks)};
    for (const task *task = tasks; task < tasks + count; task++) {
        const image &to = task->destination.image;
        job.add({task->source.image, to, static_cast<const fill_plan *>(task->node->plan)->pixel},
                DIVIDE_UP(image_row_bytes(&to) + FILL_BYTES - 1, WARP * FILL_BYTES),
                DIVIDE_UP(to.height, FILL_ROWS));
    }
    return launch_check(launch((const void *)fill_kernel, job.grid(), dim3(WARP, FILL_ROWS),
                               cuda_queue_of(queue)->launch, job),
                        error);
}

/* A cell is one thread block's at most, so a few large ones leave the device idle. */
double pixelate_cost(const node *node)
{
    rectangle cells = cells_under(static_cast<const pixelate_plan *>(node->plan),
                                  {0, 0, node->input.width, node->input.height});
    double by_one_block = 570;
    return (2.2 + by_one_block / cells.width / cells.height) * PICOSECONDS;
}

double fill_cost(const node *)
{
    return 0.5 * PICOSECONDS;
}

} // namespace

const implementation pixelate_cuda = {pixelate_cost, nullptr,          run_pixelate,
                                      nullptr,       at_any_alignment, nullptr};
const implementation fill_cuda = {fill_cost, nullptr, run_fill, nullptr, at_any_alignment, nullptr};
