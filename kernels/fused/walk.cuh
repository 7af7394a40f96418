/* The walk that all of `fused`'s kernels share. A warp goes down a strip of the image; each thread
 * loads its bytes of a row with their neighbours, hands them to an operation that keeps the column
 * pass in registers, and stores the row that this completes. Rows that are not aligned are shifted
 * in registers, by kernels of their own. */
#ifndef KERNELS_FUSED_WALK_CUH
#define KERNELS_FUSED_WALK_CUH

#include "kernels/convolve/finish.cuh"
#include "kernels/unaligned.cuh"

#include <algorithm>

constexpr int FUSED_THREADS = 64;
constexpr int FUSED_MAX_RADIUS = 4, FUSED_TAPS = 2 * FUSED_MAX_RADIUS + 1;
constexpr int FUSED_MAX_TERMS = 5;

struct FusedTask {
    bordered_image source;
    image destination;
    int first_row;
    int strips;
};

struct FusedJob {
    int rows_per_warp; /* with the halo, at most WARP: a lane looks after each source row */
    pixel_rule rule;
    int start; /* sum_start() */
    int narrow_shift;
    /* The first tap lies at minus the operation's radius. */
    struct Term {
        int row[FUSED_TAPS], column[FUSED_TAPS];
        int row_pairs[FUSED_MAX_RADIUS + 1]; /* two int16 taps to a word */
    } terms[FUSED_MAX_TERMS];
    TaskGroup<FusedTask> tasks;
};

/* The sizes of an operation whose threads compute BYTES_ bytes of each row. */
template <int CHANNELS_, int RADIUS_, int BYTES_, int PREFETCH_, int ROWS_ = WARP - 2 * RADIUS_>
struct FusedShape {
    static constexpr int CHANNELS = CHANNELS_, RADIUS = RADIUS_, BYTES = BYTES_;
    static constexpr int PREFETCH = PREFETCH_; /* rows on their way from memory */
    static constexpr int ROWS = ROWS_;         /* of results, for a warp on a large image */
    static constexpr bool MAY_NEED_OWN = true;
    static constexpr int TAPS = 2 * RADIUS + 1, REACH = RADIUS * CHANNELS;
    static constexpr int HALO = REACH <= 4 ? 4 : REACH <= 8 ? 8 : 16; /* a size of load */
    using Window = Bytes<HALO + BYTES + HALO>;
    using Result = Bytes<BYTES>;

    /* Where in the window `tap` of the result's byte `index` lies. */
    static DEVICE constexpr int under(int index, int tap)
    {
        return HALO + index + (tap - RADIUS) * CHANNELS;
    }
};

/* Unless rows are aligned, a lane stores the end of its own bytes with the start of the next one's.
 * The last lane then only supplies those, and a row begins with one that has none of its own. */
__host__ __device__ constexpr int storing_lanes(bool is_aligned)
{
    return is_aligned ? WARP : WARP - 1;
}

/* Unlike store_along_warp(), it has no single bytes to store but at a row's ends. `x` is where the
 * thread's bytes begin in the row, and `room` what is left of it from there. */
template <int BYTES>
DEVICE void store_shifted(const Bytes<BYTES> &own, uint8_t *destination, int x, int room)
{
    Bytes<2 *BYTES> both = with_next_lane<BYTES>(own);
    int skipped = -uintptr_t(destination) % BYTES;
    if (threadIdx.x % WARP < storing_lanes(false) && skipped < room)
        both.template from<BYTES>(skipped).store_between(destination + skipped, -x - skipped,
                                                         room - skipped);
}

/* The few threads whose windows cross an end of the row read them from a copy in shared memory,
 * with the border filled in. The walk itself then has no border code. */
template <typename Op, bool IS_ALIGNED>
struct alignas(16) EdgePatch {
    static constexpr int AFTER = Op::HALO + Fetched<Op::BYTES, IS_ALIGNED>::EXTRA;
    static constexpr int ORIGIN = MAX(Op::HALO, Op::BYTES); /* keeps the threads' bytes aligned */
    static constexpr int MOST_THREADS = DIVIDE_UP(AFTER + Op::BYTES - 1, Op::BYTES);
    static constexpr int PITCH = ROUND_UP(ORIGIN + MOST_THREADS * Op::BYTES + AFTER, Op::BYTES);
    uint8_t sides[2][WARP][PITCH];
    uint8_t constant_row[PITCH];
};

template <typename Op, bool IS_ALIGNED>
class StripReader
{
    using Patch = EdgePatch<Op, IS_ALIGNED>;
    const uint8_t *base, *constant_row;
    int stride;
    int lane_row; /* the source row that this lane looks after, or -1 for the constant */
    bool is_patched;

    /* Copies this lane's row for the threads in `lanes`, and points those at the copy. */
    DEVICE void patch_side(const bordered_image &source, uint8_t (&side)[WARP][Patch::PITCH],
                           unsigned lanes, int x)
    {
        int lane = threadIdx.x % WARP;
        int first_x = __shfl_sync(~0U, x, __ffs(lanes) - 1);
        const uint8_t *row = lane_row < 0 ? nullptr : image_row(&source.image, lane_row);
        int row_bytes = source.image.width * Op::CHANNELS;
#pragma unroll 2
        for (int i = -Op::HALO; i < __popc(lanes) * Op::BYTES + Op::HALO; i += 4) {
            /* Counted from HALO pixels before the row, so that the offset is not negative. */
            int at = first_x + i, offset = at + Op::HALO * Op::CHANNELS;
            *reinterpret_cast<uint32_t *>(&side[lane][Patch::ORIGIN + i]) =
                !row || at < 0 || at + 4 > row_bytes
                    ? extended_word(source, row, -Op::HALO, offset, Op::CHANNELS)
                : IS_ALIGNED ? Bytes<4>::load(row + at).words[0]
                             : Bytes<4>::load(row + at, 4).words[0];
        }
        if (lanes >> lane & 1) {
            base = &side[0][Patch::ORIGIN + x - first_x];
            stride = Patch::PITCH;
            is_patched = true;
        }
    }

    template <int SIZE>
    static DEVICE void load_part(typename Op::Window &window, const uint8_t *own, int offset)
    {
        constexpr int UNIT = MIN(SIZE, Op::BYTES);
#pragma unroll
        for (int done = 0; done < SIZE; done += UNIT) {
            Bytes<UNIT> part = Bytes<UNIT>::load(own + offset + done);
#pragma unroll
            for (int i = 0; i < part.WORDS; i++)
                window.words[(Op::HALO + offset + done) / 4 + i] = part.words[i];
        }
    }

    DEVICE const uint8_t *own_bytes(int index) const
    {
        int row = __shfl_sync(~0U, lane_row, index);
        return row < 0 ? constant_row : base + int64_t(is_patched ? index : row) * stride;
    }

public:
    using Window = Fetched<sizeof(typename Op::Window), IS_ALIGNED>;

    /* `x` is the thread's first byte in a row, and the strip has `count` rows from `top` on. */
    DEVICE StripReader(const bordered_image &source, Patch &patch, int x, int top, int count)
    {
        int lane = threadIdx.x % WARP, row_bytes = source.image.width * Op::CHANNELS;
        lane_row = border_index(source.border, top + min(lane, count - 1), source.image.height);
        if (lane < Patch::PITCH / 4)
            reinterpret_cast<uint32_t *>(patch.constant_row)[lane] = source.outside;
        constant_row = patch.constant_row + Patch::ORIGIN;

        bool is_inside = (IS_ALIGNED || x >= 0) && x < row_bytes;
        base = is_inside ? source.image.pixels + x : constant_row;
        stride = is_inside ? source.image.stride : 0;
        is_patched = false;
        bool on_left = is_inside && x < Op::HALO;
        bool on_right = is_inside && !on_left && x + Op::BYTES + Patch::AFTER > row_bytes;
#pragma unroll 1
        for (int side = 0; side < 2; side++)
            if (unsigned lanes = __ballot_sync(~0U, side ? on_right : on_left))
                patch_side(source, patch.sides[side], lanes, x);
        __syncwarp();
    }

    /* All lanes call these together. */
    DEVICE Window window(int index) const
    {
        const uint8_t *own = own_bytes(index);
        if constexpr (IS_ALIGNED) {
            Window window;
            load_part<Op::BYTES>(window.bytes, own, 0);
            load_part<Op::HALO>(window.bytes, own, -Op::HALO);
            load_part<Op::HALO>(window.bytes, own, Op::BYTES);
            return window;
        } else {
            return Window::load(own - Op::HALO);
        }
    }

    DEVICE typename Op::Result centre(int index) const
    {
        if constexpr (IS_ALIGNED)
            return Op::Result::load(own_bytes(index));
        else
            return Fetched<Op::BYTES, false>::load(own_bytes(index)).get();
    }
};

/* An operation is a FusedShape with
 *   void push(job, window)     takes the next source row
 *   Result finish(job, own)    gives the row RADIUS above that, whose source bytes are `own`
 * WITH_OWN is a constant because even a skipped load would make the finish wait for the rows that
 * are on their way. */
template <typename Op, bool IS_ALIGNED, bool WITH_OWN>
DEVICE void walk(const FusedJob &job, const image &result_image,
                 const StripReader<Op, IS_ALIGNED> &reader, int x, int top, int count)
{
    typename StripReader<Op, IS_ALIGNED>::Window ahead[Op::PREFETCH];
#pragma unroll
    for (int n = 0; n < Op::PREFETCH; n++)
        ahead[n] = reader.window(n);

    Op op = {};
    uint8_t *destination = image_row(&result_image, top) + x;
    int room = result_image.width * Op::CHANNELS - x;
#pragma unroll 1
    for (int turn = 0; turn < count; turn += Op::PREFETCH) {
#pragma unroll
        for (int n = 0; n < Op::PREFETCH; n++) {
            int index = turn + n;
            typename Op::Result own = {};
            if (WITH_OWN)
                own = reader.centre(clamp_to(index - Op::RADIUS, count - 1));
            op.push(job, ahead[n].get());
            ahead[n] = reader.window(min(index + Op::PREFETCH, count - 1));
            if (index < 2 * Op::RADIUS || index >= count)
                continue;
            typename Op::Result result = op.template finish<WITH_OWN>(job, own);
            if (WITH_OWN && Op::CHANNELS % 2 == 0)
                result = with_own_alpha(job.rule, result, own);
            if (IS_ALIGNED)
                result.store(destination, room);
            else
                store_shifted(result, destination, x, room);
            destination += result_image.stride;
        }
    }
}

template <typename Op, bool IS_ALIGNED>
__global__ void __launch_bounds__(FUSED_THREADS, !IS_ALIGNED)
    fused_kernel(const __grid_constant__ FusedJob job)
{
    __shared__ EdgePatch<Op, IS_ALIGNED> patches[FUSED_THREADS / WARP];
    int2 block;
    FusedTask task = job.tasks.find_item(block);
    /* The shuffle tells the compiler that the value is the same throughout the warp. */
    int warp = block.x * (FUSED_THREADS / WARP) + __shfl_sync(~0U, threadIdx.x / WARP, 0);
    int x =
        (warp % task.strips * storing_lanes(IS_ALIGNED) + int(threadIdx.x % WARP) - !IS_ALIGNED) *
        Op::BYTES;
    int top = warp / task.strips * job.rows_per_warp;
    if (top >= task.destination.height)
        return;
    int count = min(job.rows_per_warp, task.destination.height - top) + 2 * Op::RADIUS;
    StripReader<Op, IS_ALIGNED> reader(task.source, patches[threadIdx.x / WARP], x,
                                       task.first_row + top - Op::RADIUS, count);
    if (Op::MAY_NEED_OWN && rule_needs_own(job.rule))
        walk<Op, IS_ALIGNED, Op::MAY_NEED_OWN>(job, task.destination, reader, x, top, count);
    else
        walk<Op, IS_ALIGNED, false>(job, task.destination, reader, x, top, count);
}

struct FusedKernel {
    kernel_entry entry;
    const void *unaligned;
    int radius, bytes, rows;
};

template <typename Op>
constexpr FusedKernel fused_kernel_of()
{
    return {{(const void *)fused_kernel<Op, true>, FUSED_THREADS, 0},
            (const void *)fused_kernel<Op, false>,
            Op::RADIUS,
            Op::BYTES,
            Op::ROWS};
}

/* Long walks repeat fewer halo rows, but a small image needs short ones to occupy the device. */
inline int rows_per_warp(const launch_queue &queue, const FusedKernel &kernel, int64_t strip_rows)
{
    constexpr int LEAST_ROWS = 4, WARPS_PER_MULTIPROCESSOR = 16;
    int warps = queue.multiprocessors * WARPS_PER_MULTIPROCESSOR;
    return MAX(LEAST_ROWS, MIN(strip_rows / warps, kernel.rows)) & ~1;
}

/* `job` lacks only the tasks and their division. */
inline bool launch_walk(queue *queue, const FusedKernel &kernel, FusedJob &job, const task *tasks,
                        int count, window_finder window_of, gpufilter_error *error)
{
    const launch_queue &launcher = cuda_queue_of(queue)->launch;
    bool is_aligned = tasks_are_aligned(tasks, count);
    auto strips_of = [&](const image &image) {
        int lanes = DIVIDE_UP(image_row_bytes(&image), kernel.bytes) + !is_aligned;
        return DIVIDE_UP(lanes, storing_lanes(is_aligned));
    };
    job.tasks.batch = batch_of(*tasks);
    int64_t strip_rows = 0;
    for (int i = 0; i < count; i++)
        strip_rows += int64_t(strips_of(tasks[i].source.image)) * tasks[i].destination.image.height;
    job.rows_per_warp = rows_per_warp(launcher, kernel, strip_rows * job.tasks.batch.count);
    for (int i = 0; i < count; i++) {
        const image &source = tasks[i].source.image, &destination = tasks[i].destination.image;
        window window = window_of(tasks[i].node);
        int strips = strips_of(source);
        int warps = strips * DIVIDE_UP(destination.height, job.rows_per_warp);
        job.tasks.add({with_border(source, window.border, window.outside), destination,
                       task_first_row(&tasks[i]), strips},
                      DIVIDE_UP(warps, FUSED_THREADS / WARP));
    }
    return launch_check(launch(is_aligned ? kernel.entry.function : kernel.unaligned,
                               job.tasks.grid(), FUSED_THREADS, launcher, job),
                        error);
}

/* The column pass in transposed form: sums[j] holds what is known of the result j rows further
 * down. Each step writes to another register than it reads, so the window slides without moves or
 * unrolling. */
template <int TAPS, typename Number = int>
struct ColumnSums {
    Number sums[TAPS];

    /* `share(tap)` is what the new row adds under that column tap. */
    template <typename Share>
    DEVICE void push(Number start, Share share)
    {
#pragma unroll
        for (int j = 0; j < TAPS; j++)
            sums[j] = (j + 1 < TAPS ? sums[j + 1] : start) + share(TAPS - 1 - j);
    }

    DEVICE Number finished() const
    {
        return sums[0];
    }
};

#endif
