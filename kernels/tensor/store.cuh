/* Stores finished tiles, in the order of interleave_sums(). */
#ifndef KERNELS_TENSOR_STORE_CUH
#define KERNELS_TENSOR_STORE_CUH

#include "kernels/planes.cuh"
#include "kernels/tensor/mma.cuh"

/* Where a row of tiles goes, and what is left of the destination from there. */
struct alignas(16) TilePlace {
    uint8_t *first;
    int stride, room, height;
    int is_aligned;

    DEVICE TilePlace below(int rows) const
    {
        return {rows_below(first, rows, stride), stride, room, height - rows, is_aligned};
    }
};

template <int CHANNELS>
DEVICE TilePlace tile_place(const image &destination, bool is_aligned, int x, int y)
{
    return {image_row(&destination, y) + x * CHANNELS, int(destination.stride),
            (destination.width - x) * CHANNELS, destination.height - y, is_aligned};
}

/* In shared memory, for the tiles of WARPS warps side by side. A lane's four pixels would mostly
 * fill only parts of memory's 32-byte sectors, so they are regrouped here into chunks. */
template <int CHANNELS, int TILES, int WARPS>
class alignas(16) TileWriter
{
    static constexpr int LINES = TILES * CHANNELS, CHUNK = 16, ROW_BYTES = WARPS * LINES * TILE;
    static constexpr int ROW_THREADS = WARPS * WARP / TILE, STEP = ROW_THREADS * CHUNK;
    static constexpr int PADDING =
        CHANNELS % 2 ? CHUNK : CHANNELS * CHUNK; /* to spread over the banks */
    uint8_t rows[TILE][ROUND_UP(ROW_BYTES, 32) + PADDING];

    static DEVICE int own_row()
    {
        return threadIdx.x / ROW_THREADS % TILE;
    }

public:
    /* The warps must meet at a barrier between this and a store, and again before the next. */
    DEVICE void hold(const Bytes<8 * LINES> &quads)
    {
        int lane = threadIdx.x % WARP,
            left = threadIdx.x / WARP % WARPS * TILES * TILE + lane % 4 * 4;
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++) {
            int row = i / TILES * 8 + lane / 4, byte = (left + i % TILES * TILE) * CHANNELS;
            *reinterpret_cast<Quad<CHANNELS> *>(&rows[row][byte]) =
                quads.template part<4 * CHANNELS>(i);
        }
    }

    /* Whether all that is stored is whole, aligned chunks. */
    static DEVICE bool is_plain(const TilePlace &place)
    {
        return place.is_aligned & (min(place.room, ROW_BYTES) % CHUNK == 0);
    }

    /* Has no branch, so that it can be interleaved with other work. */
    DEVICE void store_plain_if(bool is_wanted, const TilePlace &place) const
    {
        int first = threadIdx.x % ROW_THREADS * CHUNK;
        uint8_t *to = rows_below(place.first, own_row(), place.stride) + first;
        int room = is_wanted & (own_row() < place.height) ? min(place.room, ROW_BYTES) - first : 0;
#pragma unroll
        for (int done = 0; done < ROW_BYTES; done += STEP) {
            bool is_here = done + STEP <= ROW_BYTES || first + done < ROW_BYTES;
            auto [a, b, c, d] =
                Bytes<CHUNK>::load(&rows[own_row()][is_here ? first + done : 0]).words;
            asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0;"
                         "  @p st.global.v4.b32 [%1], {%2, %3, %4, %5}; }" ::"r"(int(done < room)),
                         "l"(to + done), "r"(a), "r"(b), "r"(c), "r"(d));
        }
    }

    /* A row's threads share its aligned chunks, and the bytes before and after those. */
    DEVICE void store_anywhere(const TilePlace &place) const
    {
        int member = unsigned(unhoisted(threadIdx.x)) % ROW_THREADS;
        int room = own_row() < place.height ? min(place.room, ROW_BYTES) : 0;
        uint8_t *to = rows_below(place.first, own_row(), place.stride);
        const uint8_t *from = rows[own_row()];
        int skipped = -uintptr_t(to) % CHUNK, first = skipped + member * CHUNK;
#pragma unroll
        for (int done = 0; done < ROW_BYTES; done += STEP) {
            int at = done + STEP < ROW_BYTES ? (first & -8) + done
                                             : min((first & -8) + done, ROW_BYTES - CHUNK);
            auto chunk =
                Bytes<CHUNK + 8>::load_in_units<8>(from + at).template from<CHUNK>(skipped & 7);
            if (first + done + CHUNK <= room)
                *reinterpret_cast<Bytes<CHUNK> *>(to + first + done) = chunk;
        }
        int head = min(skipped, room), tail = head + ((room - head) & -CHUNK);
#pragma unroll
        for (int done = 0, i = member; done < CHUNK; done += ROW_THREADS, i += ROW_THREADS) {
            if (i < head)
                to[i] = from[i];
            if (tail + i < room)
                to[tail + i] = from[tail + i];
        }
    }

    DEVICE void store(const TilePlace &place) const
    {
        if (is_plain(place))
            store_plain_if(true, place);
        else
            store_anywhere(place);
    }
};

#endif
