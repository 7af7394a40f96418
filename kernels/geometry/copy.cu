/* Copying between views with any strides. */
#include "kernels/device.cuh"

namespace
{

constexpr int WARPS = 8, ROWS = 4; /* a warp has so many rows */
constexpr int CHUNK = 16;          /* bytes for a thread, unless it has a scattered pixel */

struct Samples {
    uint8_t *pixels;
    ptrdiff_t stride, pixel_stride, channel_stride;
};

struct CopyTask {
    Samples source, destination;
    int width, height, pixel_bytes;
    bool is_scattered;
    const sample_table *table; /* the destination's, on the device */
};

DEVICE void copy_chunk(const CopyTask &task, const uint8_t *from, uint8_t *to, int index)
{
    int at = index * CHUNK - uintptr_t(to) % CHUNK, room = task.width * task.pixel_bytes - at;
    Bytes<CHUNK> bytes = {};
    if (at >= 0)
        bytes = Bytes<CHUNK>::load_anywhere(from + at, room);
#pragma unroll
    for (int i = 1; at < 0 && i < CHUNK; i++)
        if (at + i >= 0 && i < room)
            bytes.set(i, from[at + i]);
    bytes.store_between(to + at, -at, room);
}

DEVICE void copy_pixel(const CopyTask &task, const uint8_t *from, uint8_t *to, int x)
{
    uint8_t samples[MAX_CHANNELS];
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS && c < task.pixel_bytes; c++)
        samples[c] = __ldg(from + x * task.source.pixel_stride + c * task.source.channel_stride);
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS && c < task.pixel_bytes; c++) {
        uint8_t *place =
            to + x * task.destination.pixel_stride + c * task.destination.channel_stride;
        if (!task.table)
            *place = samples[c];
        else if (__ldg(&task.table->size) == 2)
            *reinterpret_cast<uint16_t *>(place) = __ldg(&task.table->samples[c][samples[c]]);
        else
            *reinterpret_cast<uint32_t *>(place) = __ldg(&task.table->samples[c][samples[c]]);
    }
}

__global__ void __launch_bounds__(WARP *WARPS)
    copy_kernel(const __grid_constant__ TaskGroup<CopyTask> tasks)
{
    int2 block;
    CopyTask task = tasks.find_item(block);
    int index = block.x * WARP + threadIdx.x, top = (block.y * WARPS + threadIdx.y) * ROWS;
    for (int y = top; y < min(top + ROWS, task.height); y++) {
        const uint8_t *from = task.source.pixels + y * task.source.stride;
        uint8_t *to = task.destination.pixels + y * task.destination.stride;
        if (!task.is_scattered)
            copy_chunk(task, from, to, index);
        else if (index < task.width)
            copy_pixel(task, from, to, index);
    }
}

Samples samples_of(const view &view)
{
    return {view.image.pixels, view.image.stride, view_pixel_stride(&view),
            view_channel_stride(&view)};
}

/* Gives an address for each task that has one, in their order. */
bool load_sample_tables(queue *queue, const task *tasks, int count, const void **addresses,
                        gpufilter_error *error)
{
    host_table tables[MAX_GROUP_TASKS];
    int found = 0;
    for (int i = 0; i < count; i++)
        if (const sample_table *table = tasks[i].destination.arrangement.table)
            tables[found++] = {table->key, table, sizeof *table};
    return found == 0 || cuda_load_tables(cuda_queue_of(queue), tables, found, addresses, error);
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const void *tables[MAX_GROUP_TASKS], **next_table = tables;
    if (!load_sample_tables(queue, tasks, count, tables, error))
        return false;
    TaskGroup<CopyTask> group = {batch_of(*tasks)};
    for (int i = 0; i < count; i++) {
        const view &from = tasks[i].source, &to = tasks[i].destination;
        bool is_scattered = from.arrangement.is_scattered || to.arrangement.is_scattered;
        int chunks = DIVIDE_UP(image_row_bytes(&to.image), CHUNK) + !view_is_aligned(&to);
        group.add(
            {samples_of(from), samples_of(to), to.image.width, to.image.height,
             image_pixel_bytes(&to.image), is_scattered,
             static_cast<const sample_table *>(to.arrangement.table ? *next_table++ : nullptr)},
            DIVIDE_UP(is_scattered ? to.image.width : chunks, WARP),
            DIVIDE_UP(to.image.height, WARPS * ROWS));
    }
    return launch_check(launch((const void *)copy_kernel, group.grid(), dim3(WARP, WARPS),
                               cuda_queue_of(queue)->launch, group),
                        error);
}

double cost(const node *)
{
    return 1 * PICOSECONDS;
}

} // namespace

const implementation copy_cuda = {cost, nullptr, run_group, nullptr, at_any_alignment, nullptr};
