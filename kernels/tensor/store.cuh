/* Stores a warp's finished tiles, in the order of interleave_sums(). */
#ifndef KERNELS_TENSOR_STORE_CUH
#define KERNELS_TENSOR_STORE_CUH

#include "kernels/planes.cuh"
#include "kernels/tensor/mma.cuh"

/* One for each warp, in shared memory. A lane's four grey or RGB pixels would fill only parts of
 * memory's 32-byte sectors, so those are regrouped here into 16 bytes a lane. */
template <int CHANNELS, int TILES>
class alignas(16) TileWriter
{
    static constexpr int LINES = TILES * CHANNELS;
    static constexpr bool REGROUPS = CHANNELS % 2 == 1;
    static constexpr int PITCH = (LINES | 1) * 16; /* odd, to spread over the banks */
    uint8_t rows[REGROUPS ? TILE : 1][PITCH];

public:
    /* (x, y) is the warp's first pixel. */
    DEVICE void store(const image &destination, bool is_aligned, const Bytes<8 * LINES> &quads,
                      int x, int y)
    {
        int lane = threadIdx.x % WARP;
        uint8_t *first = image_row(&destination, y) + x * CHANNELS;
        int room = (destination.width - x) * CHANNELS, height = destination.height - y;
        if (!is_aligned)
            store_within<false>(quads, first, destination.stride, room, height, lane);
        else if (room >= LINES * 16 && height >= TILE)
            store_within<true>(quads, first, destination.stride, INT32_MAX, TILE, lane);
        else
            store_within<true>(quads, first, destination.stride, room, height, unhoisted(lane));
    }

private:
    template <bool IS_ALIGNED>
    DEVICE void store_within(const Bytes<8 * LINES> &quads, uint8_t *first, int stride, int room,
                             int height, unsigned lane)
    {
        if (REGROUPS)
            __syncwarp();
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++) {
            Quad<CHANNELS> quad = quads.template part<4 * CHANNELS>(i);
            int row = i / TILES * 8 + lane / 4, byte = (i % TILES * TILE + lane % 4 * 4) * CHANNELS;
            if constexpr (REGROUPS)
                *reinterpret_cast<Quad<CHANNELS> *>(&rows[row][byte]) = quad;
            else if (row < height && IS_ALIGNED)
                quad.store(first + int64_t(row) * stride + byte, room - byte);
            else if (row < height)
                quad.store_anywhere(first + int64_t(row) * stride + byte, room - byte);
        }
        if (REGROUPS)
            __syncwarp();
        if constexpr (REGROUPS && IS_ALIGNED) {
#pragma unroll
            for (int done = 0; done < TILE * LINES; done += WARP) {
                int row = (done + lane) / LINES, byte = (done + lane) % LINES * 16;
                if (row < min(height, TILE))
                    Bytes<16>::load(&rows[row][byte])
                        .store(first + int64_t(row) * stride + byte, room - byte);
            }
        } else if constexpr (REGROUPS) {
            store_shifted(first, stride, min(room, LINES * 16), min(height, TILE), lane);
        }
    }

    /* A row's first and last chunks are partial, and come in a turn of their own. */
    DEVICE void store_shifted(uint8_t *first, int stride, int room, int height, int lane) const
    {
        constexpr int INNER = LINES - 1;
#pragma unroll 1
        for (int i = lane - WARP; i < TILE * INNER; i += WARP) {
            int row = i < 0 ? lane / 2 : i / INNER,
                chunk = i < 0 ? lane % 2 * LINES : i % INNER + 1;
            uint8_t *line = first + int64_t(row) * stride;
            int at = chunk * 16 - uintptr_t(line) % 16;
            Bytes<24> bytes;
#pragma unroll
            for (int n = 0; n < 3; n++)
                bytes.set_part(n,
                               Bytes<8>::load(&rows[row][clamp_to((at & -8) + 8 * n, PITCH - 8)]));
            if (row < height)
                bytes.from<16>(at & 7).store_between(line + at, -at, room - at);
        }
    }
};

#endif
