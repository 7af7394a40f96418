/* Questions 1 and 2, on the texture passes of `looped` and `unrolled` over RGBA. */
#include "bench/experiments/harness.cuh"
#include "kernels/convolve/finish.cuh"

#include <initializer_list>
#include <stdio.h>

namespace
{

struct Sums {
    uint32_t lanes[4];

    DEVICE void add(int tap, uint4 texel)
    {
        lanes[0] += tap * texel.x, lanes[1] += tap * texel.y;
        lanes[2] += tap * texel.z, lanes[3] += tap * texel.w;
    }
};

/* A pass's positions are counted along its taps and across them. */
struct Rows {
    static constexpr Work WORK = ROW_PASS;
    static constexpr int SHIFT = WORK.shift();
    int along = thread_position().x, across = thread_position().y;

    DEVICE uint4 fetch(const Job &job, int x) const
    {
        return tex2D<uint4>(job.texture, PADDING + x, PADDING + across);
    }

    static DEVICE uint2 pack(const Sums &sums)
    {
        return make_uint2(__byte_perm(sums.lanes[0] >> SHIFT, sums.lanes[1] >> SHIFT, 0x5410),
                          __byte_perm(sums.lanes[2] >> SHIFT, sums.lanes[3] >> SHIFT, 0x5410));
    }

    template <int COUNT>
    DEVICE void store(const Job &job, int x, const Sums (&sums)[COUNT]) const
    {
        if constexpr (COUNT == 1) {
            surf2Dwrite(pack(sums[0]), job.between, x * sizeof(ushort4), across);
        } else {
#pragma unroll
            for (int n = 0; n < COUNT; n += 2) {
                uint2 even = pack(sums[n]), odd = pack(sums[n + 1]);
                surf2Dwrite(make_uint4(even.x, even.y, odd.x, odd.y), job.between,
                            (x + n) * sizeof(ushort4), across);
            }
        }
    }
};

struct Columns {
    static constexpr Work WORK = COLUMN_PASS;
    static constexpr int SHIFT = WORK.shift();
    int along = thread_position().y, across = thread_position().x;

    DEVICE uint4 fetch(const Job &job, int y) const
    {
        return tex2D<uint4>(job.texture, PADDING + across, PADDING + y);
    }

    template <int COUNT>
    DEVICE void store(const Job &job, int y, const Sums (&sums)[COUNT]) const
    {
        uint32_t *first = reinterpret_cast<uint32_t *>(job.destination) + y * SIDE + across;
#pragma unroll
        for (int n = 0; n < COUNT; n++) {
            const uint32_t *lanes = sums[n].lanes;
            first[n * SIDE] = pack_byte<0>({lanes[0] >> SHIFT, lanes[1] >> SHIFT, lanes[2] >> SHIFT,
                                            lanes[3] >> SHIFT})
                                  .words[0];
        }
    }
};

template <typename Pass>
DEVICE Sums rounding()
{
    constexpr uint32_t HALF = 1 << (Pass::SHIFT - 1);
    return {{HALF, HALF, HALF, HALF}};
}

__global__ void __launch_bounds__(THREADS) looped_kernel(const __grid_constant__ Job job)
{
    Columns pass;
    Sums sums[1] = {rounding<Columns>()};
#pragma unroll 1
    for (int i = 0; i <= 2 * job.radius; i++)
        sums[0].add(job.taps[i], pass.fetch(job, pass.along - job.radius + i));
    pass.store(job, pass.along, sums);
}

/* Fetches each texel once, and adds it to all the results that it touches. */
template <int RADIUS, typename Pass, int COUNT>
DEVICE void sum_consecutive(const Job &job, const Pass &pass, int first, Sums (&sums)[COUNT])
{
#pragma unroll
    for (Sums &sum : sums)
        sum = rounding<Pass>();
    unroll<COUNT + 2 * RADIUS>([&](auto index) {
        int i = decltype(index)::value;
        uint4 texel = pass.fetch(job, first - RADIUS + i);
#pragma unroll
        for (int n = 0; n < COUNT; n++)
            if (i >= n && i - n <= 2 * RADIUS)
                sums[n].add(job.taps[i - n], texel);
    });
}

template <typename Pass, int RADIUS, int RESULTS>
DEVICE void compute_consecutive(const Job &job)
{
    Pass pass;
    Sums sums[RESULTS];
    sum_consecutive<RADIUS>(job, pass, pass.along * RESULTS, sums);
    pass.store(job, pass.along * RESULTS, sums);
}

template <typename Pass, int RADIUS, int RESULTS>
__global__ void __launch_bounds__(THREADS) consecutive_kernel(const __grid_constant__ Job job)
{
    compute_consecutive<Pass, RADIUS, RESULTS>(job);
}

/* The results lie a warp apart: neighbouring threads touch neighbouring texels, but a thread's own
 * results share none. */
template <typename Pass, int RADIUS, int RESULTS>
__global__ void __launch_bounds__(THREADS) strided_kernel(const __grid_constant__ Job job)
{
    Pass pass;
    int first = pass.along / WARP * WARP * RESULTS + pass.along % WARP;
    unroll<RESULTS>([&](auto index) {
        int at = first + decltype(index)::value * WARP;
        Sums sums[1];
        sum_consecutive<RADIUS>(job, pass, at, sums);
        pass.store(job, at, sums);
    });
}

/* A warp covers `lanes_along_x` columns of WARP / `lanes_along_x` rows. */
Variant pass_variant(void (*kernel)(Job), Work work, int radius, int results,
                     int lanes_along_x = WARP)
{
    return {kernel, work, dim3(lanes_along_x, THREADS / lanes_along_x),
            work.along_x ? dim3(results, 1) : dim3(1, results), radius};
}

template <typename Pass, int RADIUS, int RESULTS>
Variant consecutive(int lanes_along_x = WARP)
{
    return pass_variant(consecutive_kernel<Pass, RADIUS, RESULTS>, Pass::WORK, RADIUS, RESULTS,
                        lanes_along_x);
}

template <typename Pass, int RADIUS, int RESULTS>
Variant strided()
{
    return pass_variant(strided_kernel<Pass, RADIUS, RESULTS>, Pass::WORK, RADIUS, RESULTS);
}

/* __launch_bounds__ could set the same caps, but only in terms of each architecture's limits. */
#if CUDART_VERSION >= 12040
template <int RADIUS, int REGISTERS>
__global__ void __maxnreg__(REGISTERS) capped_kernel(const __grid_constant__ Job job)
{
    compute_consecutive<Columns, RADIUS, 8>(job);
}

template <int RADIUS, int... CAPS>
void measure_caps(Harness &harness)
{
    (harness.measure(pass_variant(capped_kernel<RADIUS, CAPS>, COLUMN_PASS, RADIUS, 8),
                     "radius %d, unrolled, 8 results, at most %d registers", RADIUS, CAPS),
     ...);
}
#else
template <int...>
void measure_caps(Harness &)
{
    puts("| | capping registers needs CUDA 12.4 | | | | | | |");
}
#endif

template <int RADIUS>
void measure_unrolling(Harness &harness)
{
    harness.measure(pass_variant(looped_kernel, COLUMN_PASS, RADIUS, 1), "radius %d, loop", RADIUS);
    harness.measure(consecutive<Columns, RADIUS, 1>(), "radius %d, unrolled, 1 result", RADIUS);
    harness.measure(consecutive<Columns, RADIUS, 8>(), "radius %d, unrolled, 8 results", RADIUS);
}

template <int COMPILED_RADIUS>
void measure_padding(Harness &harness, int radius)
{
    Variant variant = consecutive<Columns, COMPILED_RADIUS, 8>();
    variant.radius = radius;
    variant.zero_taps = COMPILED_RADIUS - radius;
    harness.measure(variant, "radius %d, unrolled, 8 results, padded to radius %d", radius,
                    COMPILED_RADIUS);
}

template <int RADIUS, int... COUNTS>
void measure_results(Harness &harness)
{
    harness.measure(consecutive<Columns, RADIUS, 1>(), "columns, 1 result");
    (harness.measure(consecutive<Columns, RADIUS, COUNTS>(), "columns, %d consecutive", COUNTS),
     ...);
    (harness.measure(strided<Columns, RADIUS, COUNTS>(), "columns, %d strided", COUNTS), ...);
    for (int lanes : {WARP, 4, 1}) {
        harness.measure(consecutive<Rows, RADIUS, 1>(lanes), "rows, 1 result, warp %d x %d", lanes,
                        WARP / lanes);
        (harness.measure(consecutive<Rows, RADIUS, COUNTS>(lanes),
                         "rows, %d consecutive, warp %d x %d", COUNTS, lanes, WARP / lanes),
         ...);
    }
    (harness.measure(strided<Rows, RADIUS, COUNTS>(), "rows, %d strided, warp %d x 1", COUNTS,
                     WARP),
     ...);
}

} // namespace

void ask_about_unrolling(Harness &harness)
{
    harness.ask("Unrolling (RGBA column pass)");
    measure_unrolling<2>(harness);
    measure_padding<8>(harness, 2);
    measure_padding<24>(harness, 2);
    measure_unrolling<8>(harness);
    measure_caps<8, 48, 40, 32>(harness);
    measure_padding<24>(harness, 8);
    measure_unrolling<24>(harness);
    measure_caps<24, 48, 40, 32>(harness);
}

void ask_about_results(Harness &harness)
{
    harness.ask("Results a thread (RGBA passes of radius 8; a warp's lanes along x, then along y)");
    measure_results<8, 2, 4, 8, 16>(harness);
}
