/* Medians: selection networks for squares up to 7 x 7, and a sliding histogram for the rest. */
#include "kernels/rank/pairs.cuh"

namespace
{

struct Median {
    int channels;
    bool copies_alpha;

    /* For the histograms, which slide down a padded copy of the source. That is transposed if the
     * window is much wider than high, since each step adds and removes a row of the window. */
    bool is_transposed;
    int width, height; /* of the window, in the copy */
    int segment_rows;

    DEVICE bool keeps(int byte) const
    {
        return copies_alpha && (byte & (channels - 1)) == channels - 1;
    }

    /* Of a task's results, in the copy's pixels. */
    __host__ __device__ int2 size(const WindowTask &task) const
    {
        const image &image = task.destination;
        return is_transposed ? int2{image.height, image.width} : int2{image.width, image.height};
    }

    __host__ __device__ int2 padded_bytes(const WindowTask &task) const
    {
        return {(size(task).x + width - 1) * channels, size(task).y + height - 1};
    }
};

/* The networks are built by recursion over these, and the compiler drops what no median needs. */
template <int COUNT>
struct Sorted {
    Pair values[MAX(COUNT, 1)];

    template <int FIRST, int LENGTH, int STEP = 1>
    DEVICE Sorted<LENGTH> part() const
    {
        Sorted<LENGTH> part = {};
#pragma unroll
        for (int i = 0; i < LENGTH; i++)
            part.values[i] = values[FIRST + i * STEP];
        return part;
    }
};

/* Batcher's odd-even merge. */
template <int A, int B>
DEVICE Sorted<A + B> merge(const Sorted<A> &a, const Sorted<B> &b)
{
    if constexpr (A == 0) {
        return b;
    } else if constexpr (B == 0) {
        return a;
    } else if constexpr (A == 1 && B == 1) {
        return {{extreme_of<false>(a.values[0], b.values[0]),
                 extreme_of<true>(a.values[0], b.values[0])}};
    } else {
        constexpr int EVENS = (A + 1) / 2 + (B + 1) / 2, ODDS = A / 2 + B / 2;
        auto evens =
            merge(a.template part<0, (A + 1) / 2, 2>(), b.template part<0, (B + 1) / 2, 2>());
        auto odds = merge(a.template part<1, A / 2, 2>(), b.template part<1, B / 2, 2>());
        Sorted<A + B> merged;
        merged.values[0] = evens.values[0];
        merged.values[A + B - 1] = EVENS == ODDS ? odds.values[ODDS - 1] : evens.values[EVENS - 1];
#pragma unroll
        for (int i = 1; i < EVENS && i <= ODDS; i++) {
            merged.values[2 * i - 1] = extreme_of<false>(evens.values[i], odds.values[i - 1]);
            merged.values[2 * i] = extreme_of<true>(evens.values[i], odds.values[i - 1]);
        }
        return merged;
    }
}

/* Of the lists that `list(i)` gives for COUNT indices from FIRST on. */
template <int FIRST, int COUNT, typename List>
DEVICE auto merge_all(List list)
{
    if constexpr (COUNT == 1)
        return list(FIRST);
    else
        return merge(merge_all<FIRST, COUNT / 2>(list),
                     merge_all<FIRST + COUNT / 2, COUNT - COUNT / 2>(list));
}

/* With UNSEEN samples to come, only so many and one in the middle can be the median. */
template <int UNSEEN, int COUNT>
DEVICE auto candidates(const Sorted<COUNT> &sorted)
{
    constexpr int KEPT = MIN(UNSEEN + 1, COUNT);
    return sorted.template part<(COUNT - KEPT) / 2, KEPT>();
}

/* Of four windows, one below another, from their SIDE + 3 sorted rows. All four share the work on
 * the middle rows, and each two that on two more. */
template <int SIDE, typename Row>
DEVICE void find_medians(Row row, Pair (&medians)[4])
{
    auto shared = candidates<3 * SIDE>(merge_all<3, SIDE - 3>(row));
    unroll<2>([&](auto half) {
        constexpr int TOP = 2 * decltype(half)::value;
        auto both = candidates<SIDE>(merge(shared, merge_all < TOP ? SIDE : 1, 2 > (row)));
#pragma unroll
        for (int n = 0; n < 2; n++) {
            Sorted<SIDE> own = row(TOP + n * SIDE);
            Pair median = both.values[SIDE];
#pragma unroll
            for (int i = 0; i < SIDE; i++)
                median = extreme_of<false>(
                    median, extreme_of<true>(both.values[i], own.values[SIDE - 1 - i]));
            medians[TOP + n] = median;
        }
    });
}

constexpr int NETWORK_THREADS = 256;
constexpr int HALF_ROWS = 16; /* a pair has a sample from the upper and the lower half of a tile */

__host__ DEVICE int network_results(int side, int channels)
{
    return NETWORK_THREADS - (side - 1) * channels;
}

/* Thread blocks on a multiprocessor. Before sm_90 a pair's extreme takes more registers. */
__host__ __device__ constexpr int resident_networks([[maybe_unused]] int side)
{
#if __CUDA_ARCH__ >= 900
    return side == 5 ? 4 : 3;
#else
    return 1;
#endif
}

/* A thread has a column of bytes. */
template <int SIDE>
__global__ void __launch_bounds__(NETWORK_THREADS, resident_networks(SIDE))
    network_kernel(const __grid_constant__ WindowJob<Median> job)
{
    constexpr int RADIUS = SIDE / 2, ROWS = HALF_ROWS + SIDE - 1;
    __shared__ Pair tile[ROWS][NETWORK_THREADS];
    int2 block;
    WindowTask task = job.find(block);
    int channels = job.channels, results = network_results(SIDE, channels);
    int x = block.x * results + threadIdx.x, top = block.y * 2 * HALF_ROWS;
    uint32_t bytes[HALF_ROWS + ROWS];
    ByteColumn(task.source, x - RADIUS * channels, channels)
        .load(task.source, task.first_row + top - RADIUS, bytes);
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        tile[i][threadIdx.x] = __byte_perm(bytes[i], bytes[HALF_ROWS + i], 0x4400);
    __syncthreads();
    if (threadIdx.x >= results || x >= task.destination.width * channels)
        return;

    int height = task.destination.height - top;
#pragma unroll 1
    for (int y = 0; y < min(HALF_ROWS, height); y += 4) {
        const Pair *corner = &tile[y][threadIdx.x];
        Pair medians[4];
        find_medians<SIDE>(
            [&](int row) {
                return merge_all<0, SIDE>([&](int i) {
                    return Sorted<1>{{corner[row * NETWORK_THREADS + i * channels]}};
                });
            },
            medians);
#pragma unroll
        for (int n = 0; n < 4; n++) {
            if (job.keeps(x))
                medians[n] = corner[(n + RADIUS) * NETWORK_THREADS + RADIUS * channels];
#pragma unroll
            for (int row = y + n, half = 0; half < 2; half++, row += HALF_ROWS)
                if (row < height)
                    image_row(&task.destination, top + row)[x] = medians[n] >> (8 + 16 * half);
        }
    }
}

template <int SIDE>
cudaError_t launch_networks(const Median &job, const WindowTasks &tasks)
{
    return launch_tasks(network_kernel<SIDE>, tasks, job, NETWORK_THREADS, [&](auto &task) {
        return make_int2(
            DIVIDE_UP(image_row_bytes(&task.destination), network_results(SIDE, job.channels)),
            DIVIDE_UP(task.destination.height, 2 * HALF_ROWS));
    });
}

constexpr int PAD_THREADS = 128, PAD_ROWS = 16;

__global__ void __launch_bounds__(PAD_THREADS)
    pad_kernel(const __grid_constant__ WindowJob<Median> job)
{
    int2 block;
    WindowTask task = job.find(block);
    int2 size = job.padded_bytes(task);
    int byte = block.x * PAD_THREADS + threadIdx.x, channels = job.channels;
    if (byte >= size.x)
        return;
    int across = byte / channels - job.width / 2, channel = byte % channels;
    ByteColumn column(task.source, across * channels + channel, channels);
#pragma unroll 4
    for (int y = block.y * PAD_ROWS; y < min((block.y + 1) * PAD_ROWS, size.y); y++) {
        int down = y - job.height / 2;
        if (job.is_transposed)
            column = ByteColumn(task.source, down * channels + channel, channels);
        task.scratch[size_t(y) * size.x + byte] =
            column.load(task.source, task.first_row + (job.is_transposed ? across : down));
    }
}

constexpr int HISTOGRAM_THREADS = 64;

/* Two 16-bit counts to a word, and each thread in a bank of its own. Atomic additions are no slower
 * than others, and need not wait for one another. */
class Histogram
{
    uint32_t *words;
    int median = 0, below = 0; /* how many samples are less than it */

    DEVICE int count(int level) const
    {
        return words[level / 2 * HISTOGRAM_THREADS] >> level % 2 * 16 & 0xffff;
    }

public:
    DEVICE explicit Histogram(uint32_t *shared) : words(shared + threadIdx.x)
    {
#pragma unroll 8
        for (int i = 0; i < 128; i++)
            words[i * HISTOGRAM_THREADS] = 0;
    }

    template <int CHANGE>
    DEVICE void add(unsigned level)
    {
        atomicAdd(&words[level / 2 * HISTOGRAM_THREADS], level % 2 ? CHANGE * 0x10000 : CHANGE);
        below += level < median ? CHANGE : 0;
    }

    DEVICE int find(int rank)
    {
        while (below > rank)
            below -= count(--median);
        for (int here; below + (here = count(median)) <= rank; median++)
            below += here;
        return median;
    }
};

/* A thread takes a column of bytes down a segment of the rows. */
__global__ void __launch_bounds__(HISTOGRAM_THREADS)
    histogram_kernel(const __grid_constant__ WindowJob<Median> job)
{
    __shared__ uint32_t counts[128 * HISTOGRAM_THREADS];
    int2 block;
    WindowTask task = job.find(block);
    int2 size = job.size(task);
    int byte = block.x * HISTOGRAM_THREADS + threadIdx.x, channels = job.channels;
    if (byte >= size.x * channels)
        return;
    int top = block.y * job.segment_rows, span = job.width * channels;
    ptrdiff_t pitch = job.padded_bytes(task).x;
    const uint8_t *leaving = task.scratch + top * pitch + byte, *entering = leaving;
    Histogram histogram(counts);
    for (int y = 0; y < job.height; y++, entering += pitch)
#pragma unroll 8
        for (int i = 0; i < span; i += channels)
            histogram.add<1>(__ldg(entering + i));

    ptrdiff_t stride = task.destination.stride, step = job.is_transposed ? channels : stride;
    uint8_t *result = task.destination.pixels + top * step +
                      (job.is_transposed ? byte / channels * stride + byte % channels : byte);
    for (int rows = min(job.segment_rows, size.y - top);; result += step) {
        *result = job.keeps(byte) ? leaving[job.height / 2 * pitch + job.width / 2 * channels]
                                  : histogram.find(job.width * job.height / 2);
        if (--rows == 0)
            return;
#pragma unroll 8
        for (int i = 0; i < span; i += channels) {
            histogram.add<1>(__ldg(entering + i));
            histogram.add<-1>(__ldg(leaving + i));
        }
        entering += pitch;
        leaving += pitch;
    }
}

cudaError_t launch_histograms(Median job, const WindowTasks &tasks)
{
    /* Long segments repay their first window, but there must be enough to fill the device. */
    constexpr int BLOCKS_PER_MULTIPROCESSOR = 14, LEAST_ROWS = 16;
    int64_t block_rows = 0;
    for (int i = 0; i < tasks.count; i++)
        block_rows += int64_t(image_bytes(tasks.tasks[i].destination)) / HISTOGRAM_THREADS;
    block_rows *= tasks.batch.count;
    int64_t share = block_rows / (tasks.queue.multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    job.segment_rows = int(MIN(MAX(share, LEAST_ROWS), 4 * job.height + 128));

    cudaError_t status = launch_tasks(pad_kernel, tasks, job, PAD_THREADS, [&](auto &task) {
        int2 size = job.padded_bytes(task);
        return make_int2(DIVIDE_UP(size.x, PAD_THREADS), DIVIDE_UP(size.y, PAD_ROWS));
    });
    if (status != cudaSuccess)
        return status;
    return launch_tasks(histogram_kernel, tasks, job, HISTOGRAM_THREADS, [&](auto &task) {
        int2 size = job.size(task);
        return make_int2(DIVIDE_UP(size.x * job.channels, HISTOGRAM_THREADS),
                         DIVIDE_UP(size.y, job.segment_rows));
    });
}

bool should_transpose(const window &window)
{
    constexpr int COST_IN_RADIUS = 12; /* of scattered reads and writes */
    return window.radius_x > window.radius_y + COST_IN_RADIUS;
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const window &window = rank_plan_of(tasks->node)->window;
    if (is_square(window, 1))
        return run_small_rank(MEDIAN, queue, tasks, count, error);
    bool transposes = should_transpose(window);
    Median job = {layout_channels(tasks->source.image.layout),
                  window.copies_alpha,
                  transposes,
                  2 * (transposes ? window.radius_y : window.radius_x) + 1,
                  2 * (transposes ? window.radius_x : window.radius_y) + 1,
                  0};
    if (is_square(window, 2) || is_square(window, 3))
        return run_at_once(
            queue, tasks, count, rank_window_of,
            [&](const WindowTasks &all) {
                return (job.width == 5 ? launch_networks<5> : launch_networks<7>)(job, all);
            },
            error);
    return run_in_portions(
        queue, tasks, count, rank_window_of,
        [&](const WindowTask &task) {
            return size_t(job.padded_bytes(task).x) * job.padded_bytes(task).y;
        },
        [&](const WindowTasks &portion) { return launch_histograms(job, portion); }, error);
}

double cost(const node *node)
{
    const window &window = rank_plan_of(node)->window;
    int radius = should_transpose(window) ? window.radius_y : window.radius_x;
    return (is_square(window, 1)   ? 1
            : is_square(window, 2) ? 3.5
            : is_square(window, 3) ? 7
                                   : 25 + 4.7 * radius) *
           PICOSECONDS;
}

} // namespace

const implementation median_cuda = {cost, nullptr, run_group, nullptr, at_any_alignment, nullptr};
