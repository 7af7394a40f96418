/* `tensor` for any radius, wide samples, two terms and unsharp, in three kernels: one splits the
 * image into planes with its border, one filters rows and one columns. What passes between them is
 * stored as the products' operands, so each load is one coalesced 16 bytes a lane. */
#include "kernels/convolve/finish.cuh"
#include "kernels/tensor/store.cuh"

namespace
{

constexpr int THREADS = 128, WARPS = THREADS / WARP;
constexpr int ALONG = DEPTH / TILE; /* a warp's tiles along the pass */
constexpr int ACROSS = 4;           /* and across it, where each band block is used again */
constexpr int SPAN = ACROSS * TILE;

/* Blocks of DEPTH samples along a pass by TILE across it. All that a warp multiplies in one turn
 * lies together: a block of each of its lines, for each Half that there is. */
struct Operands {
    uint4 *words;
    int groups, along; /* of lines, and of blocks */
    int halves, lines;

    __host__ __device__ size_t turn_words() const
    {
        return halves * lines * WARP;
    }

    size_t size() const
    {
        return size_t(groups) * along * turn_words();
    }

    DEVICE uint4 *at(int group, int block, Half half, int line) const
    {
        return words + size_t(group * along + block) * turn_words() + (half * lines + line) * WARP +
               threadIdx.x % WARP;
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
    int tiles;        /* across the destination */
    Operands samples; /* a group is ACROSS tiles of rows of one channel */
    int term_count;
    struct Term {
        Band bands[2];    /* by Axis */
        Operands between; /* a group is the channels of ACROSS / channels tiles */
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
        wide[i] = wide_sample(&job.rule, job.tables, channel, bytes >> 8 * i, alphas >> 8 * i) << 8;
    return split_middles(wide);
}

template <int CHANNELS>
__global__ void __launch_bounds__(THREADS) planes_kernel(const __grid_constant__ LongJob job)
{
    int block = blockIdx.x * WARPS + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (block >= job.samples.along)
        return;
    int x = job.left - job.pad_x + block * DEPTH + lane % 4 * 8;
    int y = job.top - job.pad_y + blockIdx.y * TILE + lane / 4;
    Quad<CHANNELS> quads[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        quads[i] = extended_quad<CHANNELS>(job.source, extended_row(job.source, y + i / 2 * 8),
                                           x + i % 2 * 4);
#pragma unroll
    for (Quad<CHANNELS> &quad : quads)
        quad = to_planes(quad);

#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        int group = blockIdx.y / ACROSS * CHANNELS + c, line = blockIdx.y % ACROSS;
        uint4 low = {quads[0].words[c], quads[1].words[c], quads[2].words[c], quads[3].words[c]};
        if (rule_is_wide(&job.rule)) {
            uint2 wide[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                wide[i] = widen_four(job, c, quads[i].words[c], quads[i].words[CHANNELS - 1]);
            low = {wide[0].x, wide[1].x, wide[2].x, wide[3].x};
            *job.samples.at(group, block, HIGH, line) = {wide[0].y, wide[1].y, wide[2].y,
                                                         wide[3].y};
        }
        *job.samples.at(group, block, LOW, line) = low;
    }
}

/* A warp's sums: ALONG tiles from `block` on, for each line of a group. */
template <int LINES>
struct WarpSums {
    int group, block;
    TileSums tiles[ALONG][LINES];

    /* Adds the products in which WEIGHT of the two factors are high bytes. */
    template <int WEIGHT, bool IS_WIDE = true>
    DEVICE void add(const Band &band, const Operands &operands)
    {
        const uint4 *data = operands.at(group, block + band.first, LOW, 0);
        const BandBlock *blocks = band.blocks;
#pragma unroll 1
        for (int k = 0; k < band.count;
             k++, blocks += ALONG, data += (1 + IS_WIDE) * LINES * WARP) {
            if (WEIGHT < 2)
                add_products<Half(WEIGHT % 2), LOW>(blocks, data);
            if (WEIGHT > 0 && IS_WIDE)
                add_products<Half(WEIGHT / 2), HIGH>(blocks, data + LINES * WARP);
        }
    }

    template <Half BAND, Half DATA>
    DEVICE void add_products(const BandBlock *blocks, const uint4 *data)
    {
#pragma unroll
        for (int i = 0; i < ALONG * LINES; i++)
            tiles[i % ALONG][i / ALONG].template add<BAND, DATA>(
                __ldg(&blocks[i % ALONG].halves[BAND][threadIdx.x % WARP]),
                __ldg(data + i / ALONG * WARP));
    }

    DEVICE void shift_in(int low_bits)
    {
#pragma unroll
        for (int i = 0; i < ALONG * LINES; i++)
            tiles[i / LINES][i % LINES].shift_in(low_bits);
    }
};

__global__ void __launch_bounds__(THREADS, 4) rows_kernel(const __grid_constant__ LongJob job)
{
    const LongJob::Term &term = job.terms[blockIdx.z];
    const Band &band = term.bands[ROWS];
    WarpSums<ACROSS> sums = {int(blockIdx.y), int(blockIdx.x * WARPS + threadIdx.x / WARP), {}};
    if (!has_tensor_cores() || sums.block * ALONG >= job.tiles)
        return;

    int shift = rule_row_shift(&job.rule);
    if (rule_is_wide(&job.rule)) {
        sums.add<2>(band, job.samples);
        sums.shift_in(0);
        sums.add<1>(band, job.samples);
        sums.shift_in(1 << (shift - 1));
        sums.add<0>(band, job.samples);
#pragma unroll
        for (int i = 0; i < ALONG * ACROSS * 8; i++)
            sums.tiles[i / 8 / ACROSS][i / 8 % ACROSS].sums[i / 4 % 2][i % 4] >>= WIDE_BITS;
    } else {
        sums.add<1, false>(band, job.samples);
        sums.shift_in(1 << (shift - 1));
        sums.add<0, false>(band, job.samples);
    }

    int channels = job.rule.channels, tiles_per_group = ACROSS / channels;
    int first_block = sums.group / channels * (SPAN / DEPTH);
#pragma unroll
    for (int m = 0; m < ALONG; m++) {
        int tile = sums.block * ALONG + m;
        int line = tile % tiles_per_group * channels + sums.group % channels;
#pragma unroll
        for (int n = 0; n < ACROSS; n += 2) {
            uint2 low[2], high[2];
            sums.tiles[m][n].split_between(low[0], high[0]);
            sums.tiles[m][n + 1].split_between(low[1], high[1]);
            int group = tile / tiles_per_group, block = first_block + n / 2;
            *term.between.at(group, block, LOW, line) = stack_between(low[0], low[1]);
            *term.between.at(group, block, HIGH, line) = stack_between(high[0], high[1]);
        }
    }
}

/* (x, y) is the warp's first pixel in the destination. */
template <int CHANNELS, int COUNT>
DEVICE Bytes<COUNT> finish_tiles(const LongJob &job, int (&sums)[COUNT], int x, int y)
{
    constexpr int TILES = COUNT / 8 / CHANNELS;
    const pixel_rule &rule = job.rule;
    Bytes<COUNT> own = {};
    int lane = threadIdx.x % WARP;
#pragma unroll
    for (int i = 0; i < 2 * TILES && rule_needs_own(rule); i++) {
        int row = min(y + i / TILES * 8 + lane / 4, job.destination.height - 1);
        int pixel = x + i % TILES * TILE + lane % 4 * 4;
        const uint8_t *source =
            image_row(&job.source.image, job.top + row) + (job.left + pixel) * CHANNELS;
        own.set_part(i, Quad<CHANNELS>::load(source, (job.destination.width - pixel) * CHANNELS));
    }
    return finish_sums<CHANNELS>(rule, job.tables, sums, own);
}

/* A warp has all the channels of its pixels, since weighted colour needs their alpha. */
template <int CHANNELS>
__global__ void __launch_bounds__(THREADS, 4) columns_kernel(const __grid_constant__ LongJob job)
{
    constexpr int TILES = ACROSS / CHANNELS, LINES = TILES * CHANNELS;
    WarpSums<LINES> sums = {int(blockIdx.x), int(blockIdx.y * WARPS + threadIdx.x / WARP), {}};
    if (!has_tensor_cores() || sums.block * DEPTH >= job.destination.height)
        return;

    unroll<3>([&](auto turn) {
        constexpr int WEIGHT = 2 - decltype(turn)::value;
        sums.shift_in(WEIGHT == 0 ? sum_start(job.rule) : 0);
#pragma unroll 1
        for (int t = 0; t < job.term_count; t++)
            sums.template add<WEIGHT>(job.terms[t].bands[COLUMNS], job.terms[t].between);
    });

    /* The finish is long, so the loop stays rolled and the lower tiles move up instead. */
    static_assert(ALONG == 2);
    __shared__ TileWriter<CHANNELS, TILES, 1> writers[WARPS];
#pragma unroll 1
    for (int y = sums.block * DEPTH; y < (sums.block + 1) * DEPTH; y += TILE) {
        int listed[8 * LINES], x = sums.group * TILES * TILE;
        interleave_sums<CHANNELS>(sums.tiles[0], listed);
        auto &writer = writers[threadIdx.x / WARP];
        writer.hold(finish_tiles<CHANNELS>(job, listed, x, y));
        __syncwarp();
        writer.store(tile_place<CHANNELS>(job.destination, true, unhoisted(x), y));
        __syncwarp();
#pragma unroll
        for (int n = 0; n < LINES; n++)
            sums.tiles[0][n] = sums.tiles[1][n];
    }
}

enum { PLANES_KERNELS = 0, COLUMNS_KERNELS = MAX_CHANNELS, ROWS_KERNEL = 2 * MAX_CHANNELS };
const kernel_entry entries[] = {
    {(const void *)planes_kernel<1>, THREADS, 0},  {(const void *)planes_kernel<2>, THREADS, 0},
    {(const void *)planes_kernel<3>, THREADS, 0},  {(const void *)planes_kernel<4>, THREADS, 0},
    {(const void *)columns_kernel<1>, THREADS, 0}, {(const void *)columns_kernel<2>, THREADS, 0},
    {(const void *)columns_kernel<3>, THREADS, 0}, {(const void *)columns_kernel<4>, THREADS, 0},
    {(const void *)rows_kernel, THREADS, 0},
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
    const convolve_task &task = *tile.task;
    const convolve_plan &plan = *task.plan;
    LongJob job = {};
    job.source = bordered_source(&task);
    job.destination = image_crop(&task.destination, tile.area);
    job.left = tile.area.x, job.top = task.first_row + tile.area.y;
    job.pad_x = ROUND_UP(plan.radius_x, 4), job.pad_y = plan.radius_y;
    job.rule = plan.rule;
    job.tables = tile.tables;

    int width = ROUND_UP(tile.area.width, SPAN);
    int rows = ROUND_UP(ROUND_UP(tile.area.height, DEPTH) + 2 * job.pad_y, SPAN);
    int channels = plan.rule.channels, tiles_per_group = ACROSS / channels;
    job.tiles = width / TILE;
    job.samples = {nullptr, rows / SPAN * channels, DIVIDE_UP(width + 2 * job.pad_x, DEPTH),
                   1 + rule_is_wide(&plan.rule), ACROSS};
    job.samples.words = scratch.take<uint4>(job.samples.size());
    job.term_count = plan.term_count;
    for (int t = 0; t < plan.term_count; t++) {
        LongJob::Term &term = job.terms[t];
        term.bands[ROWS] = band_for(plan.terms[t].row, job.pad_x, scratch);
        term.bands[COLUMNS] = band_for(plan.terms[t].column, job.pad_y, scratch);
        term.between = {nullptr, job.tiles / tiles_per_group, rows / DEPTH, 2,
                        tiles_per_group * channels};
        term.between.words = scratch.take<uint4>(term.between.size());
    }
    return job;
}

cudaError_t launch_band(const launch_queue &queue, const Band &band, Axis axis, const taps &taps,
                        int pad)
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

cudaError_t launch_tensor_long(launch_queue queue, const tensor_tile *tile)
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

    int channels = job.rule.channels;
    const int kernels[] = {PLANES_KERNELS + channels - 1, ROWS_KERNEL,
                           COLUMNS_KERNELS + channels - 1};
    const dim3 grids[] = {
        dim3(DIVIDE_UP(job.samples.along, WARPS), job.samples.groups / channels * ACROSS),
        dim3(DIVIDE_UP(job.tiles / ALONG, WARPS), job.samples.groups, job.term_count),
        dim3(job.terms[0].between.groups, DIVIDE_UP(job.destination.height, WARPS * DEPTH)),
    };
    for (int i = 0; i < COUNT_OF(kernels) && status == cudaSuccess; i++)
        status = launch(entries[kernels[i]].function, grids[i], THREADS, queue, job);
    return status;
}

const kernel_entry *tensor_long_kernel_at(int index)
{
    return index < COUNT_OF(entries) ? &entries[index] : nullptr;
}
