/* Padding a picture, and laying another over it. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "ops/geometry/pad.h"
#include "ops/overlay/overlay.h"
C_LINKAGE_END

namespace
{

constexpr int ACROSS = 64, DOWN = 4; /* threads in a block */
constexpr int CHUNK = 16, ROWS = 4;  /* a padding thread's bytes of a row, and its rows */

struct PadTask {
    image source, destination;
    int left, top; /* of the source in the destination, in bytes and in rows */
    uint32_t pixel;
};

__global__ void __launch_bounds__(ACROSS *DOWN)
    pad_kernel(const __grid_constant__ TaskGroup<PadTask> tasks)
{
    int2 block;
    PadTask task = tasks.find_item(block);
    int x = (block.x * ACROSS + threadIdx.x) * CHUNK, top = (block.y * DOWN + threadIdx.y) * ROWS;
    int room = image_row_bytes(&task.destination) - x,
        end = min(top + ROWS, task.destination.height);
    int from = x - task.left, length = image_row_bytes(&task.source), first = top - task.top;
    if (room <= 0)
        return;

    /* Well inside the picture, all the loads are under way before the first is needed. */
    if (from >= 0 && from + CHUNK + 4 <= length && first >= 0 &&
        first + ROWS <= task.source.height && end == top + ROWS) {
        Bytes<CHUNK> rows[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const uint8_t *in = image_row(&task.source, first + i) + from;
            int offset = uintptr_t(in) % 4;
            rows[i] = Bytes<CHUNK + 4>::load_in_units<4>(in - offset).from<CHUNK>(offset);
        }
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            rows[i].store_anywhere(image_row(&task.destination, top + i) + x, room);
        return;
    }

    Bytes<CHUNK> margin = {};
    int channels = layout_channels(task.destination.layout), channel = x % channels;
#pragma unroll
    for (int i = 0; i < CHUNK; i++, channel = channel + 1 < channels ? channel + 1 : 0)
        margin.set(i, task.pixel >> 8 * channel);
#pragma unroll 1
    for (int y = top; y < end; y++) {
        Bytes<CHUNK> bytes = margin;
        if (y >= task.top && y - task.top < task.source.height && from > -CHUNK && from < length) {
            const uint8_t *in = image_row(&task.source, y - task.top);
#pragma unroll
            for (int i = 0; i < CHUNK; i++)
                if (from + i >= 0 && from + i < length)
                    bytes.set(i, in[from + i]);
        }
        bytes.store_anywhere(image_row(&task.destination, y) + x, room);
    }
}

bool run_pad(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    TaskGroup<PadTask> group = {batch_of(*tasks)};
    for (const task *task = tasks; task < tasks + count; task++) {
        const image &to = task->destination.image;
        rectangle place = padded_source_of(task);
        group.add({task->source.image, to, place.x * image_pixel_bytes(&to), place.y,
                   static_cast<const pad_plan *>(task->node->plan)->pixel},
                  DIVIDE_UP(image_row_bytes(&to), ACROSS * CHUNK),
                  DIVIDE_UP(to.height, DOWN * ROWS));
    }
    return launch_check(launch((const void *)pad_kernel, group.grid(), dim3(ACROSS, DOWN),
                               cuda_queue_of(queue)->launch, group),
                        error);
}

/* The parts of the overlay and of the result that meet. */
struct OverlayTask {
    image source, destination;
};

template <gpufilter_layout LAYOUT>
__global__ void __launch_bounds__(ACROSS *DOWN)
    overlay_kernel(const __grid_constant__ TaskGroup<OverlayTask> tasks)
{
    int2 block;
    OverlayTask task = tasks.find_item(block);
    int x = block.x * ACROSS + threadIdx.x, y = block.y * DOWN + threadIdx.y;
    if (x < task.source.width && y < task.source.height)
        lay_pixel(image_row(&task.destination, y) + x * layout_channels(LAYOUT), LAYOUT,
                  reinterpret_cast<const uint32_t *>(image_row(&task.source, y))[x]);
}

/* The overlay is one of the queue's tables, and so stays on the device between pictures. */
bool run_overlay(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const void *const kernels[] = {(const void *)overlay_kernel<GPUFILTER_GRAY>,
                                   (const void *)overlay_kernel<GPUFILTER_GRAY_ALPHA>,
                                   (const void *)overlay_kernel<GPUFILTER_RGB>,
                                   (const void *)overlay_kernel<GPUFILTER_RGBA>,
                                   (const void *)overlay_kernel<GPUFILTER_CMYK>};
    const overlay_picture &picture = *overlay_plan_of(tasks->node)->picture;
    host_table table = {picture.key, picture.pixels.pixels, image_bytes(picture.pixels)};
    const void *address;
    if (!cuda_load_tables(cuda_queue_of(queue), &table, 1, &address, error) ||
        !copy_cuda.run_group(queue, tasks, count, error))
        return false;
    image above = picture.pixels;
    above.pixels = static_cast<uint8_t *>(const_cast<void *>(address));

    TaskGroup<OverlayTask> group = {batch_of(*tasks)};
    group.batch.source_stride = 0;
    for (const task *task = tasks; task < tasks + count; task++) {
        rectangle whole = overlay_plan_of(task->node)->area;
        rectangle area = rectangle_intersection(whole, view_area(&task->destination));
        if (area.width > 0)
            group.add(
                {image_crop(&above, {area.x - whole.x, area.y - whole.y, area.width, area.height}),
                 view_part(&task->destination, area).image},
                DIVIDE_UP(area.width, ACROSS), DIVIDE_UP(area.height, DOWN));
    }
    return group.count == 0 ||
           launch_check(launch(kernels[tasks->source.image.layout], group.grid(),
                               dim3(ACROSS, DOWN), cuda_queue_of(queue)->launch, group),
                        error);
}

double cost(const node *)
{
    return 1 * PICOSECONDS;
}

} // namespace

const implementation pad_cuda = {cost, nullptr, run_pad, nullptr, at_any_alignment, nullptr};
const implementation overlay_cuda = {cost,    nullptr,          run_overlay,
                                     nullptr, at_any_alignment, nullptr};
