/* The fold under erosion and dilation, and the hats' subtraction. Each layer includes it once. */
#ifndef OPS_RANK_SIMD_EXTREME_KERNELS_H
#define OPS_RANK_SIMD_EXTREME_KERNELS_H

#include "ops/rank/extreme.h"
#include "ops/rank/hat.h"

INLINE u8v extreme_bytes(u8v a, i32v b, bool is_maximum)
{
    return is_maximum ? max_bytes(a, (u8v)b) : min_bytes(a, (u8v)b);
}

INLINE void fold_vector(uint8_t *out, const uint8_t *const *runs, int count, int offset,
                        bool is_maximum)
{
    u8v extremes = (u8v)load(runs[0] + offset);
    UNROLLED
    for (int r = 1; r < count; r++)
        extremes = extreme_bytes(extremes, load(runs[r] + offset), is_maximum);
    store(out + offset, (i32v)extremes);
}

/* The first and last vectors overlap the others, so that those are stored aligned. Folding a byte
 * twice does no harm. */
INLINE void fold_vectors(uint8_t *out, const uint8_t *const *given, int count, int length,
                         bool is_maximum, const uint8_t *upcoming)
{
    const uint8_t *runs[MAX_RUNS_FOLDED]; /* a copy, which no store can change */
    UNROLLED
    for (int r = 0; r < count; r++)
        runs[r] = given[r];
    fold_vector(out, runs, count, 0, is_maximum);
    int last = length - VECTOR_BYTES;
    for (int i = VECTOR_BYTES - (int)((uintptr_t)out % VECTOR_BYTES); i < last; i += VECTOR_BYTES) {
        prefetch_row(upcoming + i);
        fold_vector(out, runs, count, i, is_maximum);
    }
    fold_vector(out, runs, count, last, is_maximum);
}

INLINE void fold_towards(uint8_t *out, const uint8_t *const *runs, int count, int length,
                         bool is_maximum, const uint8_t *upcoming)
{
    if (length < VECTOR_BYTES) {
        u8v extremes = (u8v)load_part(runs[0], length);
        for (int r = 1; r < count; r++)
            extremes = extreme_bytes(extremes, load_part(runs[r], length), is_maximum);
        store_part(out, (i32v)extremes, length);
    } else if (count == 1) {
        fold_vectors(out, runs, 1, length, is_maximum, upcoming);
    } else if (count == 2) {
        fold_vectors(out, runs, 2, length, is_maximum, upcoming);
    } else if (count == 3) {
        fold_vectors(out, runs, 3, length, is_maximum, upcoming);
    } else {
        fold_vectors(out, runs, MAX_RUNS_FOLDED, length, is_maximum, upcoming);
    }
}

KERNEL void fold(uint8_t *out, const uint8_t *const *runs, int count, int length, bool is_maximum,
                 const uint8_t *upcoming)
{
    if (is_maximum)
        fold_towards(out, runs, count, length, true, upcoming);
    else
        fold_towards(out, runs, count, length, false, upcoming);
}

static bool run_extreme(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    return extreme_run(fold, queue, task, error);
}

/* The caches set the pace of a fold, whatever the size of a vector. */
static double extreme_cost(const struct node *node)
{
    return (20 + 640.0 / VECTOR_BYTES + 13 * extreme_reads(node)) * PICOSECONDS;
}

KERNEL void subtract(uint8_t *passed, const uint8_t *own, int length, enum gpufilter_layout layout,
                     bool is_black)
{
    uint32_t alpha = layout == GPUFILTER_RGBA ? 0xFF000000 : 0xFF00FF00;
    i32v copied = splat(layout_has_alpha(layout) ? (int32_t)alpha : 0);
    const uint8_t *lighter = is_black ? passed : own, *darker = is_black ? own : passed;
    int whole = length - length % VECTOR_BYTES;
    for (int i = 0; i < whole; i += VECTOR_BYTES) {
        u8v light = (u8v)load(lighter + i);
        u8v difference = light - min_bytes(light, (u8v)load(darker + i));
        store(passed + i, choose(copied, load(own + i), (i32v)difference));
    }
    hat_subtract_singly(passed + whole, own + whole, length - whole, layout, is_black);
}

static bool run_hat(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    static const struct implementation extreme = {.cost = extreme_cost, .run = run_extreme};
    return hat_run(&extreme, subtract, queue, task, error);
}

static double hat_cost(const struct node *node)
{
    return 2 * extreme_cost(node) + 60 * PICOSECONDS;
}

#endif
