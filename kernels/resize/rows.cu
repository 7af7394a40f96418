/* The row pass of a resize. A block takes a stretch of 32 rows into shared memory, as planes. Each
 * lane then has a row and each warp a result, so a warp's weights are one broadcast and its samples
 * lie in different banks, whatever the scale. */
#include "kernels/resize/resize.cuh"

namespace
{

constexpr int WARPS = 8, THREADS = WARPS * WARP;

/* Five blocks of these sizes fit a multiprocessor. A row's words are odd in number. */
constexpr int STRETCH_WORDS = 192, RESULT_BYTES = 288, WEIGHT_QUADS = 640;

/* There is room for a weight for each of them in each warp. */
__host__ __device__ constexpr int stretch_quads(int channels)
{
    return MIN(STRETCH_WORDS / channels, WEIGHT_QUADS / WARPS);
}

struct RowsShared {
    PackedWeights weights[WEIGHT_QUADS];
    uint32_t planes[WARP][STRETCH_WORDS + 1];
    uint32_t results[WARP][RESULT_BYTES / 4 + 1];
    ushort2 quads[RESULT_BYTES]; /* of each result within the stretch: its first, and how many */
};

/* to_planes() after CONVERT_PREMULTIPLY. divide_by_255() is byte 2 of (product + 128) * 257. */
template <int CHANNELS>
DEVICE Quad<CHANNELS> premultiplied_planes(const Quad<CHANNELS> &pixels)
{
    Quad<CHANNELS> planes = to_planes(pixels);
#pragma unroll
    for (int c = 0; c < CHANNELS - 1; c++) {
        uint32_t scaled[4];
#pragma unroll
        for (int i = 0, at = c; i < 4; i++, at += CHANNELS)
            scaled[i] = pixels.times(at, pixels.times(at | (CHANNELS - 1), 257), 128 * 257);
        planes.words[c] = split_middles(scaled).y;
    }
    return planes;
}

/* `first` and `count` are quads of the source's rows. */
template <int CHANNELS, bool PREMULTIPLIES, bool ARE_WHOLE>
DEVICE void load_planes(RowsShared &shared, const image &source, int top, int first, int count)
{
    constexpr int STRETCH = stretch_quads(CHANNELS), TURNS = DIVIDE_UP(STRETCH, WARP);
    constexpr int ROWS = WARP / WARPS;
    constexpr int AT_ONCE = ARE_WHOLE ? ROWS : 1; /* other loads take more registers */
    int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
#pragma unroll 1
    for (int row = warp * ROWS; row < (warp + 1) * ROWS; row += AT_ONCE) {
        Quad<CHANNELS> quads[AT_ONCE][TURNS];
#pragma unroll
        for (int i = 0; i < AT_ONCE * TURNS; i++) {
            int x = (first + min(i % TURNS * WARP + lane, count - 1)) * QUAD;
            const uint8_t *from =
                image_row(&source, min(top + row + i / TURNS, source.height - 1)) + x * CHANNELS;
            quads[i / TURNS][i % TURNS] =
                ARE_WHOLE ? Quad<CHANNELS>::load(from)
                          : Quad<CHANNELS>::load_anywhere(from, (source.width - x) * CHANNELS);
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE * TURNS; i++) {
            int quad = i % TURNS * WARP + lane;
            const Quad<CHANNELS> &pixels = quads[i / TURNS][i % TURNS];
            Quad<CHANNELS> planes =
                PREMULTIPLIES ? premultiplied_planes<CHANNELS>(pixels) : to_planes(pixels);
#pragma unroll
            for (int c = 0; c < CHANNELS; c++)
                if (quad < STRETCH)
                    shared.planes[row + i / TURNS][c * STRETCH + quad] = planes.words[c];
        }
    }
}

/* What each of `count` results has within the quads from `first` up to `end`, `pitch` apart. */
DEVICE void load_weights(RowsShared &shared, const resize_table &table, int first_result, int count,
                         int first, int end, int pitch)
{
    for (unsigned i = threadIdx.x; i < count * pitch; i += THREADS) {
        int result = i / pitch, index = i % pitch;
        interval samples = table.samples[first_result + result];
        int own_first = samples.first / QUAD, start = max(own_first, first);
        int quads = min(DIVIDE_UP(samples.first + samples.count, QUAD), end) - start;
        if (index < quads)
            shared.weights[i] = PackedWeights::load(quads_of(&table, first_result + result) +
                                                    start - own_first + index);
        if (index == 0)
            shared.quads[result] = make_ushort2(min(start, end) - first, max(quads, 0));
    }
}

DEVICE void store_results(const RowsShared &shared, const image &destination, int top, int offset,
                          int bytes)
{
    for (int row = threadIdx.x / WARP; row < min(WARP, destination.height - top); row += WARPS)
        for (int at = threadIdx.x % WARP * 4; at < bytes; at += WARP * 4)
            Bytes<4>{shared.results[row][at / 4]}.store_anywhere(
                image_row(&destination, top + row) + offset + at, bytes - at);
}

/* Only a block with no more results than warps may need more than one stretch. */
template <int CHANNELS, bool PREMULTIPLIES>
__global__ void __launch_bounds__(THREADS) rows_kernel(const __grid_constant__ ResizeJob job)
{
    constexpr int STRETCH = stretch_quads(CHANNELS);
    __shared__ RowsShared shared;
    int2 block;
    ResizeTask task = job.find_item(block);
    int left = block.x * task.results_per_block, top = block.y * WARP, lane = threadIdx.x % WARP;
    int count = min(task.results_per_block, task.destination.width - left);
    interval samples = samples_under(&task.table, task.first_result + left, count);
    int last_end = DIVIDE_UP(samples.first + samples.count, QUAD),
        pitch = min(task.table.quads_each, STRETCH);

    ResizeSums sums[CHANNELS];
    for (int first = samples.first / QUAD; first < last_end; first += STRETCH) {
        int end = min(first + STRETCH, last_end), source_first = task.first_sample / QUAD;
        if ((end - source_first) * QUAD <= task.source.width &&
            has_aligned_rows<alignof(Quad<CHANNELS>)>(task.source))
            load_planes<CHANNELS, PREMULTIPLIES, true>(shared, task.source, top,
                                                       first - source_first, end - first);
        else
            load_planes<CHANNELS, PREMULTIPLIES, false>(shared, task.source, top,
                                                        first - source_first, end - first);
        load_weights(shared, task.table, task.first_result + left, count, first, end, pitch);
        __syncthreads();
        for (int result = threadIdx.x / WARP; result < count; result += WARPS) {
            ushort2 quads = shared.quads[result];
            const uint32_t *planes = &shared.planes[lane][quads.x];
            const PackedWeights *weights = &shared.weights[result * pitch];
#pragma unroll 2
            for (int i = 0; i < quads.y; i++) {
                PackedWeights quad = weights[i];
#pragma unroll
                for (int c = 0; c < CHANNELS; c++)
                    sums[c].add(quad, planes[c * STRETCH + i]);
            }
            if (end < last_end)
                continue;
#pragma unroll
            for (int c = 0; c < CHANNELS; c++) {
                reinterpret_cast<uint8_t *>(shared.results[lane])[result * CHANNELS + c] =
                    clamp_to(sums[c].level(), 255);
                sums[c] = {};
            }
        }
        __syncthreads();
    }
    store_results(shared, job.find_item(block, unhoisted(blockIdx.y)).destination, top,
                  left * CHANNELS, count * CHANNELS);
}

/* The most whose samples and weights fit, as a multiple of the warps. */
int results_per_block(const node &node)
{
    int channels = layout_channels(node.input.layout),
        quads_each = resize_table_of(&node)->quads_each;
    /* One quad is for the rounding of where each result's samples begin. */
    int64_t spare_quads = stretch_quads(channels) - quads_each - 1;
    int64_t within_stretch = 1 + spare_quads * QUAD * node.output.width / node.input.width;
    int most = MIN(within_stretch, MIN(RESULT_BYTES / channels, WEIGHT_QUADS / quads_each));
    return MAX(most / WARPS, 1) * WARPS;
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    auto kernel = for_channels(layout_channels(tasks->source.image.layout), [&](auto channels) {
        return tasks->has_absorbed ? rows_kernel<channels, channels % 2 == 0>
                                   : rows_kernel<channels, false>;
    });
    ResizeTask items[MAX_GROUP_TASKS];
    if (!describe_resize_tasks(queue, tasks, count, true, items, error))
        return false;
    if (items->source.wide)
        return run_wide_resize(queue, items, count, batch_of(*tasks), true, error);
    ResizeJob job = {batch_of(*tasks)};
    for (int i = 0; i < count; i++) {
        int results = items[i].results_per_block = results_per_block(*tasks[i].node);
        job.add(items[i], DIVIDE_UP(items[i].destination.width, results),
                DIVIDE_UP(items[i].destination.height, WARP));
    }
    return launch_check(
        launch((const void *)kernel, job.grid(), THREADS, cuda_queue_of(queue)->launch, job),
        error);
}

double cost(const node *node)
{
    double per_tap = 0.15;
    return per_tap * resize_taps(node) * PICOSECONDS;
}

bool absorbs(const node *neighbour, bool is_before)
{
    return is_before && is_conversion(neighbour, CONVERT_PREMULTIPLY);
}

} // namespace

const implementation resize_rows_cuda = {cost,    nullptr,          run_group,
                                         nullptr, at_any_alignment, absorbs};
