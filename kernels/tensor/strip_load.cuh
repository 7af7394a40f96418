/* The shape of the one-launch tensor kernel, and how its rows reach shared memory. */
#ifndef KERNELS_TENSOR_STRIP_LOAD_CUH
#define KERNELS_TENSOR_STRIP_LOAD_CUH

#include "kernels/tensor/store.cuh"

/* `blocks` products along an axis reach this far on either side of a tile. */
__host__ __device__ constexpr int reach_of(int blocks)
{
    return (blocks * DEPTH - TILE) / 2;
}

/* The ends of the extended rows, prepared so that the kernel has no border code: for each row from
 * reach_of() above the first result, `side` pixels before the row, then those from `right` on. */
struct Margins {
    uint8_t *pixels;
    int side, right;

    __host__ __device__ int width() const
    {
        return 2 * side + TILE;
    }
};

struct StripTask {
    bordered_image source;
    image destination;
    int first_row;
    Margins margins;
};

struct StripJob {
    int rows_per_block; /* a multiple of TILE */
    pixel_rule rule;
    const BandBlock *bands; /* the rows' blocks, then the columns' */
    /* By the grid's z. A TaskGroup's search would take registers that some shapes cannot spare. */
    StripTask tasks[TENSOR_MAX_TILES];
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

/* Copies rows to shared memory asynchronously, 16 bytes at a time. */
template <typename Shape>
class StripLoader
{
    static constexpr int CHANNELS = Shape::CHANNELS, CHUNK = 16;
    static constexpr int ROW_THREADS = Shape::THREADS / TILE, STEP = ROW_THREADS * CHUNK;
    static constexpr int COPIES = DIVIDE_UP(Shape::ROW_BYTES, STEP);
    int row, first_byte; /* in the strip */
    int x;               /* of that byte, in the image's row */
    bool uses_margins;

    DEVICE bool has_copy(int n) const
    {
        return (n + 1) * STEP <= Shape::ROW_BYTES || first_byte + n * STEP < Shape::ROW_BYTES;
    }

    DEVICE void fetch_at_edge(const StripTask &task, uint8_t *to, int y) const
    {
        const uint8_t *pixels = extended_row(task.source, task.first_row - Shape::REACH + y);
        constexpr int LEFT_BYTES = Shape::SIDE * CHANNELS,
                      ROW_BYTES = 2 * LEFT_BYTES + TILE * CHANNELS;
        const uint8_t *margins = task.margins.pixels + y * ROW_BYTES + LEFT_BYTES;
        int right = task.margins.right * CHANNELS;
#pragma unroll
        for (int n = 0; n < COPIES; n++) {
            /* No result depends on what lies past the margins. */
            int at = x + n * STEP, in_margins = at < 0 ? at : at - right;
            if (!has_copy(n) || in_margins >= ROW_BYTES - LEFT_BYTES)
                break;
            if (pixels)
                copy_async(to + n * STEP,
                           at < 0 || at >= right ? margins + in_margins : pixels + at);
            else
                reinterpret_cast<Bytes<CHUNK> *>(to + n * STEP)->fill(task.source.outside);
        }
    }

public:
    DEVICE StripLoader(const Margins &margins, int left)
        : row(threadIdx.x / ROW_THREADS), first_byte(threadIdx.x % ROW_THREADS * CHUNK),
          x((left - Shape::SIDE) * CHANNELS + first_byte),
          uses_margins(left < Shape::SIDE || left + Shape::WIDTH + Shape::SIDE > margins.right)
    {
    }

    /* `top` counts from the margins' first row. */
    DEVICE void fetch(const StripTask &task, typename Shape::Rows &rows, int top) const
    {
        uint8_t *to = &rows[row][first_byte];
        int source_top = task.first_row - Shape::REACH + top;
        if (uses_margins || source_top < 0 || source_top + TILE > task.source.image.height) {
            fetch_at_edge(task, to, top + row);
            return;
        }
        const uint8_t *from = image_row(&task.source.image, source_top + row) + x;
#pragma unroll
        for (int n = 0; n < COPIES; n++)
            if (has_copy(n))
                copy_async(to + n * STEP, from + n * STEP);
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
