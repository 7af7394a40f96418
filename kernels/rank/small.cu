/* Ranks of 3 x 3, at the speed of memory, on `fused`'s walk. */
#include "kernels/fused/walk.cuh"
#include "kernels/rank/pairs.cuh"

namespace
{

struct SortedThree {
    Pair low, middle, high;

    SortedThree() = default;

    DEVICE SortedThree(Pair a, Pair b, Pair c)
        : low(extreme_of<false>(a, b, c)), high(extreme_of<true>(a, b, c))
    {
        middle = a ^ b ^ c ^ low ^ high;
    }
};

template <int CHANNELS, Rank RANK>
struct SmallRank : FusedShape<CHANNELS, 1, 16, RANK == MEDIAN || CHANNELS == 2 ? 2 : 4,
                              RANK == MEDIAN ? 22 : 14> {
    using Shape = FusedShape<CHANNELS, 1, 16, RANK == MEDIAN || CHANNELS == 2 ? 2 : 4,
                             RANK == MEDIAN ? 22 : 14>;
    using Result = typename Shape::Result;
    static constexpr int PAIRS = Shape::BYTES / 2; /* the even, then the odd bytes of each word */
    static constexpr bool MAY_NEED_OWN = CHANNELS % 2 == 0; /* for copied alpha */
    SortedThree rows[3][PAIRS];

    static DEVICE Pair under(const typename Shape::Window &window, int pair, int tap)
    {
        int at = Shape::under(pair / 2 * 4 + pair % 2, tap);
        return at % 4 == 1 ? window.words[at / 4]
                           : __byte_perm(window.words[at / 4], window.words[(at + 2) / 4],
                                         at % 4 * 0x11 + (4 + (at + 2) % 4) * 0x1100);
    }

    DEVICE void push(const FusedJob &, const typename Shape::Window &window)
    {
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            rows[0][i] = rows[1][i];
            rows[1][i] = rows[2][i];
            rows[2][i] = {under(window, i, 0), under(window, i, 1), under(window, i, 2)};
        }
    }

    /* With the rows sorted, the median is among these three. */
    DEVICE Pair result(int pair) const
    {
        const SortedThree &a = rows[0][pair], &b = rows[1][pair], &c = rows[2][pair];
        if (RANK != MEDIAN)
            return RANK == MAXIMUM ? extreme_of<true>(a.high, b.high, c.high)
                                   : extreme_of<false>(a.low, b.low, c.low);
        return SortedThree(extreme_of<true>(a.low, b.low, c.low),
                           SortedThree(a.middle, b.middle, c.middle).middle,
                           extreme_of<false>(a.high, b.high, c.high))
            .middle;
    }

    template <bool>
    DEVICE Result finish(const FusedJob &, const Result &) const
    {
        Result bytes;
#pragma unroll
        for (int i = 0; i < Result::WORDS; i++)
            bytes.words[i] = join_pairs(result(2 * i), result(2 * i + 1));
        return bytes;
    }
};

} // namespace

bool run_small_rank(Rank rank, queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const window &window = rank_plan_of(tasks->node)->window;
    FusedJob job = {};
    job.rule.channels = layout_channels(tasks->source.image.layout);
    job.rule.copies_alpha = window.copies_alpha;
    FusedKernel kernel = for_channels(job.rule.channels, [&](auto channels) {
        return rank == MEDIAN    ? fused_kernel_of<SmallRank<channels, MEDIAN>>()
               : rank == MAXIMUM ? fused_kernel_of<SmallRank<channels, MAXIMUM>>()
                                 : fused_kernel_of<SmallRank<channels, MINIMUM>>();
    });
    return launch_walk(queue, kernel, job, tasks, count, rank_window_of, error);
}
