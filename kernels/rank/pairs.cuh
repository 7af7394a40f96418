/* Minima and maxima of two samples at once. Each is the high byte of a half of a word; whatever is
 * in the low byte can only decide between equal samples. Hopper has these as instructions. */
#ifndef KERNELS_RANK_PAIRS_CUH
#define KERNELS_RANK_PAIRS_CUH

#include "kernels/window.cuh"

C_LINKAGE_BEGIN
#include "ops/rank/rank.h"
C_LINKAGE_END

typedef uint32_t Pair;

template <bool IS_MAXIMUM>
DEVICE Pair extreme_of(Pair a, Pair b)
{
    return IS_MAXIMUM ? __vmaxu2(a, b) : __vminu2(a, b);
}

template <bool IS_MAXIMUM>
DEVICE Pair extreme_of(Pair a, Pair b, Pair c)
{
    return IS_MAXIMUM ? __vimax3_u16x2(a, b, c) : __vimin3_u16x2(a, b, c);
}

/* The word whose bytes 0 and 2 are the samples of `even`, and 1 and 3 those of `odd`. */
DEVICE uint32_t join_pairs(Pair even, Pair odd)
{
    return __byte_perm(odd, even, 0x3715);
}

inline window rank_window_of(const node *node)
{
    return rank_plan_of(node)->window;
}

inline bool is_square(const window &window, int radius)
{
    return window.radius_x == radius && window.radius_y == radius;
}

enum Rank { MINIMUM, MAXIMUM, MEDIAN };

/* For a window of 3 x 3. */
bool run_small_rank(Rank rank, queue *queue, const task *tasks, int count, gpufilter_error *error);

#endif
