/* Minima and maxima. One kernel does both axes of a window up to 127 x 127. A larger one is the
 * extreme of a few such windows that overlap, which a second kernel takes, an axis at a time. */
#include "kernels/planes.cuh"
#include "kernels/rank/pairs.cuh"

namespace
{

constexpr int THREADS = 256, TILE_BYTES = 4 * THREADS, TILE_ROWS = 16, QUADS = TILE_ROWS / 4;
constexpr int ROW_RESULTS = 15; /* for a thread; odd, to spread them over the banks */
constexpr int MOST_RADIUS = 63;
constexpr int SPREAD_BYTES = 16; /* for a thread; windows lie a multiple of so many pixels apart */

struct Extreme {
    int channels;
    bool copies_alpha;
    int2 radius;
    int2 margin;       /* by which this kernel's result is wider than the task's, on each side */
    int2 whole_margin; /* that of the first kernel */
    int from, to;      /* which image in the scratch is read, and which is written */

    /* For spread_kernel, along one axis. */
    bool along_x;
    int reach, gap;

    __host__ __device__ bool is_last() const
    {
        return margin.x == 0 && margin.y == 0;
    }

    __host__ __device__ image scratch_image(const WindowTask &task, int index) const
    {
        image image = task.destination;
        image.stride = ROUND_UP((image.width + 2 * whole_margin.x) * channels, 128);
        image.pixels = task.scratch + index * image.stride * (image.height + 2 * whole_margin.y);
        image.width += 2 * margin.x;
        image.height += 2 * margin.y;
        return image;
    }

    __host__ __device__ image result(const WindowTask &task) const
    {
        return is_last() ? task.destination : scratch_image(task, to);
    }

    /* A tile's bytes before its first result, and how many results it has. */
    __host__ __device__ int lead() const
    {
        return ROUND_UP(radius.x * channels, 16);
    }

    __host__ __device__ int tile_results() const
    {
        int shared_out = THREADS / QUADS / channels * channels * ROW_RESULTS;
        return MIN(TILE_BYTES - lead() - radius.x * channels, shared_out) & -16;
    }
};

template <bool IS_MAXIMUM>
struct FourSamples {
    Pair even, odd;

    FourSamples() = default;

    DEVICE FourSamples(uint32_t word) : even(word << 8), odd(word)
    {
    }

    DEVICE void join(FourSamples other)
    {
        even = extreme_of<IS_MAXIMUM>(even, other.even);
        odd = extreme_of<IS_MAXIMUM>(odd, other.odd);
    }

    DEVICE uint32_t word() const
    {
        return join_pairs(even, odd);
    }
};

/* For COUNT consecutive windows of `taps`, which is at least COUNT. Each is the part that they all
 * share, a suffix of what lies before that, and a prefix of what lies after. */
template <bool IS_MAXIMUM, int COUNT, typename Load>
DEVICE void find_extremes(int first, int taps, Load load, uint32_t *results)
{
    FourSamples<IS_MAXIMUM> suffixes[COUNT], prefix;
    suffixes[COUNT - 1] = prefix = load(first + COUNT - 1);
#pragma unroll
    for (int i = 0; i < COUNT - 1; i++)
        suffixes[i] = load(first + i);
#pragma unroll 8
    for (int i = COUNT; i < taps; i++)
        prefix.join(load(first + i));
#pragma unroll
    for (int i = COUNT - 2; i >= 0; i--)
        suffixes[i].join(suffixes[i + 1]);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if (i > 0)
            prefix.join(load(first + taps - 1 + i));
        suffixes[i].join(prefix);
        results[i] = suffixes[i].word();
    }
}

/* Likewise for any `taps`. PART divides COUNT. */
template <bool IS_MAXIMUM, int COUNT, int PART, typename Load>
DEVICE void find_extremes_in_parts(int taps, Load load, uint32_t (&results)[COUNT])
{
    if (taps >= COUNT) {
        find_extremes<IS_MAXIMUM, COUNT>(0, taps, load, results);
    } else if (taps >= PART) {
#pragma unroll
        for (int i = 0; i < COUNT; i += PART)
            find_extremes<IS_MAXIMUM, PART>(i, min(taps, COUNT - 1), load, results + i);
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            FourSamples<IS_MAXIMUM> extreme = load(i);
            extreme.join(load(i + taps / 2));
            extreme.join(load(i + taps - 1));
            results[i] = extreme.word();
        }
    }
}

template <int BYTES>
DEVICE Bytes<BYTES> with_own_alpha(const Extreme &job, const WindowTask &task, Bytes<BYTES> bytes,
                                   int x, int y)
{
    if (!job.copies_alpha || !job.is_last())
        return bytes;
    int room = image_row_bytes(&task.destination) - x;
    return with_alpha_of(job.channels, bytes,
                         Bytes<BYTES>::load_anywhere(task.own_row(y) + x, room));
}

/* A thread's word of each of the tile's rows, whose `count` bytes begin at (left, top). Unless rows
 * are aligned, that word begins among the bytes of the thread before. */
template <bool IS_ALIGNED>
DEVICE void store_tile(const Extreme &job, const WindowTask &task,
                       const uint32_t (&across)[QUADS][TILE_BYTES], int left, int top, int count)
{
    image result = job.result(task);
    int own = 4 * threadIdx.x, before = max(own - 4, 0);
    if ((IS_ALIGNED ? own : before) >= count)
        return;
    uint8_t *to = image_row(&result, top) + left + own;
#pragma unroll 1
    for (int q = 0; q < QUADS; q++) {
        Quad<4> rows = to_planes(reinterpret_cast<const Quad<4> &>(across[q][own]));
        Quad<4> earlier = to_planes(reinterpret_cast<const Quad<4> &>(across[q][before]));
#pragma unroll
        for (int i = 0, y = top + 4 * q; i < 4 && y < result.height;
             i++, y++, to += result.stride) {
            Bytes<4> word = with_own_alpha(job, task, rows.part<4>(i), left + own, y);
            int offset = IS_ALIGNED ? 0 : uintptr_t(to) % 4;
            if (!IS_ALIGNED)
                word.words[0] = __funnelshift_l(
                    with_own_alpha(job, task, earlier.part<4>(i), left + before, y).words[0],
                    word.words[0], 8 * offset);
            if (IS_ALIGNED)
                word.store(to, count - own);
            else if (own > 0 && own + 4 <= count)
                word.store(to - offset, 4);
            else
#pragma unroll
                for (int n = 0; n < 4; n++)
                    if (unsigned(own - offset + n) < count)
                        to[n - offset] = word.at(n);
        }
    }
}

/* A thread takes a word's column down the tile. Transposed, a word then has one sample from each of
 * four rows, so that the pass along the rows needs no shifts. */
template <bool IS_MAXIMUM, bool IS_ALIGNED>
__global__ void __launch_bounds__(THREADS)
    tile_kernel(const __grid_constant__ WindowJob<Extreme> job)
{
    __shared__ alignas(16) uint32_t down[QUADS][TILE_BYTES + ROW_RESULTS * MAX_CHANNELS + 4];
    __shared__ alignas(16) uint32_t across[QUADS][TILE_BYTES];
    int2 block;
    WindowTask task = job.find(block);
    const bordered_image &source = task.source;
    image result = job.result(task);
    int channels = job.channels, own = 4 * threadIdx.x;
    int left = block.x * job.tile_results(), top = block.y * TILE_ROWS;
    int results = min(job.tile_results(), result.width * channels - left);

    int y = task.first_row - job.margin.y + top - job.radius.y, taps = 2 * job.radius.y + 1;
    /* A warp that meets the border lists its rows, where the results will be. */
    auto *rows = reinterpret_cast<const uint8_t **>(across) +
                 threadIdx.x / WARP * (2 * MOST_RADIUS + TILE_ROWS);
    static_assert(THREADS / WARP * (2 * MOST_RADIUS + TILE_ROWS) * sizeof *rows <= sizeof across);
    int x = left - job.margin.x * channels - job.lead() + own;
    WideColumn<4, 1> column(source, x, channels, IS_ALIGNED);
    bool is_plain = __all_sync(~0U, column.is_inside) && y >= 0 &&
                    y + taps - 1 + TILE_ROWS <= source.image.height;
    if (!is_plain) {
        for (int i = threadIdx.x % WARP; i < taps - 1 + TILE_ROWS; i += WARP)
            rows[i] = extended_row(source, y + i);
        __syncwarp();
    }

    if (own < job.lead() + results + job.radius.x * channels) {
        uint32_t words[TILE_ROWS];
        if (is_plain) {
            const uint8_t *first = image_row(&source.image, y) + x;
            auto load = [&](int i) {
                return Fetched<4, IS_ALIGNED>::load(rows_below(first, i, source.image.stride))
                    .get()
                    .words[0];
            };
            find_extremes_in_parts<IS_MAXIMUM, TILE_ROWS, 4>(taps, load, words);
        } else {
            auto load = [&](int i) { return column.load(source, rows[i]).words[0]; };
            find_extremes_in_parts<IS_MAXIMUM, TILE_ROWS, 4>(taps, load, words);
        }
#pragma unroll
        for (int q = 0; q < QUADS; q++)
            reinterpret_cast<Quad<4> &>(down[q][own]) = to_planes(
                Quad<4>{{words[4 * q], words[4 * q + 1], words[4 * q + 2], words[4 * q + 3]}});
    }
    __syncthreads();

    int quad = threadIdx.x / (THREADS / QUADS), place = threadIdx.x % (THREADS / QUADS);
    int first = place / channels * channels * ROW_RESULTS + place % channels;
    if (first < results) {
        const uint32_t *samples = &down[quad][job.lead() - job.radius.x * channels + first];
        uint32_t words[ROW_RESULTS];
        find_extremes_in_parts<IS_MAXIMUM, ROW_RESULTS, 5>(
            2 * job.radius.x + 1, [&](int i) { return samples[i * channels]; }, words);
#pragma unroll
        for (int i = 0; i < ROW_RESULTS; i++)
            across[quad][first + i * channels] = words[i];
    }
    __syncthreads();

    /* Found again, so that its addresses hold no registers meanwhile. */
    store_tile<IS_ALIGNED>(job, job.find(block, unhoisted(blockIdx.y)), across, left, top, results);
}

template <bool IS_MAXIMUM>
__global__ void __launch_bounds__(THREADS)
    spread_kernel(const __grid_constant__ WindowJob<Extreme> job)
{
    int2 block;
    WindowTask task = job.find(block);
    image from = job.scratch_image(task, job.from), result = job.result(task);
    int x = (block.x * WARP + threadIdx.x % WARP) * SPREAD_BYTES;
    int y = block.y * (THREADS / WARP) + threadIdx.x / WARP;
    if (x >= result.width * job.channels || y >= result.height)
        return;
    const uint8_t *first = image_row(&from, y) + x;
    ptrdiff_t step = job.along_x ? job.channels : from.stride;
    auto bytes = Bytes<SPREAD_BYTES>::load(first + 2 * job.reach * step);
#pragma unroll 4
    for (int offset = 0; offset < 2 * job.reach; offset += job.gap) {
        auto more = Bytes<SPREAD_BYTES>::load(first + offset * step);
#pragma unroll
        for (int i = 0; i < bytes.WORDS; i++) {
            FourSamples<IS_MAXIMUM> extreme = bytes.words[i];
            extreme.join(more.words[i]);
            bytes.words[i] = extreme.word();
        }
    }
    with_own_alpha(job, task, bytes, x, y)
        .store_anywhere(image_row(&result, y) + x, image_row_bytes(&result) - x);
}

/* What the spreading must add to a radius. */
int margin_for(int radius)
{
    return radius > MOST_RADIUS ? ROUND_UP(radius - MOST_RADIUS, SPREAD_BYTES) : 0;
}

template <bool IS_MAXIMUM>
cudaError_t launch_extreme(Extreme job, const WindowTasks &tasks, bool is_aligned)
{
    constexpr int MOST_GAPS = 8;
    auto kernel = is_aligned ? tile_kernel<IS_MAXIMUM, true> : tile_kernel<IS_MAXIMUM, false>;
    cudaError_t status = launch_tasks(kernel, tasks, job, THREADS, [&](const WindowTask &task) {
        image result = job.result(task);
        return make_int2(DIVIDE_UP(image_row_bytes(&result), job.tile_results()),
                         DIVIDE_UP(result.height, TILE_ROWS));
    });
    while (status == cudaSuccess && !job.is_last()) {
        job.along_x = job.margin.y == 0;
        int &margin = job.along_x ? job.margin.x : job.margin.y;
        int &radius = job.along_x ? job.radius.x : job.radius.y;
        job.gap = (2 * radius + 1) & -SPREAD_BYTES;
        job.reach = MIN(margin, MOST_GAPS / 2 * job.gap);
        margin -= job.reach;
        radius += job.reach;
        job.from = job.to;
        job.to = !job.to;
        status = launch_tasks(spread_kernel<IS_MAXIMUM>, tasks, job, THREADS, [&](auto &task) {
            image result = job.result(task);
            return make_int2(DIVIDE_UP(image_row_bytes(&result), WARP * SPREAD_BYTES),
                             DIVIDE_UP(result.height, THREADS / WARP));
        });
    }
    return status;
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const rank_plan &plan = *rank_plan_of(tasks->node);
    if (is_square(plan.window, 1))
        return run_small_rank(plan.is_maximum ? MAXIMUM : MINIMUM, queue, tasks, count, error);

    /* A window that reaches past both ends of the source sees nothing more by reaching further. */
    int2 radius = {};
    for (const task *task = tasks; task < tasks + count; task++) {
        radius.x = MAX(radius.x, MIN(plan.window.radius_x, task->source.image.width));
        radius.y = MAX(radius.y, MIN(plan.window.radius_y, task->source.image.height));
    }
    Extreme job = {};
    job.channels = layout_channels(tasks->source.image.layout);
    job.copies_alpha = plan.window.copies_alpha;
    job.margin = job.whole_margin = {margin_for(radius.x), margin_for(radius.y)};
    job.radius = {radius.x - job.margin.x, radius.y - job.margin.y};
    return run_in_portions(
        queue, tasks, count, rank_window_of,
        [&](const WindowTask &task) {
            return job.is_last() ? 0 : size_t(job.scratch_image(task, 2).pixels - task.scratch);
        },
        [&](const WindowTasks &portion) {
            return (plan.is_maximum
                        ? launch_extreme<true>
                        : launch_extreme<false>)(job, portion, tasks_are_aligned(tasks, count));
        },
        error);
}

double cost(const node *node)
{
    const window &window = rank_plan_of(node)->window;
    return (is_square(window, 1)                                  ? 0.8
            : MAX(window.radius_x, window.radius_y) > MOST_RADIUS ? 6
                                                                  : 2) *
           PICOSECONDS;
}

} // namespace

const implementation extreme_cuda = {cost, nullptr, run_group, nullptr, at_any_alignment, nullptr};
