/* A warp's two passes in the one-launch tensor kernel. It splits its pixels into planes, filters
 * each step's new rows, and keeps as many row results as its column pass needs. */
#ifndef KERNELS_TENSOR_STRIP_FILTER_CUH
#define KERNELS_TENSOR_STRIP_FILTER_CUH

#include "kernels/tensor/strip_load.cuh"

/* Dynamic shared memory, of StripShape::LIGHT_BYTES. */
extern __shared__ __align__(16) uint32_t light_table[];

/* All of a thread block's threads call this, before a barrier. */
DEVICE void spread_light_table(const struct srgb_tables *tables)
{
    for (int i = threadIdx.x; i < 256 * WARP / 4; i += blockDim.x)
        reinterpret_cast<Bytes<16> *>(light_table)[i].fill(tables->to_linear[i / (WARP / 4)] << 8);
}

/* In bytes 1 and 2. */
template <int COUNT>
DEVICE uint32_t light_of(const Bytes<COUNT> &bytes, int index)
{
    uint32_t own = __cvta_generic_to_shared(light_table + threadIdx.x % WARP);
    uint32_t address = bytes.times(index, WARP * sizeof *light_table, own);
    return *static_cast<const uint32_t *>(__cvta_shared_to_generic(address));
}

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

template <typename Shape>
class StripFilter
{
    static constexpr int CHANNELS = Shape::CHANNELS, BLOCKS = Shape::BLOCKS;
    static constexpr int TILES = Shape::TILES, LINES = Shape::LINES;
    RegisterWindow<Shape> low, high;
    const BandBlock *bands;
    int lane;

    DEVICE uint4 band(Axis axis, int block, Half half) const
    {
        return bands[axis * BLOCKS + block].halves[half][lane];
    }

    /* The low and the high bytes of a channel's samples. */
    DEVICE uint2 wide_plane(const Quad<CHANNELS> &pixels, int channel) const
    {
        uint32_t samples[4];
#pragma unroll
        for (int i = 0, at = channel; i < 4; i++, at += CHANNELS) {
            if constexpr (Shape::IS_WEIGHTED)
                samples[i] = weighted_sample<CHANNELS>(pixels, at);
            else
                samples[i] = light_of(pixels, at);
        }
        return split_middles(samples);
    }

    DEVICE void add_pixels(RowSums *sums, const uint4 (&taps)[2], const uint8_t *pixels) const
    {
        Bytes<8 *CHANNELS> eight = Bytes<8 * CHANNELS>::load(pixels);
        Quad<CHANNELS> first = eight.template part<4 * CHANNELS>(0);
        Quad<CHANNELS> second = eight.template part<4 * CHANNELS>(1);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            if (sums[c].is_wide) {
                uint2 a = wide_plane(first, c), b = wide_plane(second, c);
                sums[c].add<LOW>(taps, a.x, b.x);
                sums[c].add<HIGH>(taps, a.y, b.y);
            } else {
                sums[c].add<LOW>(taps, to_planes(first).words[c], to_planes(second).words[c]);
            }
        }
    }

    /* All that the warp's row pass reads. */
    DEVICE bool are_opaque(const typename Shape::Rows &rows, int x) const
    {
        constexpr uint32_t COLOURS = CHANNELS == 2 ? 0x00ff00ff : 0x00ffffff;
        uint32_t common = COLOURS | Bytes<4>::load(&rows[lane / 4][x * CHANNELS]).words[0];
        if (__any_sync(~0U, common != ~0U)) /* as it mostly is, if any is not opaque */
            return false;
#pragma unroll
        for (int i = 0; i < 2 * BLOCKS * TILES; i++) {
            int at = x + i / 2 % TILES * TILE + i / 2 / TILES * DEPTH;
            for (uint32_t word :
                 Bytes<8 * CHANNELS>::load(&rows[i % 2 * 8 + lane / 4][at * CHANNELS]).words)
                common &= word;
        }
        return __all_sync(~0U, (common | COLOURS) == ~0U);
    }

    template <int WIDE_CHANNELS>
    DEVICE void sum_rows(const typename Shape::Rows &rows, int x, TileSums (&tiles)[LINES]) const
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            RowSums sums[LINES];
#pragma unroll
            for (int n = 0; n < LINES; n++)
                sums[n].start(n % CHANNELS < WIDE_CHANNELS);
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
    }

    template <Half BAND, Half DATA>
    DEVICE void add_columns(TileSums (&tiles)[LINES]) const
    {
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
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
        /* Alpha and opaque colour give the same row results as bytes as they do as wide samples. */
        if constexpr (!Shape::IS_WEIGHTED)
            sum_rows<Shape::KIND == STRIP_LINEAR ? CHANNELS : 0>(rows, x, tiles);
        else if (BLOCKS < 3 && are_opaque(rows, x)) /* wider ones have no registers for it */
            sum_rows<0>(rows, x, tiles);
        else
            sum_rows<CHANNELS - 1>(rows, x, tiles);
        uint2 lows[LINES], highs[LINES];
#pragma unroll
        for (int n = 0; n < LINES; n++)
            tiles[n].split_between(lows[n], highs[n]);
        low.push(lows);
        high.push(highs);
    }

    /* Gives the lane's sums plus `start`: for two rows, TILES quads of interleaved pixels. */
    DEVICE void filter_columns(bool are_short, int start, int (&sums)[8 * LINES]) const
    {
        TileSums tiles[LINES] = {};
        if (are_short) {
            add_columns<LOW, HIGH>(tiles);
        } else {
            add_columns<HIGH, HIGH>(tiles);
#pragma unroll
            for (TileSums &tile : tiles)
                tile.shift_in(0);
            add_columns<HIGH, LOW>(tiles);
            add_columns<LOW, HIGH>(tiles);
        }
#pragma unroll
        for (TileSums &tile : tiles)
            tile.shift_in(start);
        add_columns<LOW, LOW>(tiles);
        interleave_sums<CHANNELS>(tiles, sums);
    }
};

#endif
