/* `tensor` for any radius, wide samples, two terms and unsharp, in three kernels: one splits the
 * image into planes with its border, one filters rows and one columns. What passes between them is
 * stored as the products' operands, so each load is one coalesced 16 bytes a lane. */
#include "kernels/planes.cuh"
#include "kernels/tensor_mma.cuh"

namespace
{

constexpr int THREADS = 128, WARPS = THREADS / WARP;
constexpr int ALONG = DEPTH / TILE; /* a warp's tiles along the pass */
constexpr int ACROSS = 4;           /* and across it, where each band block is used again */
constexpr int SPAN = ACROSS * TILE;

/* Blocks of DEPTH samples along a pass by TILE across it, for each channel and Half. */
struct Operands {
    uint4 *words;
    int along, across, channels;

    __host__ __device__ size_t half_size() const
    {
        return size_t(channels) * across * along * WARP;
    }

    /* The blocks along the pass follow one another, WARP words apart. */
    DEVICE uint4 *at(Half half, int channel, int tile, int block) const
    {
        return words + half * half_size() +
               (size_t(channel * across + tile) * along + block) * WARP + threadIdx.x % WARP;
    }
};

/* The blocks of inputs under a warp's results that hold any tap, and ALONG band blocks for each. */
struct Band {
    BandBlock *blocks;
    int first, count;
};

struct LongJob {
    bordered_image source;
    image destination;
    int left, top;    /* of the destination, in the source */
    int pad_x, pad_y; /* how far before that the samples begin */
    pixel_rule rule;
    const struct srgb_tables *tables;
    Operands samples;
    int term_count;
    struct Term {
        Band bands[2]; /* by Axis */
        Operands between;
    } terms[TENSOR_MAX_TERMS];
};

constexpr int BLOCKS_PER_PARCEL = 46; /* whose taps stay within a kernel's 4 KB of parameters */

struct BandParcel {
    BandBlock *blocks;
    Axis axis;
    int16_t taps[(BLOCKS_PER_PARCEL + 1) * DEPTH]; /* from offset 1 - DEPTH of the first block */
};

__global__ void band_kernel(const __grid_constant__ BandParcel parcel)
{
    taps window = {1 - DEPTH, COUNT_OF(parcel.taps), const_cast<int16_t *>(parcel.taps)};
    build_band(parcel.blocks[blockIdx.x], parcel.axis, window,
               blockIdx.x / ALONG * DEPTH - blockIdx.x % ALONG * TILE, threadIdx.x);
}

/* Splits a plane's four bytes into the halves of their wide samples. */
DEVICE uint2 widen_four(const LongJob &job, int channel, uint32_t bytes, uint32_t alphas)
{
    uint32_t wide[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        wide[i] = wide_sample(&job.rule, job.tables, channel, bytes >> 8 * i, alphas >> 8 * i);
    uint32_t first = __byte_perm(wide[0], wide[1], 0x5140),
             last = __byte_perm(wide[2], wide[3], 0x5140);
    return make_uint2(__byte_perm(first, last, 0x5410), __byte_perm(first, last, 0x7632));
}

template <int CHANNELS>
__global__ void __launch_bounds__(THREADS) planes_kernel(const __grid_constant__ LongJob job)
{
    int block = blockIdx.x * WARPS + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (block >= job.samples.along)
        return;
    int x = job.left - job.pad_x + block * DEPTH + lane % 4 * 4;
    int y = job.top - job.pad_y + blockIdx.y * TILE + lane / 4;
    Quad<CHANNELS> quads[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        quads[i] = extended_quad<CHANNELS>(job.source, extended_row(job.source, y + i / 2 * 8),
                                           x + i % 2 * TILE);
#pragma unroll
    for (Quad<CHANNELS> &quad : quads)
        quad = to_planes(quad);

#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        uint4 low = {quads[0].words[c], quads[1].words[c], quads[2].words[c], quads[3].words[c]};
        if (rule_is_wide(&job.rule)) {
            uint2 wide[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                wide[i] = widen_four(job, c, quads[i].words[c], quads[i].words[CHANNELS - 1]);
            low = {wide[0].x, wide[1].x, wide[2].x, wide[3].x};
            *job.samples.at(HIGH, c, blockIdx.y, block) = {wide[0].y, wide[1].y, wide[2].y,
                                                           wide[3].y};
        }
        *job.samples.at(LOW, c, blockIdx.y, block) = low;
    }
}

/* A warp's sums: ALONG tiles from `block` on, by LINES across, which are CHANNELS planes from
 * `channel` on, at tiles from `tile` on. */
template <int LINES, int CHANNELS>
struct WarpSums {
    int channel, tile, block;
    TileSums tiles[ALONG][LINES];

    template <Half BAND, Half DATA>
    DEVICE void add(const Band &band, const Operands &operands)
    {
        const uint4 *lines[LINES];
#pragma unroll
        for (int n = 0; n < LINES; n++)
            lines[n] =
                operands.at(DATA, channel + n % CHANNELS, tile + n / CHANNELS, block + band.first);
#pragma unroll 2
        for (int k = 0; k < band.count; k++) {
            uint4 taps[ALONG];
#pragma unroll
            for (int m = 0; m < ALONG; m++)
                taps[m] = __ldg(&band.blocks[k * ALONG + m].halves[BAND][threadIdx.x % WARP]);
#pragma unroll
            for (int n = 0; n < LINES; n++) {
                uint4 data = __ldg(lines[n] + k * WARP);
#pragma unroll
                for (int m = 0; m < ALONG; m++)
                    tiles[m][n].template add<BAND, DATA>(taps[m], data);
            }
        }
    }

    DEVICE void shift_in(int low_bits)
    {
#pragma unroll
        for (int i = 0; i < ALONG * LINES; i++)
            tiles[i / LINES][i % LINES].shift_in(low_bits);
    }
};

/* The grid's z counts the channels of each term. */
__global__ void __launch_bounds__(THREADS, 4) rows_kernel(const __grid_constant__ LongJob job)
{
    const LongJob::Term &term = job.terms[blockIdx.z / job.rule.channels];
    const Band &band = term.bands[ROWS];
    WarpSums<ACROSS, 1> sums = {int(blockIdx.z % job.rule.channels),
                                int(blockIdx.y * ACROSS),
                                int(blockIdx.x * WARPS + threadIdx.x / WARP),
                                {}};
    if (!has_tensor_cores() || sums.block * ALONG >= term.between.across)
        return;

    int shift = rule_row_shift(&job.rule);
    if (rule_is_wide(&job.rule)) {
        sums.add<HIGH, HIGH>(band, job.samples);
        sums.shift_in(0);
        sums.add<LOW, HIGH>(band, job.samples);
    }
    sums.add<HIGH, LOW>(band, job.samples);
    sums.shift_in(1 << (shift - 1));
    sums.add<LOW, LOW>(band, job.samples);

#pragma unroll
    for (int m = 0; m < ALONG; m++) {
        uint2 low[ACROSS], high[ACROSS];
#pragma unroll
        for (int n = 0; n < ACROSS; n++) {
            TileSums &tile = sums.tiles[m][n];
#pragma unroll
            for (int i = 0; i < 8; i++)
                tile.sums[i / 4][i % 4] >>= shift - ROW_SHIFT;
            tile.split_between(low[n], high[n]);
        }
#pragma unroll
        for (int n = 0; n < ACROSS; n += 2) {
            int tile = sums.block * ALONG + m, block = (sums.tile + n) / 2;
            *term.between.at(LOW, sums.channel, tile, block) = stack_between(low[n], low[n + 1]);
            *term.between.at(HIGH, sums.channel, tile, block) = stack_between(high[n], high[n + 1]);
        }
    }
}

/* Finishes the four pixels from (x, y) of the destination; `sums` has a row for each channel. */
template <int CHANNELS>
DEVICE void finish_quad(const LongJob &job, const int (*sums)[4], int x, int y)
{
    const pixel_rule &rule = job.rule;
    int room = (job.destination.width - x) * CHANNELS;
    if (room <= 0 || y >= job.destination.height)
        return;
    Quad<CHANNELS> own = {}, planes;
    if (rule.copies_alpha || rule.combine == COMBINE_UNSHARP)
        own = to_planes(Quad<CHANNELS>::load(
            image_row(&job.source.image, job.top + y) + (job.left + x) * CHANNELS, room));
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        if (rule.premultiplied && !rule.linear && rule.combine == COMBINE_SUM) {
            uint32_t levels[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                WeightedPixel pixel(rule, sums[CHANNELS - 1][i]);
                levels[i] =
                    c == CHANNELS - 1 ? pixel.alpha_level() : pixel.colour_level(sums[c][i]);
            }
            planes.words[c] = pack_lowest_bytes(levels);
        } else if (rule_is_wide(&rule)) {
            int levels[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                levels[i] =
                    finish_sample(&rule, job.tables, c, {sums[c][i], 0, sums[CHANNELS - 1][i]},
                                  own.at(4 * c + i));
            planes.words[c] = pack_saturated(levels);
        } else if (c == CHANNELS - 1 && rule.copies_alpha) {
            planes.words[c] = own.words[c];
        } else {
            planes.words[c] = rule.combine == COMBINE_UNSHARP
                                  ? unsharp_four(rule, sums[c], own.words[c])
                                  : round_four(rule, sums[c]);
        }
    }
    to_pixels(planes).store(image_row(&job.destination, y) + x * CHANNELS, room);
}

/* A warp has all the channels of its pixels, since weighted colour needs their alpha. */
template <int CHANNELS>
__global__ void __launch_bounds__(THREADS, 4) columns_kernel(const __grid_constant__ LongJob job)
{
    constexpr int TILES = ACROSS / CHANNELS, LINES = TILES * CHANNELS;
    WarpSums<LINES, CHANNELS> sums = {
        0, int(blockIdx.x * TILES), int(blockIdx.y * WARPS + threadIdx.x / WARP), {}};
    if (!has_tensor_cores() || sums.block * DEPTH >= job.destination.height)
        return;

#pragma unroll 1
    for (int t = 0; t < job.term_count; t++)
        sums.template add<HIGH, HIGH>(job.terms[t].bands[COLUMNS], job.terms[t].between);
    sums.shift_in(0);
#pragma unroll 1
    for (int t = 0; t < job.term_count; t++) {
        sums.template add<LOW, HIGH>(job.terms[t].bands[COLUMNS], job.terms[t].between);
        sums.template add<HIGH, LOW>(job.terms[t].bands[COLUMNS], job.terms[t].between);
    }
    sums.shift_in(0);
#pragma unroll 1
    for (int t = 0; t < job.term_count; t++)
        sums.template add<LOW, LOW>(job.terms[t].bands[COLUMNS], job.terms[t].between);

    constexpr int LANE_ROWS = 2 * ALONG;
    int rows[LANE_ROWS][LINES][4];
#pragma unroll
    for (int i = 0; i < LANE_ROWS * LINES; i++)
        sums.tiles[i / LINES / 2][i % LINES].column_results(i / LINES % 2,
                                                            rows[i / LINES][i % LINES]);
    /* The finish is long, so the loop stays rolled and the rows move up instead. */
    int lane = threadIdx.x % WARP;
#pragma unroll 1
    for (int row = 0; row < LANE_ROWS; row++) {
#pragma unroll
        for (int n = 0; n < TILES; n++)
            finish_quad<CHANNELS>(job, rows[0] + n * CHANNELS,
                                  (sums.tile + n) * TILE + lane % 4 * 4,
                                  sums.block * DEPTH + row * 8 + lane / 4);
#pragma unroll
        for (int i = 0; i < (LANE_ROWS - 1) * LINES * 4; i++)
            rows[i / 4 / LINES][i / 4 % LINES][i % 4] =
                rows[i / 4 / LINES + 1][i / 4 % LINES][i % 4];
    }
}

enum { PLANES_KERNELS = 0, COLUMNS_KERNELS = MAX_CHANNELS, ROWS_KERNEL = 2 * MAX_CHANNELS };
const kernel_entry entries[] = {
    {(const void *)planes_kernel<1>, THREADS},  {(const void *)planes_kernel<2>, THREADS},
    {(const void *)planes_kernel<3>, THREADS},  {(const void *)planes_kernel<4>, THREADS},
    {(const void *)columns_kernel<1>, THREADS}, {(const void *)columns_kernel<2>, THREADS},
    {(const void *)columns_kernel<3>, THREADS}, {(const void *)columns_kernel<4>, THREADS},
    {(const void *)rows_kernel, THREADS},
};

/* Hands out consecutive parts of the scratch memory, which may be null to learn its size. */
struct Allotment {
    uintptr_t next;

    template <typename T>
    T *take(size_t count)
    {
        T *part = reinterpret_cast<T *>(next);
        next += count * sizeof(T);
        return part;
    }
};

Band band_for(const taps &taps, int pad, Allotment &scratch)
{
    int first = (pad + taps.first) / DEPTH;
    int count = DIVIDE_UP(pad + taps.first + taps.count - 1, DEPTH) + 1 - first;
    return {scratch.take<BandBlock>(count * ALONG), first, count};
}

LongJob job_for(const tensor_tile &tile, Allotment &scratch)
{
    const task &task = *tile.task;
    const plan &plan = *task.plan;
    LongJob job = {};
    job.source = bordered_source(&task);
    job.destination = image_crop(&task.destination, tile.area);
    job.left = tile.area.x, job.top = task.first_row + tile.area.y;
    job.pad_x = ROUND_UP(plan.radius_x, 4), job.pad_y = plan.radius_y;
    job.rule = plan.rule;
    job.tables = tile.tables;

    int width = ROUND_UP(tile.area.width, SPAN);
    int rows = ROUND_UP(ROUND_UP(tile.area.height, DEPTH) + 2 * job.pad_y, SPAN);
    job.samples = {nullptr, DIVIDE_UP(width + 2 * job.pad_x, DEPTH), rows / TILE,
                   plan.rule.channels};
    job.samples.words =
        scratch.take<uint4>((1 + rule_is_wide(&plan.rule)) * job.samples.half_size());
    job.term_count = plan.term_count;
    for (int t = 0; t < plan.term_count; t++) {
        LongJob::Term &term = job.terms[t];
        term.bands[ROWS] = band_for(plan.terms[t].row, job.pad_x, scratch);
        term.bands[COLUMNS] = band_for(plan.terms[t].column, job.pad_y, scratch);
        term.between = {nullptr, rows / DEPTH, width / TILE, plan.rule.channels};
        term.between.words = scratch.take<uint4>(2 * term.between.half_size());
    }
    return job;
}

cudaError_t launch_band(const queue &queue, const Band &band, Axis axis, const taps &taps, int pad)
{
    cudaError_t status = cudaSuccess;
    for (int done = 0; done < band.count && status == cudaSuccess; done += BLOCKS_PER_PARCEL) {
        BandParcel parcel = {band.blocks + done * ALONG, axis, {}};
        for (int i = 0; i < COUNT_OF(parcel.taps); i++)
            parcel.taps[i] = taps_at(&taps, (band.first + done) * DEPTH - pad + 1 - DEPTH + i);
        status = launch((const void *)band_kernel,
                        MIN(band.count - done, BLOCKS_PER_PARCEL) * ALONG, WARP, queue, parcel);
    }
    return status;
}

} // namespace

size_t tensor_long_scratch_bytes(const tensor_tile *tile)
{
    Allotment scratch = {0};
    job_for(*tile, scratch);
    return scratch.next;
}

cudaError_t launch_tensor_long(queue queue, const tensor_tile *tile)
{
    Allotment scratch = {reinterpret_cast<uintptr_t>(tile->scratch)};
    LongJob job = job_for(*tile, scratch);
    cudaError_t status = cudaSuccess;
    for (int i = 0; i < 2 * job.term_count && status == cudaSuccess; i++) {
        const term &term = tile->task->plan->terms[i / 2];
        Axis axis = Axis(i % 2);
        status = launch_band(queue, job.terms[i / 2].bands[axis], axis,
                             axis == ROWS ? term.row : term.column,
                             axis == ROWS ? job.pad_x : job.pad_y);
    }

    int channels = job.rule.channels, tiles = job.terms[0].between.across;
    const int kernels[] = {PLANES_KERNELS + channels - 1, ROWS_KERNEL,
                           COLUMNS_KERNELS + channels - 1};
    const dim3 grids[] = {
        dim3(DIVIDE_UP(job.samples.along, WARPS), job.samples.across),
        dim3(DIVIDE_UP(tiles / ALONG, WARPS), job.samples.across / ACROSS,
             channels * job.term_count),
        dim3(tiles / (ACROSS / channels), DIVIDE_UP(job.destination.height, WARPS * DEPTH)),
    };
    for (int i = 0; i < COUNT_OF(kernels) && status == cudaSuccess; i++)
        status = launch(entries[kernels[i]].function, grids[i], THREADS, queue, job);
    return status;
}

const kernel_entry *tensor_long_kernel_at(int index)
{
    return index < COUNT_OF(entries) ? &entries[index] : nullptr;
}
