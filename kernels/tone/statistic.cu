/* Statistics, in three launches that never come back to the host: count each tile of each picture,
 * make a table of each histogram, and apply those. */
#include "kernels/tone/table.cuh"

#include <string.h>

namespace
{

struct Rows {
    uint8_t *pixels;
    ptrdiff_t stride;
};

struct StatisticTask {
    Rows source; /* the whole picture */
    image destination;
    int left, top; /* of that, in the picture */
    statistic_rule rule;
    int index;
    int part_rows; /* of a tile, that one block counts */
};

struct StatisticJob {
    statistic_kind kind;
    int tiles, histograms;
    uint8_t after[LEVELS];
    unsigned long long *counts; /* by picture, tile, histogram and level */
    uint8_t *results;           /* each picture's tables, or its cells */
    TaskGroup<StatisticTask> tasks;

    __host__ __device__ size_t count_words() const
    {
        return size_t(tiles) * tiles * histograms * LEVELS;
    }

    __host__ __device__ size_t result_bytes() const
    {
        return kind == STATISTIC_CLAHE ? sizeof(uint32_t) * cell_words(tiles) : histograms * LEVELS;
    }

    /* A launch has either several tasks or a batch. */
    DEVICE unsigned long long *counts_of(const StatisticTask &task) const
    {
        return counts + (task.index + blockIdx.y) * count_words();
    }

    DEVICE uint8_t *results_of(const StatisticTask &task) const
    {
        return results + (task.index + blockIdx.y) * result_bytes();
    }
};

/* A word that begins with the pixel. Bytes above its channels mean nothing. */
template <int CHANNELS, int BYTES>
DEVICE uint32_t pixel_at(const Bytes<BYTES> &bytes, int index)
{
    int at = index * CHANNELS;
    return __funnelshift_r(bytes.words[at / 4], bytes.words[MIN(at / 4 + 1, BYTES / 4 - 1)],
                           at % 4 * 8);
}

/* As tone_of(). */
template <int CHANNELS, int BYTES>
DEVICE uint32_t tone_at(const Bytes<BYTES> &bytes, int index)
{
    if (CHANNELS < 3)
        return bytes.at(index * CHANNELS);
    uint32_t pixel = pixel_at<CHANNELS>(bytes, index);
    uint32_t red_green =
        __dp2a_lo(uint32_t(TONE_GREEN) << 16 | TONE_RED, pixel, uint32_t(TONE_HALF));
    return __dp2a_hi(uint32_t(TONE_BLUE), pixel, red_green) >> 16;
}

constexpr int COUNT_THREADS = 512, COUNT_PIXELS = 16, PART_PIXELS = 1 << 16;

/* Each lane counts in a bank of its own, so no two of a warp ever meet, even on a flat picture. For
 * EACH_COLOUR, four lanes share four banks, one a channel, and begin on different channels. */
template <int CHANNELS, bool EACH_COLOUR>
__global__ void __launch_bounds__(COUNT_THREADS)
    count_kernel(const __grid_constant__ StatisticJob job)
{
    __shared__ alignas(16) uint32_t banks[LEVELS][WARP];
    for (int i = threadIdx.x; i < LEVELS * WARP / 4; i += COUNT_THREADS)
        reinterpret_cast<uint4 *>(banks)[i] = {};
    __syncthreads();

    int2 block;
    StatisticTask task = job.tasks.find_item(block);
    interval columns = tile_span(task.rule.x, block.x % job.tiles);
    interval rows = tile_span(task.rule.y, block.x / job.tiles);
    int top = rows.first + block.y * task.part_rows;
    int height = min(task.part_rows, rows.first + rows.count - top);
    /* Loads begin on a multiple of COUNT_PIXELS, where they are aligned if the rows are. */
    int left = columns.first & -COUNT_PIXELS, right = columns.first + columns.count;
    int across = DIVIDE_UP(right - left, COUNT_PIXELS), lane = threadIdx.x % WARP;
    for (int i = threadIdx.x; i < across * height; i += COUNT_THREADS) {
        int x = left + i % across * COUNT_PIXELS, y = top + i / across;
        auto bytes = Bytes<COUNT_PIXELS * CHANNELS>::load_anywhere(
            task.source.pixels + y * task.source.stride + x * CHANNELS,
            (task.rule.x.size - x) * CHANNELS);
        uint32_t inside =
            ((1U << min(right - x, COUNT_PIXELS)) - 1) & ~0U << max(columns.first - x, 0);
#pragma unroll
        for (int p = 0; p < COUNT_PIXELS; p++) {
            uint32_t weight = inside >> p & 1;
            if constexpr (EACH_COLOUR) {
#pragma unroll
                for (int turn = 0; turn < 4; turn++) {
                    uint32_t level =
                        __byte_perm(pixel_at<CHANNELS>(bytes, p), 0, 0x4440 + (lane ^ turn) % 4);
                    atomicAdd(&banks[level][lane ^ turn], weight);
                }
            } else {
                atomicAdd(&banks[tone_at<CHANNELS>(bytes, p)][lane], weight);
            }
        }
    }
    __syncthreads();

    constexpr int HISTOGRAMS = EACH_COLOUR ? MAX_COLOURS : 1, STEP = EACH_COLOUR ? 4 : 1;
    unsigned long long *counts = job.counts_of(task) + block.x * HISTOGRAMS * LEVELS;
    for (int i = threadIdx.x; i < HISTOGRAMS * LEVELS; i += COUNT_THREADS) {
        uint32_t sum = 0;
#pragma unroll
        for (int k = 0; k < WARP / STEP; k++)
            sum += banks[i % LEVELS][((k + lane) * STEP + i / LEVELS) % WARP];
        if (sum)
            atomicAdd(&counts[i], static_cast<unsigned long long>(sum));
    }
}

/* A block has one histogram, and a thread one level. */
__global__ void __launch_bounds__(LEVELS) settle_kernel(const __grid_constant__ StatisticJob job)
{
    __shared__ histogram shared;
    __shared__ uint32_t beyond[LEVELS];
    int2 block;
    StatisticTask task = job.tasks.find_item(block);
    int level = threadIdx.x, column = block.x % job.tiles, row = block.x / job.tiles;
    bool is_tiled = job.kind == STATISTIC_CLAHE;
    uint64_t count = job.counts_of(task)[block.x * LEVELS + level];
    beyond[level] = 0;
    __syncthreads();
    if (is_tiled) {
        fringe fringe = fringe_of(task.rule.x, task.rule.y, column, row);
        int channels = layout_channels(task.destination.layout);
        for (int i = threadIdx.x; i < fringe.count; i += LEVELS)
            atomicAdd(
                &beyond[fringe_tone(&fringe, task.source.pixels, task.source.stride, channels, i)],
                1U);
    }
    __syncthreads();
    shared.counts[level] = count + beyond[level];
    __syncthreads();
    if (level == 0)
        histogram_accumulate(&shared, job.kind, task.rule.limit);
    __syncthreads();
    if (job.kind == STATISTIC_OTSU)
        histogram_score(&shared, level);
    __syncthreads();
    if (level == 0)
        histogram_choose(&shared, job.kind, task.rule.limit);
    __syncthreads();
    int result = histogram_level(&shared, job.kind, level);
    if (is_tiled)
        cells_set(reinterpret_cast<uint32_t *>(job.results_of(task)), job.tiles, column, row, level,
                  result);
    else
        job.results_of(task)[block.x * LEVELS + level] = job.after[result];
}

constexpr int ACROSS = 64, DOWN = 4; /* threads in a block */
constexpr int PIXELS = 8, ROWS = 16; /* a thread's */

/* The cells come through the first cache: a block meets few, and each is a kilobyte. */
template <int CHANNELS>
__global__ void __launch_bounds__(ACROSS *DOWN)
    blend_kernel(const __grid_constant__ StatisticJob job)
{
    using Run = Bytes<PIXELS * CHANNELS>;
    __shared__ cell_place columns[PIXELS][ACROSS], rows[DOWN * ROWS];
    int2 block;
    StatisticTask task = job.tasks.find_item(block);
    int width = task.destination.width, height = task.destination.height;
    int x = (block.x * ACROSS + threadIdx.x) * PIXELS, top = block.y * DOWN * ROWS;
    for (int i = threadIdx.y; i < PIXELS; i += DOWN)
        columns[i][threadIdx.x] = cell_place_of(task.rule.x, task.left + min(x + i, width - 1));
    static_assert(ACROSS == DOWN * ROWS);
    if (threadIdx.y == 0)
        rows[threadIdx.x] =
            cell_place_of(task.rule.y, task.top + min(top + int(threadIdx.x), height - 1));
    __syncthreads();
    int first = top + threadIdx.y * ROWS, end = min(first + ROWS, height),
        room = (width - x) * CHANNELS;
    if (room <= 0 || first >= end)
        return;

    uint32_t starts[PIXELS], weights[PIXELS];
#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
        cell_place place = columns[i][threadIdx.x];
        starts[i] = place.cell * LEVELS;
        weights[i] = place.weight << 16 | (BLEND_UNIT - place.weight);
    }
    const uint32_t *cells = reinterpret_cast<const uint32_t *>(job.results_of(task));
    const uint8_t *in =
        task.source.pixels + (task.top + first) * task.source.stride + (task.left + x) * CHANNELS;
    Run next = Run::load_anywhere(in, room);
#pragma unroll 1
    for (int y = first; y < end; y++) {
        Run from = next, to = next;
        in += task.source.stride;
        if (y + 1 < end)
            next = Run::load_anywhere(in, room);
        cell_place place = rows[y - top];
        const uint32_t *row_cells = cells + place.cell * (job.tiles + 1) * LEVELS;
#pragma unroll
        for (int i = 0; i < PIXELS; i++) {
            uint32_t tone = tone_at<CHANNELS>(from, i),
                     corners = __ldg(row_cells + (starts[i] + tone));
            int blended = (__dp2a_lo(weights[i], corners, 0U) * (BLEND_UNIT - place.weight) +
                           __dp2a_hi(weights[i], corners, 0U) * place.weight + (1 << 15)) >>
                          16;
            if constexpr (CHANNELS < 3) {
                to.set(i * CHANNELS, blended);
            } else {
#pragma unroll
                for (int at = i * CHANNELS; at < i * CHANNELS + MAX_COLOURS; at++)
                    to.set(at, clamp_to(int(from.at(at)) + blended - int(tone), 255));
            }
        }
        to.store_anywhere(image_row(&task.destination, y) + x * CHANNELS, room);
    }
}

/* `blocks_for(const StatisticTask &)` gives a task's thread blocks, across and down. */
template <typename BlocksFor>
cudaError_t launch_pass(void (*kernel)(StatisticJob), dim3 threads, StatisticJob job,
                        const launch_queue &queue, const task *tasks, int count,
                        BlocksFor blocks_for)
{
    job.tasks.batch = batch_of(*tasks);
    for (int i = 0; i < count; i++) {
        const image &from = tasks[i].source.image;
        const view &to = tasks[i].destination;
        const statistic_rule &rule = statistic_plan_of(tasks[i].node)->rule;
        StatisticTask task = {{from.pixels, from.stride},       to.image, to.left, to.top, rule, i,
                              MAX(PART_PIXELS / rule.x.side, 1)};
        int2 blocks = blocks_for(task);
        job.tasks.add(task, blocks.x, blocks.y);
    }
    return launch((const void *)kernel, job.tasks.grid(), threads, queue, job);
}

cudaError_t launch_all(const StatisticJob &job, const launch_queue &queue, const task *tasks,
                       int count)
{
    void (*const counters[])(StatisticJob) = {count_kernel<1, false>, count_kernel<2, false>,
                                              count_kernel<3, false>, count_kernel<4, false>,
                                              count_kernel<3, true>,  count_kernel<4, true>};
    void (*const blenders[])(StatisticJob) = {blend_kernel<1>, blend_kernel<2>, blend_kernel<3>,
                                              blend_kernel<4>};
    int channels = layout_channels(tasks->source.image.layout), tiles = job.tiles * job.tiles;
    cudaError_t status = cudaMemsetAsync(
        job.counts, 0, job.results - reinterpret_cast<uint8_t *>(job.counts), queue.stream);
    if (status == cudaSuccess)
        status =
            launch_pass(counters[channels - 1 + (job.histograms > 1 ? 2 : 0)], COUNT_THREADS, job,
                        queue, tasks, count, [&](const StatisticTask &task) {
                            return make_int2(tiles, DIVIDE_UP(task.rule.y.side, task.part_rows));
                        });
    if (status == cudaSuccess)
        status = launch_pass(
            settle_kernel, LEVELS, job, queue, tasks, count,
            [&](const StatisticTask &) { return make_int2(tiles * job.histograms, 1); });
    if (status != cudaSuccess)
        return status;
    if (job.kind != STATISTIC_CLAHE)
        return launch_own_tables(queue, tasks, count, job.results, job.histograms);
    return launch_pass(blenders[channels - 1], dim3(ACROSS, DOWN), job, queue, tasks, count,
                       [](const StatisticTask &task) {
                           return make_int2(DIVIDE_UP(task.destination.width, ACROSS * PIXELS),
                                            DIVIDE_UP(task.destination.height, DOWN * ROWS));
                       });
}

/* Takes so many pictures at a time as keep the scratch memory bounded. */
bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    constexpr size_t ENOUGH_BYTES = 64 << 20;
    const statistic_plan &plan = *statistic_plan_of(tasks->node);
    StatisticJob job = {plan.kind, plan.tiles, plan.histograms, {}, nullptr, nullptr, {}};
    memcpy(job.after, plan.after, LEVELS);
    size_t each = job.count_words() * sizeof *job.counts + job.result_bytes();
    int items = view_item_count(&tasks->destination), pictures = MAX(count, items);
    int most = MIN(pictures, int(ENOUGH_BYTES / each));
    if (!cuda_reserve(&queue->scratch, most * each, error))
        return false;
    job.counts = static_cast<unsigned long long *>(queue->scratch.data);
    job.results = reinterpret_cast<uint8_t *>(job.counts + most * job.count_words());
    const launch_queue &stream = cuda_queue_of(queue)->launch;
    cudaError_t status = cudaSuccess;
    for (int first = 0; status == cudaSuccess && first < pictures; first += most) {
        int taken = MIN(most, pictures - first);
        if (items == 1) {
            status = launch_all(job, stream, tasks + first, taken);
            continue;
        }
        task part = {tasks->node, view_items(&tasks->source, first, taken),
                     view_items(&tasks->destination, first, taken), nullptr, false};
        status = launch_all(job, stream, &part, 1);
    }
    return launch_check(status, error);
}

double cost(const node *)
{
    return 1.5 * PICOSECONDS;
}

} // namespace

const implementation statistic_cuda = {cost,    nullptr,          run_group,
                                       nullptr, at_any_alignment, nullptr};
