/* A column pass for symmetric taps, which adds mirrored rows before it multiplies. Part of
 * kernels.h. A slot's mirror image is a straddle: the first row of one slot, then the second row of
 * the slot before. Four results, two rows apart, move out from their middle rows together, so that
 * each step loads one slot at either end. */
#ifndef OPS_CONVOLVE_SIMD_FOLDED_KERNELS_H
#define OPS_CONVOLVE_SIMD_FOLDED_KERNELS_H

#include "ops/convolve/simd/finish.h"

_Static_assert(BATCH_PAIRS == 4, "a window has four results");

/* `slots` and `straddles` are rings of registers, so their indices must be constants. */
struct fold_window {
    int half; /* of a slot, in which the middle rows lie; for 1, up and down change places */
    ptrdiff_t x;
    const sample_pair *const *behind, *const *ahead; /* the slots that the two ends have reached */
    const struct column_taps *taps;
    i32v sums[4], slots[4], straddles[4];
    i32v foremost; /* what `ahead` holds */
};

INLINE i32v next_straddle(struct fold_window *window)
{
    window->ahead += window->half ? -1 : 1;
    i32v last = window->foremost, next = load_once(*window->ahead + window->x);
    window->foremost = next;
    return window->half ? join_words(last, next) : join_words(next, last);
}

INLINE i32v next_taps(struct fold_window *window)
{
    const struct column_taps *taps = window->taps++;
    return splat(window->half ? taps->lower : taps->upper);
}

/* Applies two taps and their mirror images. `turn` goes round from 1 to 4. */
INLINE void fold_step(struct fold_window *window, int turn)
{
    window->behind -= window->half ? -1 : 1;
    window->slots[4 - turn] = load_once(*window->behind + window->x);
    window->straddles[turn - 1] = next_straddle(window);
    i32v taps = next_taps(window);
    UNROLLED
    for (int i = 0; i < 4; i++) {
        u16v both =
            (u16v)window->slots[(i + 4 - turn) % 4] + (u16v)window->straddles[(i + turn) % 4];
        window->sums[i] = dot_add_in_place(window->sums[i], (i32v)both, taps);
    }
}

/* The first of the batch's rows whose middle rows lie in that half of a slot. */
INLINE int first_row_for(const struct fold *fold, int half)
{
    return (fold->radius + half) & 1;
}

/* One vector of sums in each of those four rows. */
INLINE struct sum_block fold_rows(const struct fold *fold, int half, i32v start, int x)
{
    const sample_pair *const *first = fold->slots + 1 + (fold->radius + 1 - half) / 2 + 3 * half;
    struct fold_window window = {
        .half = half, .x = x, .behind = first, .ahead = first, .taps = fold->taps};
    window.foremost = load_once(*first + x);
    i32v middle = next_taps(&window);
    UNROLLED
    for (int i = 0; i < 4; i++) {
        if (i > 0)
            window.straddles[i] = next_straddle(&window);
        window.slots[i] = window.foremost;
        window.sums[i] = dot_add(start, window.foremost, middle);
    }
    int steps = (fold->radius + 1) / 2;
    for (; steps >= 4; steps -= 4) {
        fold_step(&window, 1);
        fold_step(&window, 2);
        fold_step(&window, 3);
        fold_step(&window, 4);
    }
    if (steps >= 1) {
        fold_step(&window, 1);
        if (steps >= 2)
            fold_step(&window, 2);
        if (steps >= 3)
            fold_step(&window, 3);
    }
    const i32v *sums = window.sums;
    return half ? (struct sum_block){{sums[3], sums[2], sums[1], sums[0]}}
                : (struct sum_block){{sums[0], sums[1], sums[2], sums[3]}};
}

/* A batch's sums wait for their finish in runs, which repay the setting up of the windows. */
enum { RUN_VECTORS = 16, RUN_SAMPLES = RUN_VECTORS * LANES };

struct folded_run {
    int x, vectors;
    i32v rows[2 * BATCH_PAIRS][RUN_VECTORS];
};

INLINE void fold_half(const struct fold *fold, int half, i32v start, int shift,
                      struct folded_run *run)
{
    int x = run->x, vectors = run->vectors, y = first_row_for(fold, half);
    for (int v = 0; v < vectors; v++) {
        struct sum_block sums = fold_rows(fold, half, start, x + v * LANES);
        UNROLLED
        for (int i = 0; i < 4; i++)
            run->rows[y + 2 * i][v] = sums.v[i] >> splat(shift);
    }
}

/* Leaves (start + sum) >> shift. Not inlined, so that the kinds of finish share it. */
KERNEL __attribute__((noinline)) void fold_run(const struct fold *shared, int32_t start, int shift,
                                               struct folded_run *run)
{
    const struct fold fold = *shared;
    i32v unbiased = (i32v)((u32v)splat(start) + fold.bias_sum);
    fold_half(&fold, 0, unbiased, shift, run);
    fold_half(&fold, 1, unbiased, shift, run);
}

INLINE void sum_folded_as(enum finish_kind kind, const struct fold *fold,
                          const struct result_rows target)
{
    struct finish finish = prepare_finish(target.plan);
    int32_t start = finish_start(kind, &finish.rule);
    int shift = 0;
    if (kind == FINISH_PLAIN) {
        /* Its shift is nearly free among the products, but would compete with its packs. */
        shift = finish.rule.value_bits;
        finish.rule.value_bits = 0;
    }
    struct folded_run run;
    for (int x = 0; x < target.samples; x += RUN_SAMPLES) {
        int vectors = MIN(RUN_VECTORS, 4 * DIVIDE_UP(target.samples - x, VECTOR_BYTES));
        run.x = x;
        run.vectors = vectors;
        fold_run(fold, start, shift, &run);
        for (int y = 0; y < target.rows; y++) {
            for (int v = 0; v < vectors; v += 4) {
                const i32v *sums = &run.rows[y][v];
                struct sum_block block = {{sums[0], sums[1], sums[2], sums[3]}};
                finish_into(kind, &finish, block, &target, x + v * LANES, y);
            }
        }
    }
}

KERNEL void sum_folded(const struct fold *fold, const struct result_rows *target)
{
    enum finish_kind kind = finish_kind_of(&target->plan->rule);
    if (kind == FINISH_PLAIN)
        sum_folded_as(FINISH_PLAIN, fold, *target);
    else if (kind == FINISH_WEIGHTED_BLUR)
        sum_folded_as(FINISH_WEIGHTED_BLUR, fold, *target);
    else
        sum_folded_as(FINISH_ANY, fold, *target);
}

#endif
