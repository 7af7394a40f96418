/* `fused`'s operations for small integer kernels (ops/convolve/narrow.h). A register holds two
 * 16-bit lanes, the bytes at an index and two further on, so one multiply-add serves two samples.
 */
#ifndef KERNELS_FUSED_NARROW_CUH
#define KERNELS_FUSED_NARROW_CUH

#include "kernels/fused/walk.cuh"

/* Signed sums begin here, so that a negative lane borrows nothing from its neighbour. */
constexpr int LANE_ZERO = 0x8000;
constexpr uint32_t BOTH_LANES = 0x10001;

template <int CHANNELS, int RADIUS, int PREFETCH, int ROWS>
struct NarrowShape : FusedShape<CHANNELS, RADIUS, 16, PREFETCH, ROWS> {
    using Shape = FusedShape<CHANNELS, RADIUS, 16, PREFETCH, ROWS>;
    static constexpr int PAIRS = Shape::BYTES / 2; /* the even, then the odd bytes of each word */
    static constexpr bool MAY_NEED_OWN = CHANNELS % 2 == 0; /* for copied alpha */
    using Sums = ColumnSums<Shape::TAPS, uint32_t>;

    static DEVICE uint32_t alternate_bytes(uint32_t word, int parity)
    {
        return parity ? __byte_perm(word, 0, 0x4341) : word & 0xff00ff;
    }

    static DEVICE uint32_t row_sum(const typename Shape::Window &window, int pair, const int *taps)
    {
        uint32_t sum = 0;
#pragma unroll
        for (int tap = 0; tap < Shape::TAPS; tap++) {
            int at = Shape::under(pair / 2 * 4 + pair % 2, tap);
            uint32_t lanes = alternate_bytes(window.words[at / 4], at % 2);
            if (at % 4 >= 2)
                lanes =
                    __byte_perm(lanes, alternate_bytes(window.words[at / 4 + 1], at % 2), 0x5432);
            sum += taps[tap] * lanes;
        }
        return sum;
    }

    static DEVICE void push_term(Sums (&sums)[PAIRS], const typename Shape::Window &window,
                                 const FusedJob::Term &term, uint32_t start)
    {
#pragma unroll
        for (int pair = 0; pair < PAIRS; pair++) {
            uint32_t between = row_sum(window, pair, term.row);
            sums[pair].push(start * BOTH_LANES,
                            [&](int tap) { return term.column[tap] * between; });
        }
    }

    /* The finished lane of the result's byte `index`, under the high half of `high`. */
    static DEVICE uint32_t lane(const Sums (&sums)[PAIRS], int index, uint32_t high = 0)
    {
        return __byte_perm(sums[index / 4 * 2 + index % 2].finished(), high,
                           index % 4 < 2 ? 0x7610 : 0x7632);
    }
};

/* No negative taps, scaled so that the result is the high byte of each lane. */
template <int CHANNELS>
struct NarrowBlur : NarrowShape<CHANNELS, 2, 4, 12> {
    using Shape = NarrowShape<CHANNELS, 2, 4, 12>;
    using Result = typename Shape::Result;
    typename Shape::Sums sums[Shape::PAIRS];

    DEVICE void push(const FusedJob &job, const typename Shape::Window &window)
    {
        Shape::push_term(sums, window, job.terms[0], 128);
    }

    template <bool>
    DEVICE Result finish(const FusedJob &, const Result &) const
    {
        Result result;
#pragma unroll
        for (int i = 0; i < Result::WORDS; i++)
            result.words[i] =
                __byte_perm(sums[2 * i].finished(), sums[2 * i + 1].finished(), 0x7351);
        return result;
    }
};

/* Any 3 x 3 matrix, summed directly; its rows are the terms' row taps. */
template <int CHANNELS>
struct NarrowMatrix : NarrowShape<CHANNELS, 1, 4, 14> {
    using Shape = NarrowShape<CHANNELS, 1, 4, 14>;
    using Result = typename Shape::Result;
    typename Shape::Sums sums[Shape::PAIRS];

    DEVICE void push(const FusedJob &job, const typename Shape::Window &window)
    {
#pragma unroll
        for (int pair = 0; pair < Shape::PAIRS; pair++)
            sums[pair].push(LANE_ZERO * BOTH_LANES, [&](int tap) {
                return Shape::row_sum(window, pair, job.terms[tap].row);
            });
    }

    template <bool>
    DEVICE Result finish(const FusedJob &job, const Result &) const
    {
        uint32_t unit = 1U << job.narrow_shift, start = job.start - LANE_ZERO * unit;
        int values[Shape::BYTES];
#pragma unroll
        for (int i = 0; i < Shape::BYTES; i++)
            values[i] = Shape::lane(sums, i) * unit + start;
        return round_values(job.rule, values);
    }
};

/* sqrtf() for a whole number, without its slow path for zero and denormals: the estimate and one
 * fused correction give the correctly rounded root. */
DEVICE float whole_square_root(float square)
{
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(fmaxf(square, 1)));
    float root = __fmul_rn(square, inverse);
    return fmaf(fmaf(-root, root, square), __fmul_rn(inverse, 0.5F), root);
}

/* The magnitude of two 3 x 3 terms. */
template <int CHANNELS>
struct NarrowGradient : NarrowShape<CHANNELS, 1, 2, 22> {
    using Shape = NarrowShape<CHANNELS, 1, 2, 22>;
    using Result = typename Shape::Result;
    typename Shape::Sums sums[2][Shape::PAIRS];

    DEVICE void push(const FusedJob &job, const typename Shape::Window &window)
    {
        Shape::push_term(sums[0], window, job.terms[0], LANE_ZERO);
        Shape::push_term(sums[1], window, job.terms[1], LANE_ZERO);
    }

    /* A lane under the exponent of 2^23 is a float already, which spares a slow conversion. */
    DEVICE float component(int term, int index) const
    {
        return __uint_as_float(Shape::lane(sums[term], index, 0x4b000000)) - (0x800000 + LANE_ZERO);
    }

    /* As magnitude(); scaling by a signed power of two afterwards changes no rounding. */
    template <bool>
    DEVICE Result finish(const FusedJob &job, const Result &) const
    {
        float unit = job.rule.sign * (1 << job.narrow_shift);
        int levels[Shape::BYTES];
#pragma unroll
        for (int i = 0; i < Shape::BYTES; i++) {
            float x = component(0, i), y = component(1, i);
            int value = int(whole_square_root(fmaf(x, x, y * y)) * unit);
            levels[i] = (value + result_offset(job.rule)) >> job.rule.value_bits;
        }
        return pack_saturated(levels);
    }
};

#endif
