/* The column pass of a resize. A thread has 16 bytes of a result row, and turns each four source
 * rows into words of four samples. A block's rows follow one another, and share most of what they
 * read. */
#include "kernels/resize/resize.cuh"

namespace
{

constexpr int BYTES = 16, DOWN = 8;

template <bool IS_WHOLE>
DEVICE Bytes<BYTES> resize_down(const ResizeTask &task, int x, int y, int room)
{
    interval samples = task.table.samples[task.first_result + y];
    const weight_quad *quad = quads_of(&task.table, task.first_result + y);
    int last = samples.first + samples.count - 1;
    ResizeSums sums[BYTES];
    for (int top = samples.first / QUAD * QUAD; top <= last; top += QUAD) {
        PackedWeights weights = PackedWeights::load(quad++);
        Bytes<BYTES> rows[QUAD];
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            /* A row outside the samples has no weight, and may not be there. */
            int row = min(max(top + i, samples.first), last) - task.first_sample;
            const uint8_t *from = image_row(&task.source, row) + x;
            rows[i] = IS_WHOLE ? Bytes<BYTES>::load(from)
                               : Bytes<BYTES>::load_anywhere(from, unhoisted(room));
        }
#pragma unroll
        for (int word = 0; word < BYTES / 4; word++) {
            Quad<4> columns = to_planes(Quad<4>{{rows[0].words[word], rows[1].words[word],
                                                 rows[2].words[word], rows[3].words[word]}});
#pragma unroll
            for (int i = 0; i < 4; i++)
                sums[4 * word + i].add(weights, columns.words[i]);
        }
    }
    int levels[BYTES];
#pragma unroll
    for (int i = 0; i < BYTES; i++)
        levels[i] = sums[i].level();
    return pack_saturated(levels);
}

/* CONVERT_UNPREMULTIPLY. The half keeps each quotient clear of the reciprocal's error. */
template <int CHANNELS>
DEVICE Bytes<BYTES> unpremultiplied(const Bytes<BYTES> &bytes)
{
    int levels[BYTES];
#pragma unroll
    for (int i = 0; i < BYTES; i++) {
        int alpha = bytes.at(i | (CHANNELS - 1));
        float factor = rough_reciprocal(2 * (alpha ? alpha : 255));
        levels[i] =
            i % CHANNELS == CHANNELS - 1 ? alpha : int(int(bytes.times(i, 2 * 255, 1)) * factor);
    }
    return pack_saturated(levels);
}

/* PREMULTIPLIED is the channels of pixels to unpremultiply, or 0. */
template <int PREMULTIPLIED>
__global__ void __launch_bounds__(WARP *DOWN, 3)
    columns_kernel(const __grid_constant__ ResizeJob job)
{
    int2 block;
    ResizeTask task = job.find_item(block);
    int x = (block.x * WARP + threadIdx.x) * BYTES, y = block.y * DOWN + threadIdx.y;
    int room = image_row_bytes(&task.destination) - x;
    if (room <= 0 || y >= task.destination.height)
        return;
    Bytes<BYTES> result = room >= BYTES && has_aligned_rows<BYTES>(task.source)
                              ? resize_down<true>(task, x, y, room)
                              : resize_down<false>(task, x, y, room);
    if constexpr (PREMULTIPLIED > 0)
        result = unpremultiplied<PREMULTIPLIED>(result);
    image destination = job.find_item(block, unhoisted(blockIdx.y)).destination;
    result.store_anywhere(image_row(&destination, y) + x, room);
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    ResizeTask items[MAX_GROUP_TASKS];
    if (!describe_resize_tasks(queue, tasks, count, false, items, error))
        return false;
    if (items->source.wide)
        return run_wide_resize(queue, items, count, batch_of(*tasks), false, error);
    ResizeJob job = {batch_of(*tasks)};
    for (int i = 0; i < count; i++)
        job.add(items[i], DIVIDE_UP(image_row_bytes(&items[i].destination), WARP * BYTES),
                DIVIDE_UP(items[i].destination.height, DOWN));
    auto kernel = !tasks->has_absorbed                         ? columns_kernel<0>
                  : layout_channels(items->source.layout) == 2 ? columns_kernel<2>
                                                               : columns_kernel<4>;
    return launch_check(launch((const void *)kernel, job.grid(), dim3(WARP, DOWN),
                               cuda_queue_of(queue)->launch, job),
                        error);
}

double cost(const node *node)
{
    double per_tap = 0.12;
    return per_tap * resize_taps(node) * PICOSECONDS;
}

bool absorbs(const node *neighbour, bool is_before)
{
    return !is_before && is_conversion(neighbour, CONVERT_UNPREMULTIPLY);
}

} // namespace

const implementation resize_columns_cuda = {cost,    nullptr,          run_group,
                                            nullptr, at_any_alignment, absorbs};
