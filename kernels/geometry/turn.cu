/* Turning upright. A block's results are a square, so that in any orientation the
 * first cache serves most of its reads. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "ops/geometry/turn.h"
C_LINKAGE_END

namespace
{

constexpr int ACROSS = 8, DOWN = 32, PIXELS = 4; /* threads in a block, and pixels for each */

struct TurnTask {
    turned_source source;
    image destination;
};

template <int CHANNELS>
__global__ void __launch_bounds__(ACROSS *DOWN)
    turn_kernel(const __grid_constant__ TaskGroup<TurnTask> tasks)
{
    int2 block;
    const TurnTask &task = tasks.find(block);
    int x = (block.x * ACROSS + threadIdx.x) * PIXELS, y = block.y * DOWN + threadIdx.y;
    int room = (task.destination.width - x) * CHANNELS;
    if (room <= 0 || y >= task.destination.height)
        return;
    const uint8_t *from = task.source.origin + blockIdx.y * tasks.batch.source_stride +
                          x * task.source.x_step + y * task.source.y_step;
    Bytes<PIXELS *CHANNELS> result = {};
#pragma unroll
    for (int i = 0; i < PIXELS * CHANNELS; i++)
        if (i < room)
            result.words[i / 4] |= uint32_t(from[i / CHANNELS * task.source.x_step + i % CHANNELS])
                                   << i % 4 * 8;
    uint8_t *to = image_row(&task.destination, y) + blockIdx.y * tasks.batch.destination_stride;
    result.store_anywhere(to + x * CHANNELS, room);
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const void *const kernels[] = {(const void *)turn_kernel<1>, (const void *)turn_kernel<2>,
                                   (const void *)turn_kernel<3>, (const void *)turn_kernel<4>};
    TaskGroup<TurnTask> group = {batch_of(*tasks)};
    for (int i = 0; i < count; i++) {
        const image &destination = tasks[i].destination.image;
        group.add({turned_source_of(&tasks[i]), destination},
                  DIVIDE_UP(destination.width, ACROSS * PIXELS),
                  DIVIDE_UP(destination.height, DOWN));
    }
    return launch_check(launch(kernels[layout_channels(tasks->source.image.layout) - 1],
                               group.grid(), dim3(ACROSS, DOWN), cuda_queue_of(queue)->launch,
                               group),
                        error);
}

double cost(const node *)
{
    return 1.5 * PICOSECONDS;
}

} // namespace

const implementation turn_cuda = {cost, nullptr, run_group, nullptr, at_any_alignment};
