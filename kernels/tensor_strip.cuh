/* Both passes in one kernel. A block marches down a strip of the image, 16 rows a step: it splits
 * the rows into planes in shared memory; each warp filters a few tiles of one plane, and keeps the
 * row results that its column pass needs in registers; the block interleaves and stores. */
#ifndef KERNELS_TENSOR_STRIP_CUH
#define KERNELS_TENSOR_STRIP_CUH

#include "kernels/planes.cuh"
#include "kernels/tensor_mma.cuh"

/* BLOCKS products along each axis reach this far on either side of a tile. */
__host__ __device__ constexpr int reach_of(int blocks)
{
    return (blocks * DEPTH - TILE) / 2;
}

/* The ends of the extended rows, prepared so that the march has no border code: for each row from
 * reach_of() above the first result, `side` pixels before the row and then those from `right` on.
 */
struct Margins {
    uint8_t *pixels;
    int side, right;

    __host__ __device__ int width() const
    {
        return 2 * side + TILE;
    }
};

struct StripJob {
    bordered_image source;
    image destination;
    int first_row;
    int rows_per_block; /* a multiple of TILE */
    pixel_rule rule;
    Margins margins;
    const BandBlock *bands; /* the rows' blocks, then the columns' */
};

template <int CHANNELS_, int BLOCKS_, int TILES_, int WARPS_, int RESIDENT_, bool HOLDS_BANDS_>
struct StripShape {
    static constexpr int CHANNELS = CHANNELS_, BLOCKS = BLOCKS_;
    static constexpr int TILES = TILES_; /* a warp */
    static constexpr int WARPS = WARPS_, THREADS = WARPS * WARP;
    static constexpr int RESIDENT = RESIDENT_;        /* thread blocks on a multiprocessor */
    static constexpr bool HOLDS_BANDS = HOLDS_BANDS_; /* in registers, not shared memory */
    static constexpr int WIDTH = TILE * TILES * WARPS / CHANNELS, REACH = reach_of(BLOCKS);

    /* A thread loads a granule of up to 16 bytes at a time. Grey's is wider than REACH's factor of
     * 8, so its loads begin SKEW pixels early. */
    static constexpr int GRANULE = CHANNELS == 3 ? 4 : 16 / CHANNELS;
    static constexpr int SKEW = REACH % GRANULE;
    static constexpr int GRANULES = (WIDTH + 2 * (REACH + SKEW)) / GRANULE;
    static constexpr int ROW_THREADS = THREADS / TILE, LOADS = DIVIDE_UP(GRANULES, ROW_THREADS);

    /* An odd number of 16 bytes, so that eight rows lie in different banks. */
    static constexpr int IN_PITCH = ((WIDTH + 2 * REACH + 4 * SKEW) / 16 | 1) * 16;
    static constexpr int OUT_PITCH = WIDTH + 16;
    using InPlanes = uint8_t[CHANNELS][TILE][IN_PITCH];
    using OutPlanes = uint8_t[CHANNELS][TILE][OUT_PITCH];
};

/* Brings a step's rows from global memory to registers, and a step later to shared memory. */
template <typename Shape>
class StripLoader
{
    static constexpr int CHANNELS = Shape::CHANNELS, QUADS = Shape::GRANULE / 4;
    Bytes<Shape::GRANULE * CHANNELS> granules[Shape::LOADS];
    int offsets[Shape::LOADS]; /* in the image's row, or complemented in the margins' */
    int row, column;

    DEVICE bool has_load(int n) const
    {
        return (n + 1) * Shape::ROW_THREADS <= Shape::GRANULES ||
               n * Shape::ROW_THREADS + column < Shape::GRANULES;
    }

public:
    DEVICE StripLoader(const Margins &margins, int left)
    {
        /* A warp's two rows are four apart, which puts them in different banks. */
        int group = threadIdx.x / Shape::ROW_THREADS;
        row = (group & 8) | (group & 1) << 2 | (group >> 1 & 3);
        column = threadIdx.x % Shape::ROW_THREADS;
#pragma unroll
        for (int n = 0; n < Shape::LOADS; n++) {
            int x = left - Shape::REACH - Shape::SKEW +
                    (n * Shape::ROW_THREADS + column) * Shape::GRANULE;
            /* No result depends on what lies past the margin, so any pixels will do there. */
            int in_margins =
                x < 0 ? margins.side + x
                      : min(margins.side + x - margins.right, margins.width() - Shape::GRANULE);
            offsets[n] = x < 0 || x >= margins.right ? ~(in_margins * CHANNELS) : x * CHANNELS;
        }
    }

    /* `top` counts from the margins' first row. */
    DEVICE void fetch(const StripJob &job, int top)
    {
        const uint8_t *pixels = extended_row(job.source, job.first_row - Shape::REACH + top + row);
        const uint8_t *margins = job.margins.pixels + (top + row) * job.margins.width() * CHANNELS;
#pragma unroll
        for (int n = 0; n < Shape::LOADS; n++) {
            if (!pixels)
                granules[n].fill(job.source.outside);
            else if (has_load(n))
                granules[n] =
                    granules[n].load(offsets[n] < 0 ? margins + ~offsets[n] : pixels + offsets[n]);
        }
    }

    DEVICE void stash(typename Shape::InPlanes &in) const
    {
        using Run = Bytes<MIN(Shape::GRANULE, 8)>; /* SKEW leaves no more alignment */
#pragma unroll
        for (int n = 0; n < Shape::LOADS; n++) {
            if (!has_load(n))
                continue;
            int x = Shape::SKEW + (n * Shape::ROW_THREADS + column) * Shape::GRANULE;
#pragma unroll
            for (int q = 0; q < QUADS; q += Run::WORDS) {
                Run runs[CHANNELS];
#pragma unroll
                for (int i = 0; i < Run::WORDS; i++) {
                    Quad<CHANNELS> planes =
                        to_planes(granules[n].template part<4 * CHANNELS>(q + i));
#pragma unroll
                    for (int c = 0; c < CHANNELS; c++)
                        runs[c].words[i] = planes.words[c];
                }
#pragma unroll
                for (int c = 0; c < CHANNELS; c++)
                    *reinterpret_cast<Run *>(&in[c][row][x + 4 * q]) = runs[c];
            }
        }
    }
};

/* The 16 interleaved bytes that are number `chunk` of a row of planes. */
template <typename Shape>
DEVICE Bytes<16> interleaved_chunk(const typename Shape::OutPlanes &out, int row, int chunk)
{
    constexpr int CHANNELS = Shape::CHANNELS, QUADS = DIVIDE_UP(4, CHANNELS);
    using Run = Bytes<CHANNELS == 3 ? 4 : 4 * QUADS>;
    int first_quad = chunk * 4 / CHANNELS;
    uint32_t words[QUADS * CHANNELS];
#pragma unroll
    for (int q = 0; q < QUADS; q++) {
        Quad<CHANNELS> planes;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            planes.words[c] = Run::load(&out[c][row][4 * (first_quad + q - q % Run::WORDS)])
                                  .words[q % Run::WORDS];
        Quad<CHANNELS> pixels = to_pixels(planes);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            words[q * CHANNELS + c] = pixels.words[c];
    }
    /* An RGB chunk begins 0, 1 or 2 words into its first quad. */
    int skip = chunk * 4 % CHANNELS;
    Bytes<16> bytes;
#pragma unroll
    for (int i = 0; i < 4; i++)
        bytes.words[i] = skip == 0   ? words[i]
                         : skip == 1 ? words[(i + 1) % (QUADS * CHANNELS)]
                                     : words[(i + 2) % (QUADS * CHANNELS)];
    return bytes;
}

template <typename Shape>
DEVICE void store_rows(const image &destination, const typename Shape::OutPlanes &out, int left,
                       int top)
{
    constexpr int ROW_CHUNKS = Shape::WIDTH * Shape::CHANNELS / 16;
    constexpr int ROWS_AT_ONCE = Shape::THREADS / ROW_CHUNKS;
    int chunk = threadIdx.x % ROW_CHUNKS, x = left * Shape::CHANNELS + 16 * chunk;
#pragma unroll
    for (int n = 0; n < TILE / ROWS_AT_ONCE; n++) {
        int row = n * ROWS_AT_ONCE + threadIdx.x / ROW_CHUNKS;
        if (top + row < destination.height)
            interleaved_chunk<Shape>(out, row, chunk)
                .store(image_row(&destination, top + row) + x,
                       destination.width * Shape::CHANNELS - x);
    }
}

/* One warp's tiles. */
template <typename Shape>
class StripFilter
{
    static constexpr int BLOCKS = Shape::BLOCKS, TILES = Shape::TILES;
    uint2 between[2][TILES][2 * BLOCKS] = {}; /* by Half; the newest tile of rows is the last */
    uint4 held[2][BLOCKS][2];
    const BandBlock *bands;
    int lane, plane, left;

    DEVICE uint4 band(Axis axis, int block, Half half) const
    {
        return Shape::HOLDS_BANDS ? held[axis][block][half]
                                  : bands[axis * BLOCKS + block].halves[half][lane];
    }

    /* The operands of 32 samples of 16 rows. */
    DEVICE uint4 load_samples(const typename Shape::InPlanes &in, int x) const
    {
        const uint8_t *row =
            &in[plane][lane / 16 * 8 + lane % 8][2 * Shape::SKEW + left + x + (lane & 8) * 2];
        uint4 data;
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(data.x), "=r"(data.y), "=r"(data.z), "=r"(data.w)
                     : "r"(uint32_t(__cvta_generic_to_shared(row)))
                     : "memory");
        return data;
    }

    template <Half BAND, Half DATA>
    DEVICE void add_columns(TileSums (&tiles)[TILES], int block, uint4 taps) const
    {
#pragma unroll
        for (int n = 0; n < TILES; n++)
            tiles[n].template add<BAND, DATA>(
                taps, stack_between(between[DATA][n][2 * block], between[DATA][n][2 * block + 1]));
    }

public:
    DEVICE explicit StripFilter(const BandBlock *shared_bands) : bands(shared_bands)
    {
        int warp = threadIdx.x / WARP;
        lane = threadIdx.x % WARP;
        plane = warp % Shape::CHANNELS;
        left = warp / Shape::CHANNELS * TILES * TILE;
#pragma unroll
        for (int i = 0; i < 4 * BLOCKS && Shape::HOLDS_BANDS; i++)
            held[i / 2 / BLOCKS][i / 2 % BLOCKS][i % 2] = bands[i / 2].halves[i % 2][lane];
    }

    DEVICE void filter_rows(const typename Shape::InPlanes &in)
    {
        TileSums low[TILES], high[TILES] = {};
#pragma unroll
        for (int i = 0; i < 8 * TILES; i++)
            low[i / 8].sums[i / 4 % 2][i % 4] = 1 << (ROW_SHIFT - 1);
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            uint4 low_taps = band(ROWS, block, LOW), high_taps = band(ROWS, block, HIGH);
#pragma unroll
            for (int n = 0; n < TILES; n++) {
                uint4 samples = load_samples(in, n * TILE + block * DEPTH);
                high[n].template add<HIGH, LOW>(high_taps, samples);
                low[n].template add<LOW, LOW>(low_taps, samples);
            }
        }
#pragma unroll
        for (int n = 0; n < TILES; n++) {
#pragma unroll
            for (int i = 0; i + 1 < 2 * BLOCKS; i++) {
                between[LOW][n][i] = between[LOW][n][i + 1];
                between[HIGH][n][i] = between[HIGH][n][i + 1];
            }
#pragma unroll
            for (int i = 0; i < 8; i++)
                low[n].sums[i / 4][i % 4] += high[n].sums[i / 4][i % 4] * 256;
            low[n].split_between(between[LOW][n][2 * BLOCKS - 1], between[HIGH][n][2 * BLOCKS - 1]);
        }
    }

    DEVICE void filter_columns(const pixel_rule &rule, typename Shape::OutPlanes &out) const
    {
        TileSums tiles[TILES] = {};
        uint4 high_taps[BLOCKS], low_taps[BLOCKS];
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            add_columns<HIGH, HIGH>(tiles, block, high_taps[block] = band(COLUMNS, block, HIGH));
#pragma unroll
        for (TileSums &tile : tiles)
            tile.shift_in(0);
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            add_columns<HIGH, LOW>(tiles, block, high_taps[block]);
            add_columns<LOW, HIGH>(tiles, block, low_taps[block] = band(COLUMNS, block, LOW));
        }
#pragma unroll
        for (TileSums &tile : tiles)
            tile.shift_in(result_offset(rule));
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            add_columns<LOW, LOW>(tiles, block, low_taps[block]);

#pragma unroll
        for (int i = 0; i < 2 * TILES; i++) {
            int levels[4];
            tiles[i / 2].column_results(i % 2, levels);
#pragma unroll
            for (int &level : levels)
                level >>= rule.value_bits;
            *reinterpret_cast<uint32_t *>(
                &out[plane][i % 2 * 8 + lane / 4][left + i / 2 * TILE + lane % 4 * 4]) =
                pack_saturated(levels);
        }
    }
};

/* Both sets of planes are doubled, so that one barrier a step is enough. */
template <typename Shape>
__global__ void __launch_bounds__(Shape::THREADS, has_tensor_cores() ? Shape::RESIDENT : 1)
    strip_kernel(const __grid_constant__ StripJob job)
{
    if constexpr (has_tensor_cores()) {
        __shared__ alignas(16) typename Shape::InPlanes in[2];
        __shared__ alignas(16) typename Shape::OutPlanes out[2];
        __shared__ BandBlock bands[2 * Shape::BLOCKS];
        constexpr int WARM_UP = 2 * Shape::BLOCKS - 1; /* steps before the first result */
        int left = blockIdx.x * Shape::WIDTH, top = blockIdx.y * job.rows_per_block;
        int steps =
            WARM_UP + DIVIDE_UP(min(job.rows_per_block, job.destination.height - top), TILE);

        StripLoader<Shape> loader(job.margins, left);
        loader.fetch(job, top);
        for (int i = threadIdx.x; i < sizeof bands / sizeof(uint4); i += Shape::THREADS)
            reinterpret_cast<uint4 *>(bands)[i] = reinterpret_cast<const uint4 *>(job.bands)[i];
        __syncthreads();
        StripFilter<Shape> filter(bands);

#pragma unroll 1
        for (int step = 0; step <= steps; step++) {
            if (step < steps)
                loader.stash(in[step % 2]);
            if (step + 1 < steps)
                loader.fetch(job, top + (step + 1) * TILE);
            __syncthreads();
            if (step > WARM_UP)
                store_rows<Shape>(job.destination, out[(step - 1) % 2], left,
                                  top + (step - 1 - WARM_UP) * TILE);
            if (step == steps)
                break;
            filter.filter_rows(in[step % 2]);
            if (step >= WARM_UP)
                filter.filter_columns(job.rule, out[step % 2]);
        }
    }
}

#endif
