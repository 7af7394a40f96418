/* A warp's two passes in the one-launch tensor kernel. It splits its pixels into planes, filters
 * each step's new rows, and keeps as many row results as its column pass needs. */
#ifndef KERNELS_TENSOR_STRIP_FILTER_CUH
#define KERNELS_TENSOR_STRIP_FILTER_CUH

#include "kernels/tensor/strip_load.cuh"

#include <type_traits>

/* One line's row sums for 8 rows, by how many of a product's two factors are high bytes. */
struct RowSums {
    int by_weight[3][4];
    bool is_wide;

    DEVICE void start(bool wide)
    {
        is_wide = wide;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            by_weight[0][i] = 1 << (ROW_SHIFT + (wide ? WIDE_BITS : 0) - 1);
            by_weight[1][i] = by_weight[2][i] = 0;
        }
    }

    template <Half DATA>
    DEVICE void add(const uint4 (&band)[2], uint32_t first, uint32_t second)
    {
        multiply_add<LOW, DATA>(by_weight[DATA], band[LOW], first, second);
        multiply_add<HIGH, DATA>(by_weight[DATA + 1], band[HIGH], first, second);
    }

    /* With ROW_SHIFT bits still to go. */
    DEVICE int total(int i) const
    {
        int sum = (by_weight[2][i] * 256U + by_weight[1][i]) * 256U + by_weight[0][i];
        return is_wide ? sum >> WIDE_BITS : sum;
    }
};

/* One Half of the row results that a warp's column pass needs, in registers. */
template <typename Shape>
class RegisterWindow
{
    uint2 rows[Shape::LINES][2 * Shape::BLOCKS] = {}; /* the newest tile of rows is the last */

public:
    DEVICE void push(const uint2 (&newest)[Shape::LINES])
    {
#pragma unroll
        for (int n = 0; n < Shape::LINES; n++)
#pragma unroll
            for (int i = 0; i < 2 * Shape::BLOCKS; i++)
                rows[n][i] = i + 1 < 2 * Shape::BLOCKS ? rows[n][i + 1] : newest[n];
    }

    DEVICE uint4 operand(int line, int block) const
    {
        return stack_between(rows[line][2 * block], rows[line][2 * block + 1]);
    }
};

/* Likewise, in a ring in shared memory where each lane reads only what it wrote. Volatile keeps the
 * compiler from holding it in registers after all. */
template <typename Shape>
class RingWindow
{
    static constexpr int SLOTS = 2 * Shape::BLOCKS, SLOT_WORDS = Shape::LINES * 2 * WARP;
    int oldest = 0;

    DEVICE volatile uint32_t &word(int age, int line, int product) const
    {
        extern __shared__ uint32_t rings[];
        int slot = oldest + age < SLOTS ? oldest + age : oldest + age - SLOTS;
        uint32_t *own = rings + threadIdx.x / WARP * SLOTS * SLOT_WORDS + threadIdx.x % WARP;
        return own[slot * SLOT_WORDS + (2 * line + product) * WARP];
    }

public:
    DEVICE void push(const uint2 (&newest)[Shape::LINES])
    {
#pragma unroll
        for (int n = 0; n < Shape::LINES; n++) {
            word(0, n, 0) = newest[n].x;
            word(0, n, 1) = newest[n].y;
        }
        oldest = oldest + 1 < SLOTS ? oldest + 1 : 0;
    }

    DEVICE uint4 operand(int line, int block) const
    {
        return stack_between({word(2 * block, line, 0), word(2 * block, line, 1)},
                             {word(2 * block + 1, line, 0), word(2 * block + 1, line, 1)});
    }
};

template <typename Shape>
class StripFilter
{
    static constexpr int CHANNELS = Shape::CHANNELS, BLOCKS = Shape::BLOCKS;
    static constexpr int TILES = Shape::TILES, LINES = Shape::LINES;
    RegisterWindow<Shape> low;
    std::conditional_t<Shape::HAS_RING, RingWindow<Shape>, RegisterWindow<Shape>> high;
    const BandBlock *bands;
    int lane;

    DEVICE uint4 band(Axis axis, int block, Half half) const
    {
        return bands[axis * BLOCKS + block].halves[half][lane];
    }

    static DEVICE void add_pixels(RowSums *sums, const uint4 (&taps)[2], const uint8_t *pixels)
    {
        Bytes<8 *CHANNELS> eight = Bytes<8 * CHANNELS>::load(pixels);
        Quad<CHANNELS> first = eight.template part<4 * CHANNELS>(0);
        Quad<CHANNELS> second = eight.template part<4 * CHANNELS>(1);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            if (sums[c].is_wide) {
                uint2 a = premultiplied_plane<CHANNELS>(first, c),
                      b = premultiplied_plane<CHANNELS>(second, c);
                sums[c].add<LOW>(taps, a.x, b.x);
                sums[c].add<HIGH>(taps, a.y, b.y);
            } else {
                sums[c].add<LOW>(taps, to_planes(first).words[c], to_planes(second).words[c]);
            }
        }
    }

    template <Half BAND, Half DATA>
    DEVICE void add_columns(TileSums (&tiles)[LINES], int block) const
    {
#pragma unroll
        for (int n = 0; n < LINES; n++)
            tiles[n].template add<BAND, DATA>(band(COLUMNS, block, BAND),
                                              DATA == HIGH ? high.operand(n, block)
                                                           : low.operand(n, block));
    }

public:
    DEVICE explicit StripFilter(const BandBlock *shared) : bands(shared), lane(threadIdx.x % WARP)
    {
    }

    /* `left` is the warp's first pixel in the strip. */
    DEVICE void filter_rows(const typename Shape::Rows &rows, int left)
    {
        int x = Shape::SIDE - Shape::REACH + left + lane % 4 * 8;
        TileSums tiles[LINES];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            /* Alpha gives the same row results as a byte as it does as a wide sample. */
            RowSums sums[LINES];
#pragma unroll
            for (int n = 0; n < LINES; n++)
                sums[n].start(Shape::KIND == STRIP_WEIGHTED && n % CHANNELS < CHANNELS - 1);
#pragma unroll
            for (int block = 0; block < BLOCKS; block++) {
                uint4 taps[2] = {band(ROWS, block, LOW), band(ROWS, block, HIGH)};
#pragma unroll
                for (int n = 0; n < TILES; n++)
                    add_pixels(
                        sums + n * CHANNELS, taps,
                        &rows[half * 8 + lane / 4][(x + n * TILE + block * DEPTH) * CHANNELS]);
            }
#pragma unroll
            for (int i = 0; i < 4 * LINES; i++)
                tiles[i / 4].sums[half][i % 4] = sums[i / 4].total(i % 4);
        }
        uint2 lows[LINES], highs[LINES];
#pragma unroll
        for (int n = 0; n < LINES; n++)
            tiles[n].split_between(lows[n], highs[n]);
        low.push(lows);
        high.push(highs);
    }

    /* Gives the lane's sums plus `start`: for two rows, TILES quads of interleaved pixels. */
    DEVICE void filter_columns(int start, int (&sums)[8 * LINES]) const
    {
        TileSums tiles[LINES] = {};
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            add_columns<HIGH, HIGH>(tiles, block);
#pragma unroll
        for (TileSums &tile : tiles)
            tile.shift_in(0);
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            add_columns<HIGH, LOW>(tiles, block);
            add_columns<LOW, HIGH>(tiles, block);
        }
#pragma unroll
        for (TileSums &tile : tiles)
            tile.shift_in(start);
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            add_columns<LOW, LOW>(tiles, block);
        interleave_sums<CHANNELS>(tiles, sums);
    }
};

#endif
