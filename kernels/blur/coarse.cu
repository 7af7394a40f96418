/* Wide Gaussians: one kernel reduces the source to a grid, one blurs that along an axis, and one
 * enlarges it and finishes. Grids are planes of floats. */
#include "kernels/blur/samples.cuh"

C_LINKAGE_BEGIN
#include "ops/blur/coarse.h"
C_LINKAGE_END

namespace
{

constexpr int WARPS = 4, THREADS = WARPS * WARP;
constexpr int BLUR_RESULTS = 16, ENLARGE_PIXELS = 4; /* for a thread */
static_assert(COARSE_TAP_RUN == BLUR_RESULTS / 2);

struct Axis {
    coarse_spacing spacing;
    const float *taps;
    int8_t spline[2 * MAX_GRID_STEP]; /* its weights, over spline_support() */
};

struct Coarse : SampleRule {
    struct Term {
        Axis x, y;
        float weight_total, gain;
        shares down[MAX_GRID_STEP]; /* by phase */
    } terms[2];
    int term_count;
    int current;  /* the term that is being reduced or blurred */
    bool along_y; /* which blur */
    int rows;     /* that a thread enlarges */
};

/* A channel after another, each of `rows` that are `pitch` apart. */
struct Planes {
    float *samples;
    int rows, pitch;

    DEVICE float *row(int channel, int y) const
    {
        return samples + (size_t(channel) * rows + y) * pitch;
    }
};

/* A term's part of a task's scratch. Each blur transposes. */
struct Grids {
    interval x, y;                 /* the points around the results */
    interval reduced_x, reduced_y; /* and those under them */
    Planes reduced, transposed, blurred;
    float *end;

    /* The second blur writes over what the first has read. */
    __host__ __device__ Grids(const Coarse &job, int index, const WindowTask &task, float *memory)
    {
        const Coarse::Term &term = job.terms[index];
        x = points_around(term.x.spacing, {task.left, task.destination.width});
        y = points_around(term.y.spacing, {task.top, task.destination.height});
        reduced_x = points_under(term.x.spacing, x);
        reduced_y = points_under(term.y.spacing, y);
        reduced = {memory, reduced_y.count, ROUND_UP(reduced_x.count, WARP)};
        blurred = {memory, y.count, reduced.pitch};
        transposed = {memory + size_t(job.rule.channels) * reduced.rows * reduced.pitch,
                      reduced_x.count, ROUND_UP(y.count, WARP)};
        end = transposed.samples + size_t(job.rule.channels) * transposed.rows * transposed.pitch;
    }
};

__host__ DEVICE Grids grids_of(const Coarse &job, int index, const WindowTask &task)
{
    Grids first(job, 0, task, reinterpret_cast<float *>(task.scratch));
    return index ? Grids(job, 1, task, first.end) : first;
}

/* That a warp's pixels cover, however they are aligned. */
__host__ DEVICE int points_per_warp(coarse_spacing axis)
{
    return (WARP * RUN - (RUN - 1) - spline_support(axis).count) / axis.step + 1;
}

/* Gaps keep pixels that are an even step apart in different banks. */
__host__ __device__ constexpr unsigned spread(unsigned pixel)
{
    return pixel + pixel / WARP * 4;
}

/* A warp has a stretch of one row of the grid. Bytes in aligned rows have kernels of their own,
 * which need fewer registers. */
template <int CHANNELS, bool IS_WIDE, bool IS_ALIGNED>
__global__ void __launch_bounds__(THREADS, 1)
    reduce_kernel(const __grid_constant__ WindowJob<Coarse> job)
{
    __shared__ alignas(16) int columns[WARPS][CHANNELS][spread(WARP * RUN)];
    int2 block;
    WindowTask task = job.find(block);
    Grids grids = grids_of(job, job.current, task);
    const Coarse::Term &term = job.terms[job.current];
    int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    int row = block.y * WARPS + warp;
    if (row >= grids.reduced_y.count)
        return;
    int step_x = term.x.spacing.step, step_y = term.y.spacing.step;
    interval across = spline_support(term.x.spacing), down = spline_support(term.y.spacing);
    int most = points_per_warp(term.x.spacing), first = block.x * most;
    int count = min(most, grids.reduced_x.count - first);
    /* Of the first point's first pixel, in the source. */
    int x = (grids.reduced_x.first + first) * step_x + across.first - task.left + task.first_column;
    int y = (grids.reduced_y.first + row) * step_y + down.first - task.top + task.first_row;
    int left = x & -RUN, own = left + lane * RUN;
    RunColumn<CHANNELS> column(task.source, own * CHANNELS, CHANNELS, IS_ALIGNED || job.is_aligned);

    if (own < x + (count - 1) * step_x + across.count) {
        int sums[RUN * CHANNELS] = {};
        read_rows<CHANNELS, IS_WIDE>(
            column, task.source, y, y + down.count, [&](int at, const Run<CHANNELS> &bytes) {
                add_samples<CHANNELS, IS_WIDE>(job, bytes, term.y.spline[at - y], sums);
            });
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
#pragma unroll
            for (int i = 0, at = c; i < RUN; i += 4, at += 4 * CHANNELS)
                reinterpret_cast<int4 &>(columns[warp][c][spread(lane * RUN) + i]) = {
                    sums[at], sums[at + CHANNELS], sums[at + 2 * CHANNELS],
                    sums[at + 3 * CHANNELS]};
    }
    __syncwarp();
#pragma unroll 1
    for (int point = lane; point < count; point += WARP) {
        int sums[CHANNELS] = {};
#pragma unroll 4
        for (int i = 0; i < across.count; i++)
#pragma unroll
            for (int c = 0; c < CHANNELS; c++)
                sums[c] +=
                    term.x.spline[i] * columns[warp][c][spread(x - left + point * step_x + i)];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            grids.reduced.row(c, row)[first + point] = grid_sample(sums[c], term.weight_total);
    }
}

/* Down the columns of `from`, which become the rows of `to`. */
struct BlurPass {
    Planes from, to;
    int results; /* in a column */

    __host__ __device__ BlurPass(const Coarse &job, const WindowTask &task)
    {
        Grids grids = grids_of(job, job.current, task);
        from = job.along_y ? grids.reduced : grids.transposed;
        to = job.along_y ? grids.transposed : grids.blurred;
        results = job.along_y ? grids.y.count : grids.x.count;
    }

    __host__ __device__ int blocks_down() const
    {
        return DIVIDE_UP(results, WARPS * BLUR_RESULTS);
    }
};

__global__ void __launch_bounds__(THREADS, 4)
    blur_kernel(const __grid_constant__ WindowJob<Coarse> job)
{
    int2 block;
    BlurPass pass(job, job.find(block));
    const Axis &axis = job.along_y ? job.terms[job.current].y : job.terms[job.current].x;
    int channel = block.y / pass.blocks_down(), x = block.x * WARP + threadIdx.x % WARP;
    int top = (block.y % pass.blocks_down() * WARPS + threadIdx.x / WARP) * BLUR_RESULTS;
    if (x >= pass.to.rows || top >= pass.results)
        return;
    /* The taps are padded with zeros, which must not meet a NaN past the last row. */
    const float *column = pass.from.row(channel, top) + x;
    unsigned last = (pass.from.rows - 1 - top) * pass.from.pitch, next = 0;
    auto load_next = [&] {
        float sample = column[min(next, last)];
        next += pass.from.pitch;
        return sample;
    };
    float samples[BLUR_RESULTS + COARSE_TAP_RUN], sums[BLUR_RESULTS] = {};
#pragma unroll
    for (int i = 0; i < BLUR_RESULTS; i++)
        samples[i] = load_next();
#pragma unroll 3
    for (int first = 0; first <= 2 * axis.spacing.radius; first += COARSE_TAP_RUN) {
        auto taps = Bytes<4 * COARSE_TAP_RUN>::load((const uint8_t *)(axis.taps + first));
#pragma unroll
        for (int t = 0; t < COARSE_TAP_RUN; t++)
            samples[BLUR_RESULTS + t] = load_next();
#pragma unroll
        for (int t = 0; t < COARSE_TAP_RUN; t++)
#pragma unroll
            for (int i = 0; i < BLUR_RESULTS; i++)
                sums[i] = fmaf(__uint_as_float(taps.words[t]), samples[i + t], sums[i]);
#pragma unroll
        for (int i = 0; i < BLUR_RESULTS; i++)
            samples[i] = samples[i + COARSE_TAP_RUN];
    }
    float4 *results = reinterpret_cast<float4 *>(pass.to.row(channel, x) + top);
#pragma unroll
    for (int i = 0; i < BLUR_RESULTS; i += 4)
        results[i / 4] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
}

/* A term's way down a thread's pixels. */
template <int CHANNELS>
class Enlarger
{
    static constexpr int SAMPLES = ENLARGE_PIXELS * CHANNELS;
    const float *next_row; /* of the grid's first channel */
    int pitch, plane_size;
    int points[ENLARGE_PIXELS], phase;
    shares across[ENLARGE_PIXELS];
    /* The enlarged rows around the pixels'. With a step of 1 the last is their own. */
    float rise_before[SAMPLES], own[SAMPLES], rise_after[SAMPLES], last[SAMPLES];

    DEVICE void load_next_row(const Coarse::Term &term)
    {
        int degree = term.x.spacing.degree;
#pragma unroll
        for (int i = 0; i < SAMPLES; i++) {
            const float *point = next_row + (i % CHANNELS * plane_size + points[i / CHANNELS]);
            float middle = __ldg(point), before = middle, after = middle;
            if (degree > 1)
                before = __ldg(point - 1);
            if (degree > 0)
                after = __ldg(point + 1);
            float level = blend(across[i / CHANNELS], middle, before - middle, after - middle);
            rise_before[i] = -rise_after[i];
            own[i] = term.y.spacing.degree > 0 ? last[i] : level;
            rise_after[i] = level - own[i];
            last[i] = level;
        }
        next_row += pitch;
    }

public:
    DEVICE void start(const Coarse &job, int index, const WindowTask &task, int x, int y)
    {
        const Coarse::Term &term = job.terms[index];
        coarse_spacing axis = term.x.spacing;
        Grids grids = grids_of(job, index, task);
        int first = task.left + min(x, task.destination.width - 1);
        int point = first / axis.step - grids.x.first, column_phase = first % axis.step;
#pragma unroll
        for (int i = 0; i < ENLARGE_PIXELS; i++) {
            points[i] = point;
            across[i] = shares_at(axis, column_phase);
            if (x + i + 1 < task.destination.width && ++column_phase == axis.step)
                column_phase = 0, point++;
        }
        pitch = grids.blurred.pitch;
        plane_size = grids.blurred.rows * pitch;
        next_row = grids.blurred.row(0, points_around(term.y.spacing, {task.top + y, 1}).first -
                                            grids.y.first);
        phase = (task.top + y) % term.y.spacing.step;
#pragma unroll
        for (int i = 0; i < SAMPLES; i++)
            rise_after[i] = last[i] = 0;
#pragma unroll 1
        for (int i = 0; i <= term.y.spacing.degree; i++)
            load_next_row(term);
    }

    DEVICE void add_row(const Coarse::Term &term, int (&sums)[SAMPLES])
    {
        if (phase == term.y.spacing.step) {
            load_next_row(term);
            phase = 0;
        }
        shares down = term.down[phase++];
#pragma unroll
        for (int i = 0; i < SAMPLES; i++)
            sums[i] += int(blend(down, own[i], rise_before[i], rise_after[i]) * term.gain);
    }
};

bool is_plain(const pixel_rule &rule)
{
    return !rule_is_wide(&rule) && !rule_needs_own(rule) && !rule.sign;
}

template <int CHANNELS, int TERMS, bool IS_PLAIN>
__global__ void __launch_bounds__(THREADS, !IS_PLAIN       ? 1
                                           : CHANNELS >= 3 ? 4
                                                           : 5)
    enlarge_kernel(const __grid_constant__ WindowJob<Coarse> job)
{
    constexpr int SAMPLES = ENLARGE_PIXELS * CHANNELS;
    pixel_rule rule = job.rule;
    if (IS_PLAIN) /* so that the other branches fold away */
        rule.premultiplied = rule.linear = rule.copies_alpha = rule.sign = 0,
        rule.combine = COMBINE_SUM;
    int2 block;
    WindowTask task = job.find(block);
    int x = (block.x * THREADS + threadIdx.x) * ENLARGE_PIXELS, top = block.y * job.rows;
    int room = (task.destination.width - x) * CHANNELS;
    if (__all_sync(~0U, room <= 0))
        return;
    Enlarger<CHANNELS> terms[TERMS];
#pragma unroll
    for (int t = 0; t < TERMS; t++)
        terms[t].start(job, t, task, x, top);
    uint8_t *destination = image_row(&task.destination, top) + x * CHANNELS;
    int start = sum_start(rule), end = min(top + job.rows, task.destination.height);
#pragma unroll 1
    for (int y = top; y < end; y++, destination += task.destination.stride) {
        Bytes<SAMPLES> own = {};
        if (rule_needs_own(rule))
            own = Bytes<SAMPLES>::load_anywhere(task.own_row(y) + x * CHANNELS, room);
        int sums[SAMPLES];
#pragma unroll
        for (int i = 0; i < SAMPLES; i++)
            sums[i] = start;
#pragma unroll
        for (int t = 0; t < TERMS; t++)
            terms[t].add_row(job.terms[t], sums);
        if (CHANNELS % 2 == 0 && rule.premultiplied) {
            /* Rounded floats may leave a colour just above its alpha. */
#pragma unroll
            for (int i = 0; i < SAMPLES; i++)
                sums[i] = min(sums[i], sums[i | (CHANNELS - 1)]);
        }
        store_result(job.is_aligned, finish_sums<CHANNELS>(rule, job.tables, sums, own),
                     destination, room);
    }
}

/* More rows repay a warp's start, but a small picture needs more warps to fill the device. */
int rows_to_enlarge(const WindowTasks &tasks)
{
    constexpr int LEAST = 16, MOST = 40;
    constexpr int PIXELS_PER_MULTIPROCESSOR = 12 << 10; /* in one row of each warp that it gets */
    int64_t pixels = 0;
    for (int i = 0; i < tasks.count; i++)
        pixels += int64_t(tasks.tasks[i].destination.width) * tasks.tasks[i].destination.height;
    pixels *= tasks.batch.count;
    return int(
        MAX(LEAST, MIN(pixels / tasks.queue.multiprocessors / PIXELS_PER_MULTIPROCESSOR, MOST)));
}

cudaError_t launch_coarse(Coarse job, const WindowTasks &tasks)
{
    int channels = job.rule.channels;
    auto reduce = for_samples(job.rule, [&](auto count, auto is_wide) {
        return job.is_aligned ? reduce_kernel<count, is_wide, !is_wide>
                              : reduce_kernel<count, is_wide, false>;
    });
    auto enlarge = for_channels(channels, [&](auto count) {
        return job.term_count > 1   ? enlarge_kernel<count, 2, false>
               : is_plain(job.rule) ? enlarge_kernel<count, 1, true>
                                    : enlarge_kernel<count, 1, false>;
    });
    cudaError_t status = cudaSuccess;
    for (job.current = 0; job.current < job.term_count && status == cudaSuccess; job.current++) {
        const Coarse::Term &term = job.terms[job.current];
        status = launch_tasks(reduce, tasks, job, THREADS, [&](const WindowTask &task) {
            Grids grids = grids_of(job, job.current, task);
            return make_int2(DIVIDE_UP(grids.reduced_x.count, points_per_warp(term.x.spacing)),
                             DIVIDE_UP(grids.reduced_y.count, WARPS));
        });
        for (int axis = 0; axis < 2 && status == cudaSuccess; axis++) {
            job.along_y = axis == 0;
            status = launch_tasks(blur_kernel, tasks, job, THREADS, [&](const WindowTask &task) {
                BlurPass pass(job, task);
                return make_int2(DIVIDE_UP(pass.to.rows, WARP), channels * pass.blocks_down());
            });
        }
    }
    if (status != cudaSuccess)
        return status;
    job.rows = rows_to_enlarge(tasks);
    return launch_tasks(enlarge, tasks, job, THREADS, [&](const WindowTask &task) {
        return make_int2(DIVIDE_UP(task.destination.width, THREADS * ENLARGE_PIXELS),
                         DIVIDE_UP(task.destination.height, job.rows));
    });
}

Axis describe_axis(coarse_spacing spacing, const void *taps)
{
    Axis axis = {spacing, static_cast<const float *>(taps), {}};
    interval support = spline_support(spacing);
    for (int i = 0; i < support.count; i++)
        axis.spline[i] = spline_weight(spacing, support.first + i);
    return axis;
}

/* Not by describe_samples(), since a kernel's tables must be loaded in one call. */
bool describe_terms(queue *queue, const coarse_plan &plan, Coarse &job, gpufilter_error *error)
{
    host_table tables[5];
    const void *addresses[COUNT_OF(tables)];
    int count = 2 * plan.term_count;
    for (int i = 0; i < count; i++) {
        const coarse_axis &axis = i % 2 ? plan.terms[i / 2].y : plan.terms[i / 2].x;
        size_t taps = ROUND_UP(2 * axis.spacing.radius + 1, COARSE_TAP_RUN);
        tables[i] = {axis.key, axis.taps, taps * sizeof(float)};
    }
    tables[count] = srgb_host_table();
    if (!cuda_load_tables(cuda_queue_of(queue), tables, count + plan.direct.rule.linear, addresses,
                          error))
        return false;
    job.rule = plan.direct.rule;
    if (job.rule.linear)
        job.tables = static_cast<const struct srgb_tables *>(addresses[count]);
    job.term_count = plan.term_count;
    for (int t = 0; t < plan.term_count; t++) {
        const coarse_term &term = plan.terms[t];
        job.terms[t] = {describe_axis(term.x.spacing, addresses[2 * t]),
                        describe_axis(term.y.spacing, addresses[2 * t + 1]),
                        term.weight_total,
                        term.gain,
                        {}};
        for (int phase = 0; phase < term.y.spacing.step; phase++)
            job.terms[t].down[phase] = shares_at(term.y.spacing, phase);
    }
    return true;
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const coarse_plan &plan = *static_cast<const coarse_plan *>(tasks->node->plan);
    Coarse job = {};
    job.is_aligned = tasks_are_aligned(tasks, count);
    auto scratch_for = [&](const WindowTask &task) {
        return size_t(reinterpret_cast<uint8_t *>(grids_of(job, job.term_count - 1, task).end) -
                      task.scratch);
    };
    return describe_terms(queue, plan, job, error) &&
           run_in_portions(
               queue, tasks, count, convolve_window_of, scratch_for,
               [&](const WindowTasks &portion) { return launch_coarse(job, portion); }, error);
}

double cost(const node *node)
{
    const coarse_plan &plan = *static_cast<const coarse_plan *>(node->plan);
    double per_term = 1.5, per_product = 0.1;
    return (per_term * plan.term_count + per_product * coarse_plan_products(&plan)) * PICOSECONDS;
}

} // namespace

const implementation coarse_cuda = {cost, nullptr, run_group, nullptr, at_any_alignment, nullptr};
