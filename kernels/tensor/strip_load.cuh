/* The shape of the one-launch tensor kernel, and how its rows reach shared memory. */
#ifndef KERNELS_TENSOR_STRIP_LOAD_CUH
#define KERNELS_TENSOR_STRIP_LOAD_CUH

#include "kernels/tensor/store.cuh"

/* `blocks` products along an axis reach this far on either side of a tile. */
__host__ __device__ constexpr int reach_of(int blocks)
{
    return (blocks * DEPTH - TILE) / 2;
}

constexpr int MAX_BLOCKS = 4, MAX_REACH = reach_of(MAX_BLOCKS);

struct StripTask {
    bordered_image source;
    image destination;
    int first_row;
    bool source_is_aligned, destination_is_aligned;
};

struct StripJob {
    int rows_per_block; /* a multiple of TILE */
    int radius_x;
    int start; /* sum_start() */
    /* The column taps may be scaled by a power of two, and `rule` with them. */
    bool has_short_columns; /* which are then bytes */
    bool has_top_bytes;     /* each sum's highest byte is then its result */
    pixel_rule rule;
    const struct srgb_tables *tables;
    Batch batch;
    alignas(16) int16_t taps[2][ROUND_UP(2 * MAX_REACH + 1, 8)]; /* by Axis, from -MAX_REACH on */
    /* The grid's z is the task or the item. A TaskGroup's search would take registers that some
     * shapes cannot spare. */
    StripTask tasks[MAX_GROUP_TASKS];

    DEVICE const StripTask &task() const
    {
        return tasks[batch.count > 1 ? 0 : blockIdx.z];
    }

    DEVICE bordered_image source() const
    {
        bordered_image source = task().source;
        source.image.pixels += unhoisted(blockIdx.z) * batch.source_stride;
        return source;
    }

    DEVICE image destination() const
    {
        image destination = task().destination;
        destination.pixels += unhoisted(blockIdx.z) * batch.destination_stride;
        return destination;
    }
};

enum StripKind {
    STRIP_PLAIN,
    STRIP_OWN,              /* the finish needs the source's bytes: unsharp, or copied alpha */
    STRIP_WEIGHTED,         /* a blur of colour that is weighted by alpha */
    STRIP_WEIGHTED_UNSHARP, /* which needs the source's bytes too */
    STRIP_LINEAR,           /* is_plain_linear() */
};

constexpr bool has_wide_samples(StripKind kind)
{
    return kind != STRIP_PLAIN && kind != STRIP_OWN;
}

/* The sizes were chosen by timing on an H100. */
template <int CHANNELS_, int BLOCKS_, StripKind KIND_>
struct StripShape {
    static constexpr int CHANNELS = CHANNELS_, BLOCKS = BLOCKS_;
    static constexpr StripKind KIND = KIND_;
    static constexpr bool IS_WEIGHTED = KIND == STRIP_WEIGHTED || KIND == STRIP_WEIGHTED_UNSHARP;
    static constexpr bool NEEDS_OWN = KIND == STRIP_OWN || KIND == STRIP_WEIGHTED_UNSHARP;
    static constexpr int WARPS = 4, THREADS = WARPS * WARP;

    /* A warp has all the planes of TILES tiles side by side; each of those is a line. Two RGB tiles
     * share a step's overhead where there are registers for that, and fill whole sectors of memory.
     */
    static constexpr bool PAIRS_RGB =
        CHANNELS == 3 && !has_wide_samples(KIND) && BLOCKS <= (NEEDS_OWN ? 1 : 2);
    static constexpr int TILES = PAIRS_RGB ? 2 : MAX_CHANNELS / CHANNELS, LINES = TILES * CHANNELS;

    /* Thread blocks on a multiprocessor: the most whose registers do not spill. */
    static constexpr int resident()
    {
        bool is_plain = KIND == STRIP_PLAIN;
        if (PAIRS_RGB)
            return BLOCKS == 1 ? 3 : 2;
        if (BLOCKS == 1)
            return has_wide_samples(KIND) || CHANNELS == 2 ? 3 : 4;
        return BLOCKS == 2 && (CHANNELS == 3 || (is_plain && CHANNELS != 2)) ? 3 : 2;
    }
    static constexpr int RESIDENT = resident();

    static constexpr int WIDTH = WARPS * TILES * TILE;
    static constexpr int REACH = reach_of(BLOCKS), SIDE = BLOCKS * TILE;
    static constexpr int ROW_BYTES = (WIDTH + 2 * SIDE) * CHANNELS;

    /* An odd multiple of this pitch keeps the lanes' loads of 8 pixels in different banks. */
    static constexpr int PITCH_UNIT = CHANNELS == 4 ? 16 : CHANNELS == 2 ? 64 : 32;
    static constexpr int PITCH = (DIVIDE_UP(ROW_BYTES, PITCH_UNIT) | 1) * PITCH_UNIT;
    using Rows = uint8_t[TILE][PITCH];

    using Writer = TileWriter<CHANNELS, TILES, WARPS>;

    /* Each lane has the table of linear light in a bank of its own. */
    static constexpr int LIGHT_BYTES = KIND == STRIP_LINEAR ? 256 * WARP * sizeof(uint32_t) : 0;

    /* Steps whose rows are in shared memory. */
    static constexpr int STAGES = BLOCKS == 4 && CHANNELS == 4 ? 2
                                  : PAIRS_RGB && BLOCKS == 1   ? 4
                                                               : 3;
};

/* 16 bytes from global to shared memory, without a branch. The rest of their cache line comes too,
 * for the next strip. */
DEVICE void copy_async_if(bool is_wanted, void *to, const void *from)
{
    uint32_t shared_address = __cvta_generic_to_shared(to);
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p cp.async.cg.shared.global.L2::128B "
                 "[%1], [%2], 16; }" ::"r"(int(is_wanted)),
                 "r"(shared_address), "l"(from)
                 : "memory");
}

/* A thread block's part of the source. It lies in shared memory, since there are no registers to
 * spare for it. */
struct alignas(16) StripSource {
    /* Most steps' rows have no border, and need only these. */
    const uint8_t *first; /* the byte that step 0 would begin with */
    int stride, is_aligned;
    int first_plain, plain_steps;

    int left, top; /* the first result's column, and the row of step 0 */
};

/* Copies rows to shared memory asynchronously, in aligned chunks. Once a row has arrived, the
 * threads that fetched it move it into place if it was not aligned, and add its border. */
template <typename Shape>
class StripLoader
{
    static constexpr int CHANNELS = Shape::CHANNELS, CHUNK = 16;
    static constexpr int ROW_THREADS = Shape::THREADS / TILE, STEP = ROW_THREADS * CHUNK;
    static constexpr int COPIES = DIVIDE_UP(Shape::ROW_BYTES, STEP);
    const StripJob &job;
    const StripSource &strip;
    int row, first_byte; /* in the strip */

    DEVICE const uint8_t *plain_row(int step) const
    {
        return rows_below(strip.first, step * TILE + row, strip.stride);
    }

    DEVICE bool has_copy(int n) const
    {
        return (n + 1) * STEP <= Shape::ROW_BYTES || first_byte + n * STEP < Shape::ROW_BYTES;
    }

    /* In the image's row. */
    DEVICE int own_byte() const
    {
        return (strip.left - Shape::SIDE) * CHANNELS + first_byte;
    }

    DEVICE const uint8_t *own_row(int step) const
    {
        return extended_row(job.source(), strip.top + step * TILE + row);
    }

    /* How far from its place a row arrives: -8 to 7, which the strip has to spare at its ends. */
    static DEVICE int displacement(const uint8_t *pixels)
    {
        static_assert(Shape::SIDE - Shape::REACH >= CHUNK / 2);
        return int((uintptr_t(pixels) + CHUNK / 2) % CHUNK) - CHUNK / 2;
    }

    /* A chunk may pass the end of a row, but not that of the image's memory. */
    DEVICE void fetch_row(uint8_t *to, const uint8_t *pixels) const
    {
        image source = job.source().image;
        int row_bytes = source.width * CHANNELS, first = own_byte() - displacement(pixels);
        const uint8_t *last_row = image_row(&source, source.stride > 0 ? source.height - 1 : 0);
        int whole_end = last_row - pixels < CHUNK ? row_bytes - CHUNK + 1 : row_bytes;
#pragma unroll
        for (int n = 0, at = first; n < COPIES; n++, at += STEP) {
            if (has_copy(n) && !pixels)
                reinterpret_cast<Bytes<CHUNK> *>(to + n * STEP)->fill(job.task().source.outside);
            else
                copy_async_if(has_copy(n) && at > -CHUNK && at < whole_end, to + n * STEP,
                              pixels + at);
        }
        if (!pixels || whole_end == row_bytes)
            return;
#pragma unroll 1
        for (int at = max(row_bytes - int(uintptr_t(pixels + row_bytes) % CHUNK), 0);
             at < row_bytes; at++)
            if (at >= first && (at - first) % STEP < CHUNK &&
                first_byte + at - first < Shape::ROW_BYTES)
                to[at - first] = pixels[at];
    }

    DEVICE void move_into_place(uint8_t *line, int offset) const
    {
        Bytes<CHUNK> chunks[COPIES];
        int from = unhoisted(first_byte) + (offset & -8);
#pragma unroll
        for (int n = 0; n < COPIES; n++) {
            Bytes<CHUNK + 8> bytes;
#pragma unroll
            for (int i = 0; i < 3; i++) {
                int at = from + n * STEP + 8 * i;
                at = n == 0 && i == 0 ? max(at, 0) : at;
                at = (n + 1) * STEP >= Shape::ROW_BYTES ? min(at, Shape::ROW_BYTES - 8) : at;
                bytes.set_part(i, Bytes<8>::load(line + at));
            }
            chunks[n] = bytes.template from<CHUNK>(offset & 7);
        }
        __syncwarp();
#pragma unroll
        for (int n = 0; n < COPIES; n++)
            if (has_copy(n))
                reinterpret_cast<Bytes<CHUNK> &>(line[first_byte + n * STEP]) = chunks[n];
    }

    DEVICE void add_border(uint8_t *line, const uint8_t *pixels) const
    {
        const bordered_image &source = job.task().source;
        int left = strip.left;
        int width = source.image.width, before = max(job.radius_x - left, 0);
        int after = max(min(left + Shape::WIDTH - width, 0) + job.radius_x, 0);
        uint8_t *first = line + (Shape::SIDE - left) * CHANNELS;
#pragma unroll 1
        for (int i = first_byte / CHUNK; i < before + after; i += ROW_THREADS) {
            int x = i < before ? -1 - i : width + i - before;
            int inside = border_index(source.border, x, width);
            bool is_here = unsigned(inside - left + Shape::REACH) < Shape::WIDTH + 2 * Shape::REACH;
            const uint8_t *from = (is_here ? first : pixels) + inside * CHANNELS;
            uint8_t samples[CHANNELS];
#pragma unroll
            for (int c = 0; c < CHANNELS; c++)
                samples[c] = inside < 0 ? source.outside >> 8 * c : from[c];
#pragma unroll
            for (int c = 0; c < CHANNELS; c++)
                first[x * CHANNELS + c] = samples[c];
        }
    }

public:
    /* (x, y) is the first result. */
    static DEVICE StripSource describe(const StripJob &job, int x, int y, int steps)
    {
        image source = job.source().image;
        bool is_aligned = job.task().source_is_aligned;
        int right = x + Shape::WIDTH + Shape::SIDE + (is_aligned ? 0 : CHUNK / 2);
        int top = job.task().first_row - Shape::REACH + y;
        int first_plain = DIVIDE_UP(max(-top, 0), TILE),
            plain_end = min((source.height - top) / TILE, steps);
        bool is_inner = x >= Shape::SIDE && right <= source.width;
        return {image_row(&source, top) + (x - Shape::SIDE) * CHANNELS,
                int(source.stride),
                is_aligned,
                first_plain,
                is_inner ? max(plain_end - first_plain, 0) : 0,
                x,
                top};
    }

    DEVICE StripLoader(const StripJob &strip_job, const StripSource &source)
        : job(strip_job), strip(source), row(threadIdx.x / ROW_THREADS),
          first_byte(threadIdx.x % ROW_THREADS * CHUNK)
    {
    }

    DEVICE bool is_plain(int step) const
    {
        return unsigned(step - strip.first_plain) < strip.plain_steps;
    }

    /* For a step that is_plain(). */
    DEVICE const uint8_t *first_chunk(int step) const
    {
        uintptr_t address = uintptr_t(plain_row(step) + (first_byte + CHUNK / 2));
        return reinterpret_cast<const uint8_t *>(address - address % CHUNK);
    }

    DEVICE void fetch_plain_if(bool is_wanted, typename Shape::Rows &rows,
                               const uint8_t *first_chunk) const
    {
#pragma unroll
        for (int n = 0; n < COPIES; n++)
            copy_async_if(is_wanted & has_copy(n), &rows[row][first_byte + n * STEP],
                          first_chunk + n * STEP);
    }

    /* For any step. */
    DEVICE void fetch(typename Shape::Rows &rows, int step) const
    {
        fetch_row(&rows[row][first_byte], own_row(step));
    }

    DEVICE bool arrives_complete(int step) const
    {
        return is_plain(step) & strip.is_aligned;
    }

    /* For the rows of a fetch that has arrived. */
    DEVICE void complete(typename Shape::Rows &rows, int step) const
    {
        const uint8_t *pixels = is_plain(step) ? plain_row(step) : own_row(step);
        __syncwarp();
        if (!strip.is_aligned)
            move_into_place(rows[row], displacement(pixels));
        if (is_plain(step))
            return;
        __syncwarp();
        if (pixels)
            add_border(rows[row], pixels);
    }

    /* Every step ends a group of copies, if only an empty one. */
    static DEVICE void end_group()
    {
        asm volatile("cp.async.commit_group;" ::: "memory");
    }

    static DEVICE void await_oldest_group()
    {
        asm volatile("cp.async.wait_group %0;" ::"n"(Shape::STAGES - 2) : "memory");
    }
};

#endif
