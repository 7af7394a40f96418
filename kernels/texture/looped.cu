/* `looped`: a thread computes one texel, in a loop over taps in constant memory. Few registers and
 * any radius, but every result fetches all its texels again. */
#include "kernels/texture/texture.cuh"

namespace
{

constexpr int THREADS = 256;
constexpr int CONSTANT_TAPS = 1024; /* longer kernels spill to device memory */

template <typename Pass>
struct Looped {
    Pass pass;
    int first, count;
    const int16_t *spilled;
    int16_t taps[CONSTANT_TAPS];

    template <bool SPILLED>
    DEVICE int tap(int index) const
    {
        return SPILLED ? __ldg(spilled + index) : taps[index];
    }
};

/* Packed grey and RGB pixels come back into step with the texels after every four. */
__host__ __device__ constexpr int taps_per_turn(int pixel_lanes)
{
    return pixel_lanes == TEXEL_LANES ? 1 : TEXEL_LANES;
}

template <int PIXEL_LANES, bool SPILLED>
__global__ void row_kernel(const __grid_constant__ Looped<texture_row_pass> job)
{
    constexpr int TAPS = taps_per_turn(PIXEL_LANES);
    constexpr int NEW_TEXELS = TAPS * PIXEL_LANES / TEXEL_LANES;
    constexpr int KEPT_LANES = TAPS > 1 ? TEXEL_LANES : 0; /* that the next turn needs too */
    const texture_row_pass &pass = job.pass;
    int2 at = row_pass_position();
    if (at.x >= pass.texels || at.y >= pass.rows)
        return;

    int x = pass.left + at.x + job.first * PIXEL_LANES / TEXEL_LANES, y = pass.top + at.y;
    int half = row_rounding(pass);
    Lanes sums = {half, half, half, half};
    int samples[KEPT_LANES + NEW_TEXELS * TEXEL_LANES];
    if (KEPT_LANES)
        fetch_samples(pass.samples, x++, y, samples);
#pragma unroll 1
    for (int i = 0; i < job.count; i += TAPS) {
#pragma unroll
        for (int n = 0; n < NEW_TEXELS; n++)
            fetch_samples(pass.samples, x++, y, samples + KEPT_LANES + n * TEXEL_LANES);
#pragma unroll
        for (int t = 0; t < TAPS; t++)
#pragma unroll
            for (int lane = 0; lane < TEXEL_LANES; lane++)
                sums[lane] += job.tap<SPILLED>(i + t) * samples[t * PIXEL_LANES + lane];
#pragma unroll
        for (int lane = 0; lane < KEPT_LANES; lane++)
            samples[lane] = samples[NEW_TEXELS * TEXEL_LANES + lane];
    }
    surf2Dwrite(pack_between(pass, sums), pass.between, at.x * sizeof(short4), at.y);
}

template <bool SPILLED>
__global__ void column_kernel(const __grid_constant__ Looped<texture_column_pass> job)
{
    const texture_column_pass &pass = job.pass;
    int2 at = row_pass_position();
    if (at.x >= pass.texels || at.y >= pass.destination.height)
        return;
    int start = column_start(pass);
    Lanes sums = {start, start, start, start};
#pragma unroll 1
    for (int i = 0; i < job.count; i++) {
        Lanes between;
        fetch_between(pass.between, at.x, at.y + i, between);
#pragma unroll
        for (int lane = 0; lane < TEXEL_LANES; lane++)
            sums[lane] += job.tap<SPILLED>(i) * between[lane];
    }
    store_column_sums(pass, at.x, at.y, sums);
}

/* In pairs, the second for spilled taps. */
enum { GRAY_ROWS = 0, RGB_ROWS = 2, PIXEL_ROWS = 4, COLUMNS = 6 };
const kernel_entry entries[] = {
    {(const void *)row_kernel<1, false>, THREADS, 0},
    {(const void *)row_kernel<1, true>, THREADS, 0},
    {(const void *)row_kernel<3, false>, THREADS, 0},
    {(const void *)row_kernel<3, true>, THREADS, 0},
    {(const void *)row_kernel<4, false>, THREADS, 0},
    {(const void *)row_kernel<4, true>, THREADS, 0},
    {(const void *)column_kernel<false>, THREADS, 0},
    {(const void *)column_kernel<true>, THREADS, 0},
};

template <typename Pass>
cudaError_t launch_pass(launch_queue queue, int pair, Looped<Pass> job, int rows, const taps *taps,
                        int16_t *spill)
{
    bool spills = job.count > CONSTANT_TAPS;
    for (int i = 0; !spills && i < job.count; i++)
        job.taps[i] = taps_at(taps, job.first + i);
    cudaError_t status =
        spills ? launch_store_taps(queue, spill, taps, job.first, job.count) : cudaSuccess;
    if (status != cudaSuccess)
        return status;
    dim3 block(WARP, THREADS / WARP);
    return launch(entries[pair + spills].function, grid_over(job.pass.texels, rows, block), block,
                  queue, job);
}

cudaError_t launch_rows(launch_queue queue, const texture_row_pass *pass, const taps *taps,
                        int16_t *spill)
{
    int turn = taps_per_turn(pass->pixel_lanes);
    int first = taps->first & -turn;
    int count = ROUND_UP(taps->first + taps->count - first, turn);
    int pair = pass->pixel_lanes == 1 ? GRAY_ROWS : pass->pixel_lanes == 3 ? RGB_ROWS : PIXEL_ROWS;
    return launch_pass(queue, pair, Looped<texture_row_pass>{*pass, first, count, spill, {}},
                       pass->rows, taps, spill);
}

cudaError_t launch_columns(launch_queue queue, const texture_column_pass *pass, const taps *taps,
                           int16_t *spill)
{
    return launch_pass(queue, COLUMNS,
                       Looped<texture_column_pass>{*pass, taps->first, taps->count, spill, {}},
                       pass->destination.height, taps, spill);
}

} // namespace

const texture_passes looped_passes = {launch_rows, launch_columns, nullptr, nullptr};

const kernel_entry *looped_kernel_at(int index)
{
    return index < COUNT_OF(entries) ? &entries[index] : nullptr;
}
