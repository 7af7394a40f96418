/* `fused`'s operations for small integer kernels (ops/convolve/narrow.h). A register holds two
 * 16-bit lanes, the bytes at an index and two further on, so one multiply-add serves two samples.
 */
#ifndef KERNELS_FUSED_NARROW_CUH
#define KERNELS_FUSED_NARROW_CUH

#include "kernels/fused/walk.cuh"
#include "kernels/planes.cuh"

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

/* A blur of colour that is weighted by alpha, whose taps are bytes once WIDE_BITS are dropped.
 * Lanes hold neighbouring samples instead, for dp2a; a term's first taps are those bytes in words.
 */
template <int CHANNELS>
struct NarrowWeighted : FusedShape<CHANNELS, 2, 4 * CHANNELS, 4> {
    using Shape = FusedShape<CHANNELS, 2, 4 * CHANNELS, 4>;
    using Result = typename Shape::Result;
    static constexpr bool MAY_NEED_OWN = false;
    static constexpr uint32_t HALF = 1 << (ROW_SHIFT - 1);

    /* As ColumnSums, but two taps at a time. */
    struct Column {
        uint32_t latest_rows, begun[2], lacks_last, finished;

        /* `between` is in bytes 1 and 2. */
        DEVICE void push(uint32_t between, const int *taps)
        {
            latest_rows = __byte_perm(latest_rows, between, 0x6532);
            finished = __dp2a_lo(latest_rows, uint32_t(taps[1]) << 8, lacks_last);
            lacks_last = __dp2a_hi(latest_rows, uint32_t(taps[0]), begun[1]);
            begun[1] = begun[0];
            begun[0] = __dp2a_lo(latest_rows, uint32_t(taps[0]), 0U);
        }
    } columns[Shape::BYTES];

    /* The taps, as they lie under the window's eight pixels for a result that is `shift` further.
     */
    static DEVICE uint2 shifted(const int *taps, int shift)
    {
        return {uint32_t(taps[0]) << 8 * shift, __funnelshift_l(taps[0], taps[1], 8 * shift)};
    }

    /* Pairs of samples begin at even pixels. */
    static DEVICE uint32_t weighted_sum(const typename Shape::Window &window, int index,
                                        const int *taps)
    {
        int is_odd = index / CHANNELS % 2;
        auto pair = [&](int tap) {
            int at = Shape::under(index, tap - is_odd);
            return __byte_perm(weighted_sample<CHANNELS>(window, at),
                               weighted_sample<CHANNELS>(window, at + CHANNELS), 0x6521);
        };
        uint2 words = shifted(taps, is_odd);
        uint32_t sum = __dp2a_lo(pair(0), words.x, HALF);
        return __dp2a_lo(pair(4), words.y, __dp2a_hi(pair(2), words.x, sum));
    }

    DEVICE void push(const FusedJob &job, const typename Shape::Window &window)
    {
        const int *taps = job.terms[0].row;
        Quad<CHANNELS> left = to_planes(window.template part<4 * CHANNELS>(0));
        Quad<CHANNELS> right = to_planes(window.template part<4 * CHANNELS>(1));
        /* Alpha and opaque colour are summed as bytes. */
        auto byte_sum = [&](int index) {
            uint2 words = shifted(taps, index / CHANNELS);
            uint32_t sum = __dp4a(left.words[index % CHANNELS], words.x, 0U);
            return (__dp4a(right.words[index % CHANNELS], words.y, sum) << WIDE_BITS) + HALF;
        };
        uint32_t sums[Shape::BYTES];
        if (__all_sync(~0U, (left.words[CHANNELS - 1] & right.words[CHANNELS - 1]) == ~0U)) {
#pragma unroll
            for (int i = 0; i < Shape::BYTES; i++)
                sums[i] = byte_sum(i);
        } else {
#pragma unroll
            for (int i = 0; i < Shape::BYTES; i++)
                sums[i] =
                    i % CHANNELS == CHANNELS - 1 ? byte_sum(i) : weighted_sum(window, i, taps);
        }
#pragma unroll
        for (int i = 0; i < Shape::BYTES; i++)
            columns[i].push(sums[i], job.terms[0].column);
    }

    template <bool>
    DEVICE Result finish(const FusedJob &job, const Result &) const
    {
        pixel_rule rule = job.rule;
        rule.sum_bits -= WIDE_BITS;
        int sums[Shape::BYTES];
#pragma unroll
        for (int i = 0; i < Shape::BYTES; i++)
            sums[i] = columns[i].finished;
        return finish_weighted_blur<CHANNELS>(rule, sums);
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
