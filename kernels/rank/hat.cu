/* Top-hat and black-hat: the two passes of `extreme`, and then the difference, in place. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "ops/rank/hat.h"
C_LINKAGE_END

namespace
{

constexpr int ACROSS = 64, DOWN = 4, CHUNK = 16; /* threads in a block, and bytes for each */

struct HatTask {
    image source, destination;
};

struct HatJob {
    bool is_black;
    TaskGroup<HatTask> tasks;
};

__global__ void __launch_bounds__(ACROSS *DOWN) subtract_kernel(const __grid_constant__ HatJob job)
{
    int2 block;
    HatTask task = job.tasks.find_item(block);
    int x = (block.x * ACROSS + threadIdx.x) * CHUNK, y = block.y * DOWN + threadIdx.y;
    int room = image_row_bytes(&task.destination) - x;
    if (room <= 0 || y >= task.destination.height)
        return;
    uint8_t *out = image_row(&task.destination, y) + x;
    auto own = Bytes<CHUNK>::load(image_row(&task.source, y) + x, room);
    auto result = Bytes<CHUNK>::load(out, room);
#pragma unroll
    for (int i = 0; i < result.WORDS; i++)
        result.words[i] = job.is_black ? __vsubus4(result.words[i], own.words[i])
                                       : __vsubus4(own.words[i], result.words[i]);
    with_alpha_of(layout_channels(task.source.layout), result, own).store(out, room);
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    if (!hat_run_passes(&extreme_cuda, queue, tasks, count, error))
        return false;
    HatJob job = {rank_plan_of(tasks->node)->is_maximum, {batch_of(*tasks)}};
    for (int i = 0; i < count; i++) {
        const image &to = tasks[i].destination.image;
        job.tasks.add(
            {image_rows(&tasks[i].source.image, task_first_row(&tasks[i]), to.height), to},
            DIVIDE_UP(image_row_bytes(&to), ACROSS * CHUNK), DIVIDE_UP(to.height, DOWN));
    }
    return launch_check(launch((const void *)subtract_kernel, job.tasks.grid(), dim3(ACROSS, DOWN),
                               cuda_queue_of(queue)->launch, job),
                        error);
}

double cost(const node *node)
{
    return 2 * extreme_cuda.cost(node) + 1 * PICOSECONDS;
}

} // namespace

const implementation hat_cuda = {cost, nullptr, run_group, nullptr, nullptr, nullptr};
