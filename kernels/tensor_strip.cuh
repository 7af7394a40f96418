/* Both passes in one kernel. A thread block marches down a strip of the image, 16 rows a step. Each
 * warp splits its pixels into planes, filters the new rows, and keeps in registers as many row
 * results as its column pass needs. */
#ifndef KERNELS_TENSOR_STRIP_CUH
#define KERNELS_TENSOR_STRIP_CUH

#include "kernels/finish.cuh"
#include "kernels/planes.cuh"
#include "kernels/tensor_strip_load.cuh"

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

template <typename Shape>
class StripFilter
{
    static constexpr int CHANNELS = Shape::CHANNELS, BLOCKS = Shape::BLOCKS;
    static constexpr int TILES = Shape::TILES, LINES = Shape::LINES;
    uint2 between[2][LINES][2 * BLOCKS] = {}; /* by Half; the newest tile of rows is the last */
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
        for (int n = 0; n < LINES; n++) {
            const uint2 *rows = &between[DATA][n][2 * block];
            tiles[n].template add<BAND, DATA>(band(COLUMNS, block, BAND),
                                              stack_between(rows[0], rows[1]));
        }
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
#pragma unroll
        for (int n = 0; n < LINES; n++) {
#pragma unroll
            for (int i = 0; i + 1 < 2 * BLOCKS; i++) {
                between[LOW][n][i] = between[LOW][n][i + 1];
                between[HIGH][n][i] = between[HIGH][n][i + 1];
            }
            tiles[n].split_between(between[LOW][n][2 * BLOCKS - 1],
                                   between[HIGH][n][2 * BLOCKS - 1]);
        }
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

/* Delays the source's bytes until the results that replace them are complete. */
template <typename Shape>
class OwnPixels
{
    static constexpr int CHANNELS = Shape::CHANNELS, TILES = Shape::TILES;
    static constexpr int DELAY = 2 * Shape::BLOCKS + 1; /* in groups of 8 rows */
    Quad<CHANNELS> quads[DELAY][TILES] = {};

public:
    DEVICE void push(const typename Shape::Rows &rows, int left)
    {
        int lane = threadIdx.x % WARP, x = Shape::SIDE + left + lane % 4 * 4;
#pragma unroll
        for (int i = 0; i < DELAY * TILES; i++) {
            int group = i / TILES, n = i % TILES, half = group + 2 - DELAY;
            quads[group][n] =
                half < 0
                    ? quads[(group + 2) % DELAY][n]
                    : Quad<CHANNELS>::load(&rows[half * 8 + lane / 4][(x + n * TILE) * CHANNELS]);
        }
    }

    DEVICE Bytes<8 * Shape::LINES> oldest() const
    {
        Bytes<8 * Shape::LINES> bytes;
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++)
            bytes.set_part(i, quads[i / TILES][i % TILES]);
        return bytes;
    }
};

template <typename Shape>
DEVICE Bytes<8 * Shape::LINES> finished_tiles(const pixel_rule &rule,
                                              const StripFilter<Shape> &filter,
                                              const OwnPixels<Shape> &own)
{
    int sums[8 * Shape::LINES];
    filter.filter_columns(Shape::KIND == STRIP_WEIGHTED ? 0 : sum_start(rule), sums);
    if constexpr (Shape::KIND == STRIP_WEIGHTED)
        return finish_weighted<Shape::CHANNELS>(rule, sums);
    else if constexpr (Shape::KIND == STRIP_OWN)
        return finish_bytes(rule, sums, own.oldest());
    else
        return round_values(rule, sums);
}

template <typename Shape>
__global__ void __launch_bounds__(Shape::THREADS, has_tensor_cores() ? Shape::RESIDENT : 1)
    strip_kernel(const __grid_constant__ StripJob job)
{
    if constexpr (has_tensor_cores()) {
        __shared__ alignas(16) typename Shape::Rows stages[Shape::STAGES];
        __shared__ typename Shape::Writer writers[Shape::WARPS];
        __shared__ BandBlock bands[2 * Shape::BLOCKS];
        constexpr int WARM_UP = 2 * Shape::BLOCKS - 1; /* steps before the first result */
        constexpr int AHEAD = Shape::STAGES - 1;
        int left = blockIdx.x * Shape::WIDTH, top = blockIdx.y * job.rows_per_block;
        int warp = threadIdx.x / WARP, warp_left = warp * Shape::TILES * TILE;
        int steps =
            WARM_UP + DIVIDE_UP(min(job.rows_per_block, job.destination.height - top), TILE);

        for (int i = threadIdx.x; i < sizeof bands / sizeof(uint4); i += Shape::THREADS)
            copy_async(reinterpret_cast<uint4 *>(bands) + i,
                       reinterpret_cast<const uint4 *>(job.bands) + i);
        StripLoader<Shape> loader(job.margins, left);
#pragma unroll 1
        for (int step = 0; step < AHEAD; step++) {
            if (step < steps)
                loader.fetch(job, stages[step], top + step * TILE);
            loader.end_group();
        }
        StripFilter<Shape> filter(bands);
        OwnPixels<Shape> own;

#pragma unroll 1
        for (int step = 0, stage = 0, spent = AHEAD; step < steps; step++) {
            loader.await_oldest_group();
            __syncthreads();
            if (step + AHEAD < steps)
                loader.fetch(job, stages[spent], top + (step + AHEAD) * TILE);
            loader.end_group();
            filter.filter_rows(stages[stage], warp_left);
            if (Shape::KIND == STRIP_OWN)
                own.push(stages[stage], warp_left);
            spent = stage;
            stage = stage == AHEAD ? 0 : stage + 1;
            if (step >= WARM_UP)
                writers[warp].store(job.destination, finished_tiles(job.rule, filter, own),
                                    left + warp_left, top + (step - WARM_UP) * TILE);
        }
    }
}

#endif
