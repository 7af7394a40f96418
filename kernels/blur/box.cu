/* Wide boxes and `adaptive`. The results are cut into segments of rows. Two small kernels find the
 * column sums of each segment's first window; then a thread block slides those down a strip of the
 * segment in registers, and totals them along each row in shared memory. */
#include "kernels/blur/samples.cuh"

C_LINKAGE_BEGIN
#include "ops/blur/box.h"
C_LINKAGE_END

namespace
{

constexpr int SUM_THREADS = 128, MOST_SEGMENT_ROWS = WARP;
constexpr int MOST_THREADS = 640; /* a strip must be wider than the widest window */
static_assert(MOST_THREADS > MAX_TAPS / RUN + 2 + WARP);

struct Box : SampleRule {
    box_rule box;
    interval x, y;
    int before, after; /* runs that a result's window reaches into */
    int segment_rows;
    /* Where the totals at the two ends of each pixel's window lie, in bytes from its thread's own.
     */
    int ends[2][RUN];

    /* That lie wholly in a segment's first window. */
    __host__ __device__ int spanned_blocks() const
    {
        return y.count / segment_rows;
    }
};

/* A task's scratch. Rows count from the top of the first window, and runs from `before` the
 * source's first. */
struct BoxScratch {
    int runs, whole_runs, rows, segments, blocks;
    size_t row_sums;
    /* For each block of a segment's height: the sums of its rows, and of those that a window which
     * ends in it covers. The second become the sums of that whole window. */
    int *whole, *partial;
    uint8_t *margins; /* the runs that are not wholly in the source, for each row */
    int margin_stride;

    __host__ __device__ BoxScratch(const Box &box, const WindowTask &task)
    {
        int run_bytes = RUN * box.rule.channels;
        runs = box.before + DIVIDE_UP(task.destination.width, RUN) + box.after;
        whole_runs =
            RunColumn<1>::inside_bytes(image_row_bytes(&task.destination), box.is_aligned) /
            run_bytes;
        rows = task.destination.height + box.y.count - 1;
        segments = DIVIDE_UP(task.destination.height, box.segment_rows);
        blocks = segments + DIVIDE_UP(box.y.count, box.segment_rows);
        row_sums = size_t(runs) * run_bytes;
        whole = reinterpret_cast<int *>(task.scratch);
        partial = whole + blocks * row_sums;
        margins = reinterpret_cast<uint8_t *>(partial + blocks * row_sums);
        margin_stride = (runs - whole_runs) * run_bytes;
    }

    size_t bytes() const
    {
        return 2 * blocks * row_sums * sizeof(int) + size_t(rows) * margin_stride +
               Fetched<RUN, false>::EXTRA;
    }

    template <int CHANNELS>
    DEVICE uint8_t *margin_of(const Box &box, int run) const
    {
        return margins + (run < box.before ? run : run - whole_runs) * RUN * CHANNELS;
    }

    /* A run's sums lie four at a time among those of the others, so that accesses coalesce. */
    DEVICE int4 &quad(int *sums, int block, int run, int index) const
    {
        return reinterpret_cast<int4 *>(sums + block * row_sums)[index * runs + run];
    }
};

template <int COUNT>
DEVICE void store_sums(const BoxScratch &scratch, int *to, int block, int run, int (&sums)[COUNT])
{
#pragma unroll
    for (int i = 0; i < COUNT; i += 4)
        scratch.quad(to, block, run, i / 4) = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
}

/* Bytes in aligned rows have kernels of their own, which need fewer registers. */
template <int CHANNELS, bool IS_WIDE, bool IS_ALIGNED>
__global__ void __launch_bounds__(SUM_THREADS, 1)
    block_kernel(const __grid_constant__ WindowJob<Box> job)
{
    int2 block;
    WindowTask task = job.find(block);
    BoxScratch scratch(job, task);
    int run = block.x * SUM_THREADS + threadIdx.x;
    if (run >= scratch.runs)
        return;
    RunColumn<CHANNELS> column(task.source, (run - job.before) * RUN * CHANNELS, CHANNELS,
                               IS_ALIGNED || job.is_aligned);
    uint8_t *margin = scratch.margin_of<CHANNELS>(job, run);
    int sums[RUN * CHANNELS] = {}, top = task.first_row + job.y.first;
    int first = block.y * job.segment_rows, split = first + job.y.count % job.segment_rows;
#pragma unroll 1
    for (int part = 0; part < 2; part++) {
        int end = min(part ? first + job.segment_rows : split, scratch.rows);
        read_rows<CHANNELS, IS_WIDE>(
            column, task.source, top + (part ? split : first), top + end,
            [&](int y, const Run<CHANNELS> &bytes) {
                add_samples<CHANNELS, IS_WIDE>(job, bytes, 1, sums);
                if (!column.is_inside)
                    bytes.store(margin + size_t(y - top) * scratch.margin_stride, RUN * CHANNELS);
            });
        store_sums(scratch, part ? scratch.whole : scratch.partial, block.y, run, sums);
    }
}

/* A thread does so many segments. Its first window costs it no more than the rest. */
constexpr int WINDOWS_AT_ONCE = 8;
__host__ DEVICE int windows_per_thread(const Box &box)
{
    return ROUND_UP(MAX(2 * box.spanned_blocks(), 1), WINDOWS_AT_ONCE);
}

__global__ void __launch_bounds__(SUM_THREADS)
    first_window_kernel(const __grid_constant__ WindowJob<Box> job)
{
    int2 block;
    WindowTask task = job.find(block);
    BoxScratch scratch(job, task);
    size_t index = block.x * SUM_THREADS + threadIdx.x, pitch = scratch.row_sums;
    if (index >= pitch)
        return;
    int spanned = job.spanned_blocks(), first = block.y * windows_per_thread(job), sum = 0;
    int end = min(first + windows_per_thread(job), scratch.segments);
    int *whole = scratch.whole + index, *windows = scratch.partial + spanned * pitch + index;
#pragma unroll WINDOWS_AT_ONCE
    for (int i = first; i < first + spanned; i++)
        sum += whole[i * pitch];
    for (; first < end; first += WINDOWS_AT_ONCE) {
        int ends[WINDOWS_AT_ONCE], changes[WINDOWS_AT_ONCE];
#pragma unroll
        for (int n = 0; n < WINDOWS_AT_ONCE; n++) {
            int i = min(first + n, end - 1);
            ends[n] = windows[i * pitch];
            changes[n] = whole[(i + spanned) * pitch] - whole[i * pitch];
        }
#pragma unroll
        for (int n = 0; n < WINDOWS_AT_ONCE && first + n < end; n++) {
            windows[(first + n) * pitch] = sum + ends[n];
            sum += changes[n];
        }
    }
}

/* Of `value` over this lane and those before it. */
DEVICE uint32_t warp_prefix_sum(uint32_t value)
{
#pragma unroll
    for (int gap = 1; gap < WARP; gap *= 2)
        asm volatile("{ .reg .pred exists; .reg .b32 before;"
                     "  shfl.sync.up.b32 before|exists, %0, %1, 0, -1;"
                     "  @exists add.u32 %0, %0, before; }"
                     : "+r"(value)
                     : "r"(gap));
    return value;
}

DEVICE uint32_t warp_sum(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0U, value);
#else
    return __shfl_sync(~0U, warp_prefix_sum(value), WARP - 1);
#endif
}

/* One channel of a run. Alpha's sums come first, and stay in `alphas`. */
template <int CHANNELS, bool IS_WIDE, bool IS_PLAIN>
DEVICE void finish_channel(const Box &job, int channel, const uint32_t (&totals)[RUN],
                           int (&alphas)[RUN], Run<CHANNELS> &bytes)
{
    const pixel_rule &rule = job.rule;
    bool is_alpha = CHANNELS % 2 == 0 && channel == CHANNELS - 1;
    int to_fine = rule.sum_bits - FINE_BITS;
    auto set_each = [&](auto level) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            bytes.set(i * CHANNELS + channel, level(i, bytes.at(i * CHANNELS + channel)));
    };
    auto sum = [&](int i) { return box_sum(&job.box, totals[i]); };
#pragma unroll
    for (int i = 0; is_alpha && i < RUN; i++)
        alphas[i] = sum(i);
    if (!IS_PLAIN && is_alpha && rule.copies_alpha)
        return;
    if (!IS_PLAIN && !IS_WIDE && job.box.is_adaptive)
        set_each([&](int i, int own) { return adaptive_level(&job.box, totals[i], own); });
    else if (IS_WIDE && rule.linear)
        set_each([&](int i, int own) {
            return finish_sample(&rule, job.tables, channel, {sum(i), 0, alphas[i]}, own);
        });
    else if (IS_WIDE && CHANNELS % 2 == 0 && !is_alpha)
        set_each([&](int i, int) {
            return WeightedPixel(alphas[i] >> to_fine).level(sum(i) >> to_fine);
        });
    else
        set_each([&](int i, int) {
            return clamp_to((sum(i) + result_offset(rule)) >> rule.value_bits, 255);
        });
}

/* Says so of an address that came through shared memory, or barriers would wait for its accesses.
 */
template <typename Byte>
DEVICE Byte *in_global(Byte *address)
{
    __builtin_assume(__isGlobal(address));
    return address;
}

/* A run of the extended rows, which block_kernel has made easy to load. */
template <int CHANNELS, bool IS_ALIGNED>
class RunReader
{
    const uint8_t *base;
    int stride;
    bool is_margin;

public:
    using Loaded = Fetched<RUN * CHANNELS, IS_ALIGNED>;

    DEVICE RunReader(const Box &job, const WindowTask &task, const BoxScratch &scratch, int run)
        : is_margin(run < job.before || run >= job.before + scratch.whole_runs)
    {
        base = is_margin ? scratch.margin_of<CHANNELS>(job, run)
                         : task.source.image.pixels + (run - job.before) * RUN * CHANNELS;
        stride = is_margin ? scratch.margin_stride : int(task.source.image.stride);
    }

    /* `row` is the source's for the scratch's `y`, or -1 for the constant. */
    DEVICE Loaded load(const WindowTask &task, int y, int row) const
    {
        if (row >= 0)
            return Loaded::load(rows_below(base, is_margin ? y : row, stride));
        Loaded loaded = {};
        loaded.bytes.fill(task.source.outside);
        return loaded;
    }
};

template <int BYTES, bool IS_ALIGNED>
DEVICE Bytes<BYTES> load_within(const uint8_t *source, int room)
{
    return IS_ALIGNED ? Bytes<BYTES>::load(source, room)
                      : Bytes<BYTES>::load_anywhere(source, room);
}

/* Most boxes need neither a column shift nor their own pixels. Even a skipped load of those would
 * make the finish wait for the rows that are on their way. */
bool is_plain(const Box &box)
{
    return !box.box.column_shift && !box.box.is_adaptive && !box.rule.copies_alpha;
}

template <int CHANNELS, bool IS_WIDE, bool IS_PLAIN, bool IS_ALIGNED>
__global__ void __launch_bounds__(MOST_THREADS)
    slide_kernel(const __grid_constant__ WindowJob<Box> job)
{
    /* For each pixel, the total of the strip's columns before it. Channels take turns in these. */
    __shared__ uint32_t prefixes[2][RUN * MOST_THREADS];
    __shared__ uint32_t warp_totals[CHANNELS][WARP];
    __shared__ WindowTask task; /* for which there are no registers to spare */
    __shared__ int source_rows[MOST_SEGMENT_ROWS][2]; /* that leave the window, and that enter it */
    int2 block;
    WindowTask found = job.find(block);
    int top = block.y * job.segment_rows;
    if (threadIdx.x == 0)
        task = found;
    for (int i = 0; i < 2 && threadIdx.x < MOST_SEGMENT_ROWS; i++)
        source_rows[threadIdx.x][i] =
            border_index(found.source.border,
                         found.first_row + job.y.first + top + threadIdx.x + i * job.y.count,
                         found.source.image.height);
    __syncthreads();
    BoxScratch scratch(job, found);
    int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    int useful = blockDim.x - job.before - job.after;
    int wanted_run = block.x * useful + threadIdx.x, run = min(wanted_run, scratch.runs - 1);
    int x = (wanted_run - job.before) * RUN, room = (task.destination.width - x) * CHANNELS;
    bool has_results = unsigned(threadIdx.x - job.before) < useful && room > 0;
    RunReader<CHANNELS, IS_ALIGNED> reader(job, found, scratch, run);
    auto load = [&](int y, bool enters) {
        return reader.load(task, y + enters * job.y.count, source_rows[y - top][enters]);
    };
    /* Threads without results go through the motions, so that their warps do not diverge. */
    int place = min(max(threadIdx.x, job.before), job.before + useful - 1);
    bool warp_has_results = __any_sync(~0U, has_results);

    int sums[RUN * CHANNELS];
#pragma unroll
    for (int i = 0; i < RUN * CHANNELS; i += 4) {
        int4 quad = scratch.quad(scratch.partial, block.y + job.spanned_blocks(), run, i / 4);
        sums[i] = quad.x, sums[i + 1] = quad.y, sums[i + 2] = quad.z, sums[i + 3] = quad.w;
    }
    auto column = [&](int i, int channel) {
        uint32_t sum = sums[i * CHANNELS + channel];
        return IS_PLAIN ? sum : box_column(&job.box, sum);
    };
    int end = min(top + job.segment_rows, task.destination.height);
#pragma unroll 1
    for (int y = top; y < end; y++) {
        typename RunReader<CHANNELS, IS_ALIGNED>::Loaded leaving = {}, entering = {};
        Run<CHANNELS> bytes = {};
        /* They arrive during the work on this row, where there are registers for them. */
        if (!IS_WIDE && y + 1 < end) {
            leaving = load(y, false);
            entering = load(y, true);
        }
        if (!IS_PLAIN && has_results && (job.box.is_adaptive || job.rule.copies_alpha))
            bytes = load_within<RUN * CHANNELS, IS_ALIGNED>(
                in_global(task.own_row(y)) + x * CHANNELS, room);

        /* Each barrier serves one channel's prefixes. The warps' totals come all at once where
         * there are registers for that, and else one channel ahead. */
        uint32_t in_warp[CHANNELS];
        auto begin_channel = [&](int c) {
            uint32_t own = 0;
#pragma unroll
            for (int i = 0; i < RUN; i++)
                own += column(i, c);
            in_warp[c] = warp_prefix_sum(own) - own;
            if (lane == WARP - 1)
                warp_totals[c][warp] = in_warp[c] + own;
        };
#pragma unroll
        for (int c = IS_PLAIN ? 0 : CHANNELS - 1; c < CHANNELS; c++)
            begin_channel(c);
        __syncthreads();
        int alphas[RUN] = {};
#pragma unroll
        for (int c = CHANNELS - 1; c >= 0; c--) {
            uint32_t *own = prefixes[c % 2] + threadIdx.x, totals[RUN];
            uint32_t prefix = in_warp[c] + warp_sum(lane < warp ? warp_totals[c][lane] : 0);
#pragma unroll
            for (int i = 0; i < RUN; prefix += column(i++, c))
                own[i * MOST_THREADS] = prefix;
            if (!IS_PLAIN && c > 0)
                begin_channel(c - 1);
            __syncthreads();
            if (!warp_has_results)
                continue;
            auto prefix_at = [&](int offset) {
                return *reinterpret_cast<uint32_t *>(
                    reinterpret_cast<char *>(&prefixes[c % 2][place]) + offset);
            };
#pragma unroll
            for (int i = 0; i < RUN; i++)
                totals[i] = prefix_at(job.ends[1][i]) - prefix_at(job.ends[0][i]);
            finish_channel<CHANNELS, IS_WIDE, IS_PLAIN>(job, c, totals, alphas, bytes);
        }
        store_result(IS_ALIGNED, bytes, in_global(image_row(&task.destination, y)) + x * CHANNELS,
                     has_results ? room : 0);
        if (!IS_WIDE) {
            add_samples<CHANNELS, false>(job, leaving.get(), -1, sums);
            add_samples<CHANNELS, false>(job, entering.get(), 1, sums);
        }
#pragma unroll 1
        for (int sign = -1; IS_WIDE && y + 1 < end && sign <= 1; sign += 2) {
            bytes = load(y, sign > 0).get();
            add_samples<CHANNELS, true>(job, bytes, sign, sums);
        }
    }
}

/* The width of strip that takes the fewest threads in all. Two of up to half the most are resident
 * at once, and one then works while the other waits at a barrier. */
int threads_for(const Box &box, const WindowTasks &tasks)
{
    int best = MOST_THREADS, halo = box.before + box.after;
    double least = INFINITY;
    for (int threads = ROUND_UP(halo + 1, WARP); threads <= MOST_THREADS; threads += WARP) {
        double work = 0;
        for (int i = 0; i < tasks.count; i++)
            work += DIVIDE_UP(DIVIDE_UP(tasks.tasks[i].destination.width, RUN), threads - halo);
        work /= MOST_THREADS / threads * (2 * threads > MOST_THREADS ? 0.8 : 1);
        if (work < least) {
            least = work;
            best = threads;
        }
    }
    return best;
}

template <int CHANNELS, bool IS_WIDE>
cudaError_t launch_box(const Box &box, const WindowTasks &tasks)
{
    cudaError_t status =
        launch_tasks(box.is_aligned ? block_kernel<CHANNELS, IS_WIDE, !IS_WIDE>
                                    : block_kernel<CHANNELS, IS_WIDE, false>,
                     tasks, box, SUM_THREADS, [&](const WindowTask &task) {
                         BoxScratch scratch(box, task);
                         return make_int2(DIVIDE_UP(scratch.runs, SUM_THREADS), scratch.blocks);
                     });
    if (status == cudaSuccess)
        status = launch_tasks(first_window_kernel, tasks, box, SUM_THREADS, [&](const auto &task) {
            BoxScratch scratch(box, task);
            return make_int2(DIVIDE_UP(scratch.row_sums, SUM_THREADS),
                             DIVIDE_UP(scratch.segments, windows_per_thread(box)));
        });
    if (status != cudaSuccess)
        return status;
    int threads = threads_for(box, tasks), useful = threads - box.before - box.after;
    auto slide = [&](auto is_aligned) {
        return is_plain(box) ? slide_kernel<CHANNELS, IS_WIDE, !IS_WIDE, is_aligned>
                             : slide_kernel<CHANNELS, IS_WIDE, false, is_aligned>;
    };
    return launch_tasks(box.is_aligned ? slide(std::true_type()) : slide(std::false_type()), tasks,
                        box, threads, [&](const WindowTask &task) {
                            return make_int2(
                                DIVIDE_UP(DIVIDE_UP(task.destination.width, RUN), useful),
                                BoxScratch(box, task).segments);
                        });
}

/* A block does its rows one after another, so a small picture needs short segments. */
int segment_rows(const launch_queue &queue, const task *tasks, int count)
{
    constexpr int LEAST = 4;
    int64_t runs = 0;
    for (const task *task = tasks; task < tasks + count; task++)
        runs += int64_t(task->destination.image.width) * task->destination.image.height / RUN;
    runs *= view_item_count(&tasks->destination);
    return MAX(LEAST, MIN(runs / (queue.multiprocessors * MOST_THREADS), MOST_SEGMENT_ROWS));
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const box_plan &plan = *static_cast<const box_plan *>(tasks->node->plan);
    int past = plan.x.first + plan.x.count;
    Box box = {{},
               plan.rule,
               plan.x,
               plan.y,
               DIVIDE_UP(-plan.x.first, RUN),
               DIVIDE_UP(past, RUN),
               segment_rows(cuda_queue_of(queue)->launch, tasks, count),
               {}};
    for (int i = 0; i < 2 * RUN; i++) {
        int pixel = box.before * RUN + i % RUN + (i < RUN ? plan.x.first : past);
        box.ends[i / RUN][i % RUN] = 4 * (pixel % RUN * MOST_THREADS + pixel / RUN - box.before);
    }
    /* A box's sums all have the sign of its gain, so that can stand for a magnitude. */
    if (plan.direct.rule.sign)
        box.box.gain = plan.direct.rule.sign * fabsf(box.box.gain);
    return describe_samples(queue, tasks, count, box, error) &&
           run_in_portions(
               queue, tasks, count, convolve_window_of,
               [&](const WindowTask &task) { return BoxScratch(box, task).bytes(); },
               [&](const WindowTasks &portion) {
                   return for_samples(box.rule, [&](auto channels, auto is_wide) {
                       return launch_box<channels, is_wide>(box, portion);
                   });
               },
               error);
}

double cost(const node *)
{
    return 2.5 * PICOSECONDS;
}

} // namespace

const implementation box_cuda = {cost, nullptr, run_group, nullptr, at_any_alignment, nullptr};
