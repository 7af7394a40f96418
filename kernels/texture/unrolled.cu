/* `unrolled`: the radius is a template parameter, and a thread computes several consecutive texels.
 * Unrolling alone gains nothing; it pays because every index is then a constant, so each fetched
 * texel can be added from registers to all the results that it touches. */
#include "kernels/texture/texture.cuh"

namespace
{

constexpr int THREADS = 128;
constexpr int ROW_RESULTS = 8, COLUMN_RESULTS = 8; /* texels a thread */

template <typename Pass>
struct Unrolled {
    Pass pass;
    int taps[2 * UNROLLED_MAX_RADIUS + 1]; /* padded with zeros to the kernel's radius */
};

/* The row sums of consecutive texels from (x, y) on. */
template <int PIXEL_LANES, int RADIUS, int LANES>
DEVICE void sum_row(const Unrolled<texture_row_pass> &job, int x, int y, int (&sums)[LANES])
{
    constexpr int HALO = DIVIDE_UP(RADIUS * PIXEL_LANES, TEXEL_LANES);
    const texture_row_pass &pass = job.pass;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        sums[lane] = row_rounding(pass);
    unroll<LANES / TEXEL_LANES + 2 * HALO>([&](auto index) {
        constexpr int texel = decltype(index)::value - HALO;
        Lanes samples;
        fetch_samples(pass.samples, pass.left + x + texel, pass.top + y, samples);
#pragma unroll
        for (int result = 0; result < LANES; result++) {
#pragma unroll
            for (int lane = 0; lane < TEXEL_LANES; lane++) {
                int distance = texel * TEXEL_LANES + lane - result;
                if (distance % PIXEL_LANES == 0 && abs(distance) <= RADIUS * PIXEL_LANES)
                    sums[result] += job.taps[RADIUS + distance / PIXEL_LANES] * samples[lane];
            }
        }
    });
}

template <int PIXEL_LANES, int RADIUS>
__global__ void __launch_bounds__(THREADS)
    row_kernel(const __grid_constant__ Unrolled<texture_row_pass> job)
{
    const texture_row_pass &pass = job.pass;
    int x = row_pass_position().x * ROW_RESULTS, y = row_pass_position().y;
    if (x >= pass.texels || y >= pass.rows)
        return;
    int sums[ROW_RESULTS * TEXEL_LANES];
    sum_row<PIXEL_LANES, RADIUS>(job, x, y, sums);
#pragma unroll
    for (int n = 0; n < ROW_RESULTS; n += 2) {
        uint2 even = pack_between(pass, sums + n * TEXEL_LANES);
        uint2 odd = pack_between(pass, sums + (n + 1) * TEXEL_LANES);
        surf2Dwrite(make_uint4(even.x, even.y, odd.x, odd.y), pass.between,
                    (x + n) * sizeof(short4), y);
    }
}

template <int RADIUS>
__global__ void __launch_bounds__(THREADS)
    column_kernel(const __grid_constant__ Unrolled<texture_column_pass> job)
{
    const texture_column_pass &pass = job.pass;
    int x = thread_position().x, y = thread_position().y * COLUMN_RESULTS;
    if (x >= pass.texels || y >= pass.destination.height)
        return;

    int start = column_start(pass), sums[COLUMN_RESULTS * TEXEL_LANES];
#pragma unroll
    for (int &sum : sums)
        sum = start;
    unroll<COLUMN_RESULTS + 2 * RADIUS>([&](auto index) {
        int row = decltype(index)::value;
        Lanes between;
        fetch_between(pass.between, x, y + row, between);
#pragma unroll
        for (int n = 0; n < COLUMN_RESULTS; n++)
#pragma unroll
            for (int lane = 0; lane < TEXEL_LANES; lane++)
                if (row >= n && row - n <= 2 * RADIUS)
                    sums[n * TEXEL_LANES + lane] += job.taps[row - n] * between[lane];
    });
    store_column_sums(pass, x, y, sums);
}

/* At the smallest radii the array between the passes is half of all the traffic, which is the
 * limit. There, constant indices let a thread keep its row sums in registers for the column pass.
 */
constexpr int BOTH_TEXELS = 2, BOTH_ROWS = 16; /* of results, for a thread */

struct BothPasses {
    Unrolled<texture_row_pass> rows;
    Unrolled<texture_column_pass> columns;
};

template <int PIXEL_LANES, int RADIUS>
__global__ void __launch_bounds__(THREADS) both_kernel(const __grid_constant__ BothPasses job)
{
    constexpr int LANES = BOTH_TEXELS * TEXEL_LANES, TAPS = 2 * RADIUS + 1;
    const texture_column_pass &pass = job.columns.pass;
    int x = row_pass_position().x * BOTH_TEXELS, y = row_pass_position().y * BOTH_ROWS;
    if (x >= pass.texels || y >= pass.destination.height)
        return;
    int start = column_start(pass), between[TAPS][LANES];
#pragma unroll
    for (int row = 0, result = -2 * RADIUS; result < BOTH_ROWS; row++, result++) {
        sum_row<PIXEL_LANES, RADIUS>(job.rows, x, y + row, between[row % TAPS]);
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            between[row % TAPS][lane] >>= job.rows.pass.shift;
        if (result >= 0) {
            int sums[LANES];
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                sums[lane] = start;
#pragma unroll
                for (int tap = 0; tap < TAPS; tap++)
                    sums[lane] += job.columns.taps[tap] * between[(result + tap) % TAPS][lane];
            }
            int room = image_row_bytes(&pass.destination) - x * TEXEL_LANES;
            round_values(pass.rule, sums)
                .store(image_row(&pass.destination, y + result) + x * TEXEL_LANES,
                       y + result < pass.destination.height ? room : 0);
        }
    }
}

/* Only these radii are compiled; a kernel takes the next one up. */
template <int... RADII>
struct Ladder {
    static constexpr int RUNGS = sizeof...(RADII);
    enum { GRAY_ROWS = 0, RGB_ROWS = RUNGS, PIXEL_ROWS = 2 * RUNGS, COLUMNS = 3 * RUNGS };
    const int radii[RUNGS] = {RADII...};
    const kernel_entry entries[4 * RUNGS] = {{(const void *)row_kernel<1, RADII>, THREADS, 0}...,
                                             {(const void *)row_kernel<3, RADII>, THREADS, 0}...,
                                             {(const void *)row_kernel<4, RADII>, THREADS, 0}...,
                                             {(const void *)column_kernel<RADII>, THREADS, 0}...};

    int rung_for(int radius) const
    {
        int rung = 0;
        while (radii[rung] < radius)
            rung++;
        return rung;
    }
};

const Ladder<1, 2, 4, 8, 12, 16, UNROLLED_MAX_RADIUS> ladder = {};

template <typename Pass>
Unrolled<Pass> with_taps(const Pass &pass, const taps *taps, int first)
{
    Unrolled<Pass> job = {pass, {}};
    for (int i = 0; i < COUNT_OF(job.taps); i++)
        job.taps[i] = taps_at(taps, first + i);
    return job;
}

cudaError_t launch_rows(launch_queue queue, const texture_row_pass *pass, const taps *taps,
                        int16_t *)
{
    int rung = ladder.rung_for(taps_radius(taps));
    int kind = pass->pixel_lanes == 1   ? ladder.GRAY_ROWS
               : pass->pixel_lanes == 3 ? ladder.RGB_ROWS
                                        : ladder.PIXEL_ROWS;
    /* A warp's lanes lie down the rows, so that their fetches are neighbours in the array. */
    dim3 block(1, THREADS);
    return launch(ladder.entries[kind + rung].function,
                  grid_over(DIVIDE_UP(pass->texels, ROW_RESULTS), pass->rows, block), block, queue,
                  with_taps(*pass, taps, -ladder.radii[rung]));
}

cudaError_t launch_columns(launch_queue queue, const texture_column_pass *pass, const taps *taps,
                           int16_t *)
{
    dim3 block(WARP, THREADS / WARP);
    return launch(
        ladder.entries[ladder.COLUMNS + ladder.rung_for(taps->count / 2)].function,
        grid_over(pass->texels, DIVIDE_UP(pass->destination.height, COLUMN_RESULTS), block), block,
        queue, with_taps(*pass, taps, taps->first));
}

/* By the pixel's lanes. Larger radii would fetch each texel too often. */
enum { GRAY_2, GRAY_4, RGB_2, RGBA_2 };
const kernel_entry both_entries[] = {{(const void *)both_kernel<1, 2>, THREADS, 0},
                                     {(const void *)both_kernel<1, 4>, THREADS, 0},
                                     {(const void *)both_kernel<3, 2>, THREADS, 0},
                                     {(const void *)both_kernel<4, 2>, THREADS, 0}};

int most_radius_at_once(int pixel_lanes)
{
    return pixel_lanes == 1 ? 4 : 2;
}

cudaError_t launch_both(launch_queue queue, const texture_row_pass *rows,
                        const texture_column_pass *columns, const term *term)
{
    int radius = MAX(taps_radius(&term->row), term->column.count / 2) <= 2 ? 2 : 4;
    int kind = rows->pixel_lanes == 4   ? RGBA_2
               : rows->pixel_lanes == 3 ? RGB_2
               : radius == 2            ? GRAY_2
                                        : GRAY_4;
    BothPasses job = {with_taps(*rows, &term->row, -radius),
                      with_taps(*columns, &term->column, term->column.first)};
    dim3 block(WARP, THREADS / WARP);
    return launch(both_entries[kind].function,
                  grid_over(DIVIDE_UP(rows->texels, BOTH_TEXELS),
                            DIVIDE_UP(columns->destination.height, BOTH_ROWS), block),
                  block, queue, job);
}

} // namespace

const texture_passes unrolled_passes = {launch_rows, launch_columns, most_radius_at_once,
                                        launch_both};

const kernel_entry *unrolled_kernel_at(int index)
{
    int past = index - COUNT_OF(ladder.entries);
    return past < 0                        ? &ladder.entries[index]
           : past < COUNT_OF(both_entries) ? &both_entries[past]
                                           : nullptr;
}
