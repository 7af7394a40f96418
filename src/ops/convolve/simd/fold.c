#include "ops/convolve/simd/fold.h"

#include "ops/convolve/quantise.h"

/* About a middle tap. */
static bool is_symmetric(const struct taps *taps)
{
    for (int i = 0; i < taps->count / 2; i++)
        if (taps->values[i] != taps->values[taps->count - 1 - i])
            return false;
    return taps->count % 2 == 1;
}

static bool can_fold(const struct convolve_plan *plan)
{
    /* Row results of either sign would leave no room for the sum of two. */
    return plan->term_count == 1 && is_symmetric(&plan->terms[0].column) &&
           !taps_totals(&plan->terms[0].row).negative;
}

/* A fold has more to set up, sums whole batches however few rows the last one has, and hides none
 * of a slow finish among its products. */
static bool repays_folding(const struct convolve_task *task)
{
    enum {
        LEAST_RADIUS = 8,
        LEAST_RADIUS_WITH_ALPHA = 12,
        LEAST_WIDTH = 192,
        LEAST_HEIGHT = 32,
        ROWS_FOR_EACH_SPARE = 16
    };
    const struct pixel_rule *rule = &task->plan->rule;
    int radius = task->plan->terms[0].column.count / 2, height = task->destination.height;
    int spare_rows = ROUND_UP(height, 2 * BATCH_PAIRS) - ROUND_UP(height, 2);
    return radius >= (rule->colours < rule->channels ? LEAST_RADIUS_WITH_ALPHA : LEAST_RADIUS) &&
           task->destination.width >= LEAST_WIDTH && height >= LEAST_HEIGHT &&
           spare_rows * ROWS_FOR_EACH_SPARE <= height;
}

bool task_suits_folding(const struct convolve_task *task)
{
    return repays_folding(task) && can_fold(task->plan);
}

/* An odd radius gives a tap of 0 to one more slot at either end. */
static int listed_slots(const struct fold *fold)
{
    return fold->radius + BATCH_PAIRS + 2;
}

struct fold fold_place(const struct taps *column, struct arena *arena)
{
    struct tap_totals totals = taps_totals(column);
    struct fold fold = {
        .radius = column->count / 2,
        .bias_sum = (uint32_t)(totals.positive - totals.negative) * FOLD_BIAS,
    };
    int middle = column->first + fold.radius, count = 1 + DIVIDE_UP(fold.radius, 2);
    fold.slots = arena_take(arena, listed_slots(&fold), sizeof *fold.slots);
    fold.taps = arena_take(arena, count, sizeof *fold.taps);
    const struct taps alone = {middle, 1, column->values + fold.radius};
    for (int i = 0; arena->memory && i < count; i++) {
        const struct taps *taps = i == 0 ? &alone : column;
        fold.taps[i].upper = tap_pair(taps, middle - 2 * i);
        fold.taps[i].lower = tap_pair(taps, middle + 2 * i - 1);
    }
    return fold;
}

void fold_follow_ring(struct fold *fold, const struct ring *ring)
{
    ptrdiff_t offset = (ring->oldest ? ring->oldest : ring->size) - ring->pitch;
    for (int i = 0; i < listed_slots(fold); i++) {
        fold->slots[i] = ring->slots + offset;
        offset = offset + ring->pitch < ring->size ? offset + ring->pitch : 0;
    }
}
