/* `fused`'s operations for any taps, with a 32-bit sum for each sample. */
#ifndef KERNELS_FUSED_GENERAL_CUH
#define KERNELS_FUSED_GENERAL_CUH

#include "kernels/fused/walk.cuh"
#include "kernels/planes.cuh"

/* sum + the two int16 of `taps` times the two low bytes of `bytes`. */
DEVICE int add_two_products(int sum, int taps, uint32_t bytes)
{
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(taps), "r"(bytes));
    return sum;
}

template <int TAPS, int COUNT>
DEVICE void list_finished(const ColumnSums<TAPS> (&sums)[COUNT], int (&values)[COUNT])
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[i] = sums[i].finished();
}

template <int CHANNELS, int RADIUS>
struct ByteShape : FusedShape<CHANNELS, RADIUS, 8, 2> {
    using Shape = FusedShape<CHANNELS, RADIUS, 8, 2>;
    using Result = typename Shape::Result;
    ColumnSums<Shape::TAPS> sums[Shape::BYTES];

    static DEVICE int between(const typename Shape::Window &window, int index,
                              const FusedJob::Term &term)
    {
        int sum = 1 << (ROW_SHIFT - 1);
#pragma unroll
        for (int tap = 0; tap < Shape::TAPS; tap += 2) {
            /* The last tap's partner is zero, so any byte will do for it. */
            int low = Shape::under(index, tap);
            int high = MIN(low + CHANNELS, Shape::Window::WORDS * 4 - 1);
            sum = add_two_products(sum, term.row_pairs[tap / 2], window.pair(low, high));
        }
        return sum >> ROW_SHIFT;
    }

    template <bool WITH_OWN>
    DEVICE Result finish(const FusedJob &job, const Result &own) const
    {
        int values[Shape::BYTES];
        list_finished(sums, values);
        return WITH_OWN ? finish_colours(job.rule, values, own) : round_values(job.rule, values);
    }
};

/* The sum of TERMS separable terms, or unsharp. */
template <int CHANNELS, int RADIUS, int TERMS>
struct Separable : ByteShape<CHANNELS, RADIUS> {
    using Shape = ByteShape<CHANNELS, RADIUS>;

    DEVICE void push(const FusedJob &job, const typename Shape::Window &window)
    {
#pragma unroll
        for (int i = 0; i < Shape::BYTES; i++) {
            int first = Shape::between(window, i, job.terms[0]);
            int second = TERMS > 1 ? Shape::between(window, i, job.terms[1]) : 0;
            this->sums[i].push(job.start, [&](int tap) {
                return job.terms[0].column[tap] * first + job.terms[1].column[tap] * second;
            });
        }
    }
};

/* A matrix: term n is its row n, and has no column tap but number n. */
template <int CHANNELS, int RADIUS>
struct RowByRow : ByteShape<CHANNELS, RADIUS> {
    using Shape = ByteShape<CHANNELS, RADIUS>;

    DEVICE void push(const FusedJob &job, const typename Shape::Window &window)
    {
#pragma unroll
        for (int i = 0; i < Shape::BYTES; i++)
            this->sums[i].push(job.start, [&](int tap) {
                return job.terms[tap].column[tap] * Shape::between(window, i, job.terms[tap]);
            });
    }
};

/* One separable term on colour that is weighted by alpha: a blur, or unsharp. */
template <int CHANNELS, int RADIUS>
struct Weighted : FusedShape<CHANNELS, RADIUS, RADIUS <= 2 ? 4 * CHANNELS : 8, 1> {
    using Shape = FusedShape<CHANNELS, RADIUS, RADIUS <= 2 ? 4 * CHANNELS : 8, 1>;
    using Result = typename Shape::Result;
    ColumnSums<Shape::TAPS> sums[Shape::BYTES];

    DEVICE void push(const FusedJob &job, const typename Shape::Window &window)
    {
        const FusedJob::Term &term = job.terms[0];
#pragma unroll
        for (int i = 0; i < Shape::BYTES; i++) {
            int sum = 0;
#pragma unroll
            for (int tap = 0; tap < Shape::TAPS; tap++)
                sum += term.row[tap] *
                       int(weighted_sample<CHANNELS>(window, Shape::under(i, tap)) >> 8);
            int between = round_shift(sum, ROW_SHIFT + WIDE_BITS);
            sums[i].push(job.start, [&](int tap) { return term.column[tap] * between; });
        }
    }

    template <bool WITH_OWN>
    DEVICE Result finish(const FusedJob &job, const Result &own) const
    {
        int values[Shape::BYTES];
        list_finished(sums, values);
        if constexpr (WITH_OWN)
            return finish_weighted_unsharp<CHANNELS>(job.rule, values, own);
        else
            return finish_weighted_blur<CHANNELS>(job.rule, values);
    }
};

#endif
