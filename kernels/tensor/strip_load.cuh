/* The shape of the one-launch tensor kernel, and how its rows reach shared memory. */
#ifndef KERNELS_TENSOR_STRIP_LOAD_CUH
#define KERNELS_TENSOR_STRIP_LOAD_CUH

#include "kernels/tensor/store.cuh"

/* `blocks` products along an axis reach this far on either side of a tile. */
__host__ __device__ constexpr int reach_of(int blocks)
{
    return (blocks * DEPTH - TILE) / 2;
}

constexpr int MAX_BLOCKS = 6, MAX_REACH = reach_of(MAX_BLOCKS);

struct StripTask {
    bordered_image source;
    image destination;
    int first_row;
    bool source_is_aligned, destination_is_aligned;
};

struct StripJob {
    int rows_per_block; /* a multiple of TILE */
    int radius_x;
    pixel_rule rule;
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
    STRIP_WEIGHTED, /* a blur of colour that is weighted by alpha */
    STRIP_OWN,      /* the finish needs the source's bytes: unsharp, or copied alpha */
};

/* The sizes were chosen by timing on an H100. */
template <int CHANNELS_, int BLOCKS_, StripKind KIND_>
struct StripShape {
    static constexpr int CHANNELS = CHANNELS_, BLOCKS = BLOCKS_;
    static constexpr StripKind KIND = KIND_;
    static constexpr int WARPS = 4, THREADS = WARPS * WARP;

    /* A warp has all the planes of TILES tiles side by side; each of those is a line. One RGB
     * tile's rows are a sector and a half of memory, which matters where memory is the limit. */
    static constexpr bool PAIRS_RGB = CHANNELS == 3 && BLOCKS == 1 && KIND == STRIP_PLAIN;
    static constexpr int TILES = PAIRS_RGB ? 2 : MAX_CHANNELS / CHANNELS, LINES = TILES * CHANNELS;

    /* Thread blocks on a multiprocessor: the most whose registers do not spill. */
    static constexpr bool IS_LEAN = KIND == STRIP_PLAIN || (BLOCKS == 1 && KIND == STRIP_OWN);
    static constexpr int RESIDENT = BLOCKS > 2 || !IS_LEAN || CHANNELS == 2 ? 2
                                    : BLOCKS == 2 || PAIRS_RGB              ? 3
                                                                            : 4;

    static constexpr int WIDTH = WARPS * TILES * TILE;
    static constexpr int REACH = reach_of(BLOCKS), SIDE = BLOCKS * TILE;
    static constexpr int ROW_BYTES = (WIDTH + 2 * SIDE) * CHANNELS;

    /* An odd multiple of this pitch keeps the lanes' loads of 8 pixels in different banks. */
    static constexpr int PITCH_UNIT = CHANNELS == 4 ? 16 : CHANNELS == 2 ? 64 : 32;
    static constexpr int PITCH = (DIVIDE_UP(ROW_BYTES, PITCH_UNIT) | 1) * PITCH_UNIT;
    using Rows = uint8_t[TILE][PITCH];

    using Writer = TileWriter<CHANNELS, TILES>;

    /* Past four blocks the registers hold only the low bytes of the column pass's rows. */
    static constexpr bool HAS_RING = BLOCKS > 4;
    static constexpr int RING_BYTES = HAS_RING ? WARPS * LINES * BLOCKS * DEPTH * TILE : 0;

    /* Steps whose rows are in shared memory. */
    static constexpr int STAGES = HAS_RING ? 2 : PAIRS_RGB ? 4 : 3;
};

/* 16 bytes from global to shared memory. */
DEVICE void copy_async(void *to, const void *from)
{
    uint32_t shared_address = __cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address), "l"(from)
                 : "memory");
}

/* Copies rows to shared memory asynchronously, in aligned chunks. Once a row has arrived, the
 * threads that fetched it move it into place if it was not aligned, and add its border. */
template <typename Shape>
class StripLoader
{
    static constexpr int CHANNELS = Shape::CHANNELS, CHUNK = 16;
    static constexpr int ROW_THREADS = Shape::THREADS / TILE, STEP = ROW_THREADS * CHUNK;
    static constexpr int COPIES = DIVIDE_UP(Shape::ROW_BYTES, STEP);
    const StripJob &job;
    int left;            /* the strip's first result */
    int row, first_byte; /* in the strip */
    bool is_plain;       /* its rows are aligned, and have no border */

    DEVICE bool has_copy(int n) const
    {
        return (n + 1) * STEP <= Shape::ROW_BYTES || first_byte + n * STEP < Shape::ROW_BYTES;
    }

    /* In the image's row. */
    DEVICE int own_byte() const
    {
        return (left - Shape::SIDE) * CHANNELS + first_byte;
    }

    DEVICE const uint8_t *own_row(int top) const
    {
        return extended_row(job.source(), job.task().first_row - Shape::REACH + top + row);
    }

    /* How far from its place a row arrives: -8 to 7, which the strip has to spare at its ends. */
    static DEVICE int displacement(const uint8_t *pixels)
    {
        static_assert(Shape::SIDE - Shape::REACH >= CHUNK / 2);
        return int((uintptr_t(pixels) + CHUNK / 2) % CHUNK) - CHUNK / 2;
    }

    /* A chunk may pass the end of a row, but not that of the image's memory. */
    DEVICE void fetch_with_care(uint8_t *to, const uint8_t *pixels) const
    {
        image source = job.source().image;
        int row_bytes = source.width * CHANNELS, first = own_byte() - displacement(pixels);
        const uint8_t *last_row = image_row(&source, source.stride > 0 ? source.height - 1 : 0);
        int whole_end = last_row - pixels < CHUNK ? row_bytes - CHUNK + 1 : row_bytes;
#pragma unroll
        for (int n = 0, at = first; n < COPIES; n++, at += STEP) {
            if (has_copy(n) && !pixels)
                reinterpret_cast<Bytes<CHUNK> *>(to + n * STEP)->fill(job.task().source.outside);
            else if (has_copy(n) && at > -CHUNK && at < whole_end)
                copy_async(to + n * STEP, pixels + at);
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

    /* In the order in which no chunk overwrites what a later one needs. */
    DEVICE void move_into_place(uint8_t *line, int offset) const
    {
#pragma unroll 1
        for (int turn = 0; turn < COPIES; turn++) {
            int at = unhoisted(first_byte) + (offset < 0 ? COPIES - 1 - turn : turn) * STEP;
            Bytes<CHUNK + 8> bytes;
#pragma unroll
            for (int i = 0; i < 3; i++)
                bytes.set_part(i, Bytes<8>::load(line + clamp_to(at + (offset & -8) + 8 * i,
                                                                 Shape::ROW_BYTES - 8)));
            __syncwarp();
            if (at < Shape::ROW_BYTES)
                reinterpret_cast<Bytes<CHUNK> &>(line[at]) = bytes.template from<CHUNK>(offset & 7);
        }
    }

    DEVICE void add_border(uint8_t *line, const uint8_t *pixels) const
    {
        const bordered_image &source = job.task().source;
        int left = unhoisted(this->left);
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
    DEVICE StripLoader(const StripJob &strip_job, int first_result)
        : job(strip_job), left(first_result), row(threadIdx.x / ROW_THREADS),
          first_byte(threadIdx.x % ROW_THREADS * CHUNK),
          is_plain(job.task().source_is_aligned && left >= Shape::SIDE &&
                   left + Shape::WIDTH + Shape::SIDE <= job.task().source.image.width)
    {
    }

    /* `top` counts from REACH above the first result. */
    DEVICE void fetch(typename Shape::Rows &rows, int top) const
    {
        uint8_t *to = &rows[row][first_byte];
        image source = job.source().image;
        int source_top = job.task().first_row - Shape::REACH + top;
        if (!is_plain || source_top < 0 || source_top + TILE > source.height) {
            fetch_with_care(to, own_row(top));
            return;
        }
        const uint8_t *from = image_row(&source, source_top + row) + own_byte();
#pragma unroll
        for (int n = 0; n < COPIES; n++)
            if (has_copy(n))
                copy_async(to + n * STEP, from + n * STEP);
    }

    /* For the rows of a fetch that has arrived. */
    DEVICE void complete(typename Shape::Rows &rows, int top) const
    {
        if (is_plain)
            return;
        const uint8_t *pixels = own_row(top);
        __syncwarp();
        if (!job.task().source_is_aligned) {
            move_into_place(rows[row], displacement(pixels));
            __syncwarp();
        }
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
