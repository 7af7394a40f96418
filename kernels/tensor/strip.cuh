/* Both passes in one kernel: a thread block marches down a strip of the image, 16 rows a step. */
#ifndef KERNELS_TENSOR_STRIP_CUH
#define KERNELS_TENSOR_STRIP_CUH

#include "kernels/convolve/finish.cuh"
#include "kernels/tensor/strip_filter.cuh"

#include <type_traits>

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
DEVICE Bytes<8 * Shape::LINES> finished_tiles(const StripJob &job, const StripFilter<Shape> &filter,
                                              const OwnPixels<Shape> &own)
{
    int sums[8 * Shape::LINES];
    const pixel_rule &rule = job.rule;
    filter.filter_columns(job.has_short_columns, job.start, sums);
    if constexpr (Shape::KIND == STRIP_OWN)
        return finish_bytes(rule, sums, own.oldest());
    else if constexpr (Shape::KIND == STRIP_WEIGHTED)
        return finish_weighted_blur<Shape::CHANNELS>(rule, sums);
    else if constexpr (Shape::KIND == STRIP_WEIGHTED_UNSHARP)
        return finish_weighted_unsharp<Shape::CHANNELS>(rule, sums, own.oldest());
    else if constexpr (Shape::KIND == STRIP_LINEAR)
        return finish_linear(rule, job.tables, sums);
    else
        return job.has_top_bytes ? pack_byte<3>(sums) : round_values(rule, sums);
}

/* The rows' blocks, then the columns'. `room` is shared memory that is free until the next barrier.
 */
template <typename Shape>
DEVICE void build_bands(const StripJob &job, BandBlock *bands, void *room)
{
    auto &copy = *static_cast<std::remove_const_t<decltype(job.taps)> *>(room);
    for (int i = threadIdx.x; i < sizeof job.taps / sizeof(uint4); i += Shape::THREADS)
        static_cast<uint4 *>(room)[i] = reinterpret_cast<const uint4 *>(job.taps)[i];
    __syncthreads();
#pragma unroll 1
    for (int i = threadIdx.x / WARP; i < 2 * Shape::BLOCKS; i += Shape::WARPS) {
        Axis axis = Axis(i / Shape::BLOCKS);
        build_band(bands[i], axis, {-MAX_REACH, 2 * MAX_REACH + 1, copy[axis]},
                   i % Shape::BLOCKS * DEPTH - Shape::REACH, threadIdx.x % WARP);
    }
}

/* This thread block's place in the grid. Those with a wide border to add are slower, so they start
 * first and none holds up the end. */
DEVICE int2 edges_first()
{
    int index = blockIdx.y * gridDim.x + blockIdx.x, inner = gridDim.x - 2;
    int past_edges = index - 2 * gridDim.y;
    return inner <= 0       ? make_int2(blockIdx.x, blockIdx.y)
           : past_edges < 0 ? make_int2(index % 2 * (inner + 1), index / 2)
                            : make_int2(past_edges % inner + 1, past_edges / inner);
}

template <typename Shape>
__global__ void __launch_bounds__(Shape::THREADS, has_tensor_cores() ? Shape::RESIDENT : 1)
    strip_kernel(const __grid_constant__ StripJob job)
{
    if constexpr (has_tensor_cores()) {
        __shared__ alignas(16) typename Shape::Rows stages[Shape::STAGES];
        __shared__ typename Shape::Writer writers[2]; /* by the step's parity */
        __shared__ BandBlock bands[2 * Shape::BLOCKS];
        __shared__ StripSource source;
        __shared__ TilePlace first_place;
        constexpr int WARM_UP = 2 * Shape::BLOCKS - 1; /* steps before the first result */
        constexpr int AHEAD = Shape::STAGES - 1;
        const StripTask &task = job.task();
        int2 block = Shape::BLOCKS > 1 ? edges_first() : make_int2(blockIdx.x, blockIdx.y);
        int left = block.x * Shape::WIDTH, top = block.y * job.rows_per_block;
        if (left >= task.destination.width || top >= task.destination.height)
            return;
        int warp_left = threadIdx.x / WARP * Shape::TILES * TILE;
        int steps =
            WARM_UP + DIVIDE_UP(min(job.rows_per_block, task.destination.height - top), TILE);

        if (threadIdx.x == 0)
            source = StripLoader<Shape>::describe(job, left, top, steps);
        if (threadIdx.x == WARP)
            first_place = tile_place<Shape::CHANNELS>(job.destination(),
                                                      task.destination_is_aligned, left, top);
        __syncthreads();

        StripLoader<Shape> loader(job, source);
#pragma unroll 1
        for (int step = 0; step < AHEAD; step++) {
            if (loader.is_plain(step))
                loader.fetch_plain_if(true, stages[step], loader.first_chunk(step));
            else if (step < steps)
                loader.fetch(stages[step], step);
            loader.end_group();
        }
        build_bands<Shape>(job, bands, stages[AHEAD]);
        if (Shape::KIND == STRIP_LINEAR)
            spread_light_table(job.tables);
        StripFilter<Shape> filter(bands);
        OwnPixels<Shape> own;

        /* With so few warps, each branch and each address that is waited for shows. So what a plain
         * step fetches and stores is predicated and worked out beside the row pass, and the results
         * of one step are stored in the next. */
        bool is_complete = loader.arrives_complete(0), fetches_plain = loader.is_plain(AHEAD);
        const uint8_t *next_chunk = loader.first_chunk(AHEAD);
#pragma unroll 1
        for (int step = 0, stage = 0, spent = AHEAD; step < steps; step++) {
            loader.await_oldest_group();
            if (!is_complete)
                loader.complete(stages[stage], step);
            __syncthreads();
            loader.fetch_plain_if(fetches_plain, stages[spent], next_chunk);
            filter.filter_rows(stages[stage], warp_left);
            if (Shape::NEEDS_OWN)
                own.push(stages[stage], warp_left);
            const auto &writer = writers[~step & 1];
            TilePlace place = first_place.below((step - WARM_UP - 1) * TILE);
            bool holds = step > WARM_UP, stores_plain = holds & writer.is_plain(place);
            writer.store_plain_if(stores_plain, place);

            bool must_fetch = !fetches_plain & (step + AHEAD < steps),
                 must_store = holds & !stores_plain;
            is_complete = loader.arrives_complete(step + 1);
            fetches_plain = loader.is_plain(step + 1 + AHEAD);
            next_chunk = loader.first_chunk(step + 1 + AHEAD);
            if (must_fetch | must_store) {
                if (must_fetch)
                    loader.fetch(stages[spent], step + AHEAD);
                if (must_store)
                    writer.store_anywhere(place);
            }
            loader.end_group();
            spent = stage;
            stage = stage == AHEAD ? 0 : stage + 1;
            if (step >= WARM_UP)
                writers[step & 1].hold(finished_tiles(job, filter, own));
        }
        __syncthreads();
        writers[~steps & 1].store(first_place.below((steps - WARM_UP - 1) * TILE));
    }
}

#endif
