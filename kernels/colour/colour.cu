/* Changes to each pixel by itself: its channels, linear light, and a profile's colours. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "ops/colour/colour.h"
#include "ops/colour/light.h"
#include "ops/colour/profile.h"
C_LINKAGE_END

#include <cstring>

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

/* Puts those of PIXELS pixels from (x, y) on that the picture has through `change`. */
template <int FROM, int TO, typename Change>
DEVICE void change_pixels(const ImagePair &task, int x, int y, Change change)
{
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
        pixel = change(pixel);
#pragma unroll
        for (int c = 0, at = i * TO; c < TO; c++, at++)
            to.words[at / 4] |= pixel_channel(pixel, c) << at % 4 * 8;
    }
    to.store_anywhere(image_row(&task.destination, y) + x * TO, room * TO);
}

template <conversion CONVERSION, int FROM, int TO>
__global__ void __launch_bounds__(ACROSS *DOWN) colour_kernel(const __grid_constant__ ColourJob job)
{
    int2 block;
    ImagePair task = job.tasks.find_item(block);
    change_pixels<FROM, TO>(task, (block.x * ACROSS + threadIdx.x) * PIXELS,
                            block.y * DOWN + threadIdx.y, [&](uint32_t pixel) {
                                return convert_pixel({CONVERSION, job.background}, FROM, TO, pixel);
                            });
}

/* Enough for a block to repay its copy of a shaper. */
constexpr int PROFILE_ROWS = 64;

struct ProfileJob {
    const void *tables;
    int32_t matrix[3][4]; /* a shaper's, which as parameters needs no loads */
    TaskGroup<ImagePair> tasks;
};

template <int FROM, int TO, typename Change>
DEVICE void change_rows(const ProfileJob &job, Change change)
{
    int2 block;
    ImagePair task = job.tasks.find_item(block);
    int x = (block.x * ACROSS + threadIdx.x) * PIXELS;
#pragma unroll 2
    for (int y = threadIdx.y; y < PROFILE_ROWS; y += DOWN)
        change_pixels<FROM, TO>(task, x, block.y * PROFILE_ROWS + y, change);
}

/* A shaper's look-ups are scattered, so they go to shared memory. Other tables are too large. */
template <profile_form FORM, gpufilter_layout LAYOUT>
__global__ void __launch_bounds__(ACROSS *DOWN)
    profile_kernel(const __grid_constant__ ProfileJob job)
{
    constexpr int FROM = LAYOUT == GPUFILTER_RGB ? 3 : 4, TO = LAYOUT == GPUFILTER_RGBA ? 4 : 3;
    if constexpr (FORM != PROFILE_SHAPER) {
        change_rows<FROM, TO>(
            job, [&](uint32_t pixel) { return profile_pixel(job.tables, FORM, pixel); });
    } else {
        __shared__ shaper copy;
        for (unsigned i = threadIdx.y * ACROSS + threadIdx.x; i < sizeof copy / sizeof(int32_t);
             i += ACROSS * DOWN)
            reinterpret_cast<int32_t *>(&copy)[i] = static_cast<const int32_t *>(job.tables)[i];
        __syncthreads();
        change_rows<FROM, TO>(job, [&](uint32_t pixel) {
            return shape_pixel(copy.curves, job.matrix, copy.levels, pixel);
        });
    }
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
                        gpufilter_error *error, int block_rows = DOWN)
{
    job.tasks.batch = batch_of(*tasks);
    for (int i = 0; i < count; i++) {
        const image &source = tasks[i].source.image;
        job.tasks.add({source, tasks[i].destination.image},
                      DIVIDE_UP(source.width, ACROSS * PIXELS),
                      DIVIDE_UP(source.height, block_rows));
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

/* The tables are the queue's, and so stay on the device between pictures. */
bool run_profile(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const profile_tables &tables = *profile_tables_of(tasks->node);
    const void *kernel = nullptr;
#define CHOOSE(FORM, LAYOUT)                                                                       \
    if (tables.form == (FORM) && tasks->node->input.layout == (LAYOUT))                            \
        kernel = (const void *)profile_kernel<FORM, LAYOUT>;
    FOR_EACH_PROFILE_CASE(CHOOSE)
#undef CHOOSE
    ProfileJob job = {};
    if (tables.form == PROFILE_SHAPER)
        memcpy(job.matrix, static_cast<const shaper *>(tables.data)->matrix, sizeof job.matrix);
    host_table table = {tables.key, tables.data, profile_form_bytes(tables.form)};
    return cuda_load_tables(cuda_queue_of(queue), &table, 1, &job.tables, error) &&
           launch_over_pixels(kernel, job, queue, tasks, count, error, PROFILE_ROWS);
}

/* The traffic of a few bytes. */
double cost(const node *)
{
    return 1.5 * PICOSECONDS;
}

} // namespace

const implementation colour_cuda = {cost, nullptr, run_colour, nullptr, at_any_alignment, nullptr};
const implementation light_cuda = {cost, nullptr, run_light, nullptr, at_any_alignment, nullptr};
const implementation profile_cuda = {cost,    nullptr,          run_profile,
                                     nullptr, at_any_alignment, nullptr};
