/* Turning and mirroring. */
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

/* A block's results are a square, so that the first cache serves most of its reads. */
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

constexpr int MIRROR_ACROSS = 64, MIRROR_DOWN = 4; /* threads in a block */
constexpr int CHUNK = 16, ROWS = 4;                /* a thread's bytes of a row, and its rows */

/* From left to right. A chunk of RGB may begin within a pixel, and so takes six of them. */
template <int CHANNELS>
__global__ void __launch_bounds__(MIRROR_ACROSS *MIRROR_DOWN)
    mirror_kernel(const __grid_constant__ TaskGroup<TurnTask> tasks)
{
    constexpr int SPAN = DIVIDE_UP(CHUNK, CHANNELS), BYTES = ROUND_UP(SPAN * CHANNELS, 4);
    int2 block;
    const TurnTask &task = tasks.find(block);
    int at = (block.x * MIRROR_ACROSS + threadIdx.x) * CHUNK, x = at / CHANNELS;
    int top = (block.y * MIRROR_DOWN + threadIdx.y) * ROWS, height = task.destination.height;
    int room = task.destination.width * CHANNELS - at;
    if (room <= 0)
        return;
    const uint8_t *origin = task.source.origin + blockIdx.y * tasks.batch.source_stride;
    uint8_t *out = task.destination.pixels + blockIdx.y * tasks.batch.destination_stride + at;

    /* At the ends of a row, whole words would reach past it. */
    if (x == 0 || x + SPAN > task.destination.width || top + ROWS > height) {
#pragma unroll 1
        for (int y = top; y < min(top + ROWS, height); y++) {
            const uint8_t *in = origin + y * task.source.y_step;
            Bytes<CHUNK> bytes = {};
#pragma unroll
            for (int i = 0; i < CHUNK; i++)
                if (i < room)
                    bytes.set(i, in[(at + i) % CHANNELS - (at + i) / CHANNELS * CHANNELS]);
            bytes.store_anywhere(out + y * task.destination.stride, room);
        }
        return;
    }

    Bytes<BYTES> rows[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        const uint8_t *in = origin + (top + i) * task.source.y_step - (x + SPAN - 1) * CHANNELS;
        int offset = uintptr_t(in) % 4;
        rows[i] =
            Bytes<BYTES + 4>::template load_in_units<4>(in - offset).template from<BYTES>(offset);
    }
    auto opposite = [](int index) {
        return MAX(SPAN - 1 - index / CHANNELS, 0) * CHANNELS + index % CHANNELS;
    };
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        Bytes<CHUNK + 4> mirrored = {};
#pragma unroll
        for (int b = 0; b < BYTES; b += 4)
            mirrored.words[b / 4] =
                __byte_perm(rows[i].pair(opposite(b), opposite(b + 1)),
                            rows[i].pair(opposite(b + 2), opposite(b + 3)), 0x5410);
        mirrored.from<CHUNK>(at % CHANNELS)
            .store_anywhere(out + (top + i) * task.destination.stride, room);
    }
}

/* From top to bottom, which is a copy with a negative stride. */
bool run_upside_down(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    task copies[MAX_GROUP_TASKS];
    for (int i = 0; i < count; i++) {
        copies[i] = tasks[i];
        image &source = copies[i].source.image;
        source.pixels = image_row(&source, source.height - 1);
        source.stride = -source.stride;
    }
    return copy_cuda.run_group(queue, copies, count, error);
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    orientation turn = tasks->node->input.orientation;
    if (!turn.transposed && !turn.mirror_x)
        return run_upside_down(queue, tasks, count, error);
    void (*const kernels[2][MAX_CHANNELS])(TaskGroup<TurnTask>) = {
        {mirror_kernel<1>, mirror_kernel<2>, mirror_kernel<3>, mirror_kernel<4>},
        {turn_kernel<1>, turn_kernel<2>, turn_kernel<3>, turn_kernel<4>}};
    TaskGroup<TurnTask> group = {batch_of(*tasks)};
    for (int i = 0; i < count; i++) {
        const image &to = tasks[i].destination.image;
        TurnTask task = {turned_source_of(&tasks[i]), to};
        if (turn.transposed)
            group.add(task, DIVIDE_UP(to.width, ACROSS * PIXELS), DIVIDE_UP(to.height, DOWN));
        else
            group.add(task, DIVIDE_UP(image_row_bytes(&to), MIRROR_ACROSS * CHUNK),
                      DIVIDE_UP(to.height, MIRROR_DOWN * ROWS));
    }
    int channels = layout_channels(tasks->source.image.layout);
    dim3 threads = turn.transposed ? dim3(ACROSS, DOWN) : dim3(MIRROR_ACROSS, MIRROR_DOWN);
    return launch_check(launch((const void *)kernels[turn.transposed][channels - 1], group.grid(),
                               threads, cuda_queue_of(queue)->launch, group),
                        error);
}

double cost(const node *)
{
    return 1.5 * PICOSECONDS;
}

} // namespace

const implementation turn_cuda = {cost, nullptr, run_group, nullptr, at_any_alignment, nullptr};
