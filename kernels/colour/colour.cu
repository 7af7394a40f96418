/* Changes to each pixel by itself: its channels, and linear light. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "ops/colour/colour.h"
#include "ops/colour/light.h"
C_LINKAGE_END

namespace
{

constexpr int ACROSS = 64, DOWN = 4, PIXELS = 4; /* threads in a block, and pixels for each */

struct ImagePair {
    image source, destination;
};

struct ColourJob {
    uint32_t background;
    TaskGroup<ImagePair> tasks;
};

template <conversion CONVERSION, int FROM, int TO>
__global__ void __launch_bounds__(ACROSS *DOWN) colour_kernel(const __grid_constant__ ColourJob job)
{
    int2 block;
    ImagePair task = job.tasks.find_item(block);
    int x = (block.x * ACROSS + threadIdx.x) * PIXELS, y = block.y * DOWN + threadIdx.y;
    int room = task.source.width - x;
    if (room <= 0 || y >= task.source.height)
        return;
    auto from =
        Bytes<PIXELS * FROM>::load_anywhere(image_row(&task.source, y) + x * FROM, room * FROM);
    Bytes<PIXELS *TO> to = {};
#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
        uint32_t pixel = 0;
#pragma unroll
        for (int c = 0; c < FROM; c++)
            pixel |= from.at(i * FROM + c) << 8 * c;
        pixel = convert_pixel({CONVERSION, job.background}, FROM, TO, pixel);
#pragma unroll
        for (int c = 0, at = i * TO; c < TO; c++, at++)
            to.words[at / 4] |= pixel_channel(pixel, c) << at % 4 * 8;
    }
    to.store_anywhere(image_row(&task.destination, y) + x * TO, room * TO);
}

struct LightJob {
    light_plan plan;
    const struct srgb_tables *tables;
    TaskGroup<ImagePair> tasks;
};

__global__ void __launch_bounds__(ACROSS *DOWN) light_kernel(const __grid_constant__ LightJob job)
{
    int2 block;
    ImagePair task = job.tasks.find_item(block);
    int y = block.y * DOWN + threadIdx.y, samples = task.source.width * job.plan.channels;
    int end = min((block.x + 1) * ACROSS * PIXELS * job.plan.channels, samples);
    for (int i = block.x * ACROSS * PIXELS * job.plan.channels + threadIdx.x;
         i < end && y < task.source.height; i += ACROSS)
        convert_light(&job.plan, job.tables, image_row(&task.destination, y),
                      image_row(&task.source, y), i);
}

template <typename Job>
bool launch_over_pixels(const void *kernel, Job &job, queue *queue, const task *tasks, int count,
                        gpufilter_error *error)
{
    job.tasks.batch = batch_of(*tasks);
    for (int i = 0; i < count; i++) {
        const image &source = tasks[i].source.image;
        job.tasks.add({source, tasks[i].destination.image},
                      DIVIDE_UP(source.width, ACROSS * PIXELS), DIVIDE_UP(source.height, DOWN));
    }
    return launch_check(
        launch(kernel, job.tasks.grid(), dim3(ACROSS, DOWN), cuda_queue_of(queue)->launch, job),
        error);
}

bool run_colour(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const void *kernel = nullptr;
#define CHOOSE(conversion, from, to)                                                               \
    if (node_converts(tasks->node, conversion, from, to))                                          \
        kernel = (const void *)colour_kernel<conversion, from, to>;
    FOR_EACH_CONVERSION(CHOOSE)
#undef CHOOSE
    ColourJob job = {static_cast<const colour_plan *>(tasks->node->plan)->background, {}};
    return launch_over_pixels(kernel, job, queue, tasks, count, error);
}

bool run_light(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    LightJob job = {*static_cast<const light_plan *>(tasks->node->plan), nullptr, {}};
    return load_srgb_tables(queue, &job.tables, error) &&
           launch_over_pixels((const void *)light_kernel, job, queue, tasks, count, error);
}

/* The traffic of a few bytes. */
double cost(const node *)
{
    return 1.5 * PICOSECONDS;
}

} // namespace

const implementation colour_cuda = {cost, nullptr, run_colour, nullptr, at_any_alignment};
const implementation light_cuda = {cost, nullptr, run_light, nullptr, at_any_alignment};
