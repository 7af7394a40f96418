/* The path for separable terms. pmaddwd applies two taps at once, so the row pass reads paired
 * lines, and leaves two rows paired for the column pass. Each term keeps its pairs of rows in a
 * ring. Pair 0 begins at the highest row that any tap reads. */
#include "ops/convolve/simd/fold.h"
#include "ops/convolve/simd/strip.h"

#include <string.h>

/* How the row pass feeds one term's ring. */
struct feed {
    struct row_taps taps;
    int first_pair; /* the earliest that the term needs */
    int slots;
};

struct separable {
    const struct convolve_plan *plan;
    struct column_strip strip;
    int top;   /* offset of the highest row that a tap reads */
    int reach; /* the last pair that the first two results need */
    struct pairer pairer;
    sample_pair *lines[2];
    struct feed feeds[MAX_TERMS];
    struct ring rings[MAX_TERMS];
    bool folds; /* its one ring */
    struct fold fold;
};

/* Sizes the rings, and from them the strips. */
static void measure(struct separable *path, const struct convolve_task *task)
{
    struct extent extent = plan_extent(path->plan);
    path->top = extent.top;
    path->reach = (extent.bottom + 1 - extent.top) / 2;
    int rows = COUNT_OF(path->lines);
    for (int t = 0; t < path->plan->term_count; t++) {
        struct feed *feed = &path->feeds[t];
        feed->first_pair = (path->plan->terms[t].column.first - extent.top) / 2;
        feed->slots = path->reach - feed->first_pair + BATCH_PAIRS;
        rows += feed->slots;
    }
    path->strip = strip_first(task, extent, rows);
}

static struct ring place_ring(const struct separable *path, int t, struct arena *arena)
{
    const struct taps *column = &path->plan->terms[t].column;
    int first = path->top + 2 * path->feeds[t].first_pair;
    struct ring ring = {
        /* An odd number of blocks, so that a column of blocks spreads over the cache's sets. */
        .pitch = (DIVIDE_UP(strip_samples(&path->strip), SIMD_BLOCK) | 1) * SIMD_BLOCK,
        .tap_count = (column->first + column->count - first) / 2 + 1,
    };
    ring.size = path->feeds[t].slots * ring.pitch;
    ring.slots = arena_take(arena, ring.size, sizeof *ring.slots);
    ring.taps = arena_take(arena, ring.tap_count, sizeof *ring.taps);
    for (int i = 0; arena->memory && i < ring.tap_count; i++) {
        ring.taps[i].upper = tap_pair(column, first + 2 * i);
        ring.taps[i].lower = tap_pair(column, first + 2 * i - 1);
    }
    return ring;
}

static size_t lay_out(struct separable *path, const struct simd_kernels *kernels, void *memory)
{
    struct arena arena = {.memory = memory};
    path->pairer = pairer_place(kernels, &path->strip, &arena);
    path->pairer.makes_quads = kernels->group_quads && plan_suits_quads(path->plan);
    for (int i = 0; i < COUNT_OF(path->lines); i++)
        path->lines[i] = arena_take(&arena, path->pairer.capacity, sizeof(sample_pair));
    for (int t = 0; t < path->plan->term_count; t++) {
        path->feeds[t].taps = (path->pairer.makes_quads ? row_quads_place : row_taps_place)(
            &path->plan->terms[t].row, &path->strip, &arena);
        path->rings[t] = place_ring(path, t, &arena);
    }
    if (path->folds)
        path->fold = fold_place(&path->plan->terms[0].column, &arena);
    return arena.used;
}

/* `index` counts the term's own pairs. */
static ptrdiff_t slot_offset(const struct separable *path, int t, int index)
{
    return index % path->feeds[t].slots * path->rings[t].pitch;
}

/* Whether rows `y` and `y` + 1 are the two before them again, as beyond most borders. */
static bool repeats_rows(const struct convolve_task *task, int y)
{
    enum border_mode border = task->plan->border;
    int height = task->source.height;
    return border_index(border, y, height) == border_index(border, y - 2, height) &&
           border_index(border, y + 1, height) == border_index(border, y - 1, height);
}

static void feed_rings(struct separable *path, int pair)
{
    const struct column_strip *strip = &path->strip;
    int y = strip->task->first_row + path->top + 2 * pair;
    bool repeats = pair > 0 && repeats_rows(strip->task, y);
    for (int i = 0; !repeats && i < COUNT_OF(path->lines); i++)
        pairer_load(&path->pairer, strip, y + i, path->lines[i]);

    struct row_pass pass = {
        .rule = &path->plan->rule,
        .upper = path->lines[0],
        .lower = path->lines[1],
        .samples = strip_samples(strip),
        .upcoming = {strip_nearest_row(strip, y + 2), strip_nearest_row(strip, y + 3)},
    };
    int last_result = (strip->task->destination.height - 1) / 2;
    for (int t = 0; t < path->plan->term_count; t++) {
        const struct ring *ring = &path->rings[t];
        int index = pair - path->feeds[t].first_pair;
        if (index < 0 || index >= last_result + ring->tap_count)
            continue;
        sample_pair *slot = ring->slots + slot_offset(path, t, index);
        pass.taps = path->feeds[t].taps;
        if (repeats && index > 0)
            memmove(slot, ring->slots + slot_offset(path, t, index - 1),
                    ring->pitch * sizeof *slot);
        else if (path->pairer.makes_quads)
            path->pairer.kernels->filter_quad_rows(&pass, slot);
        else if (path->folds)
            path->pairer.kernels->filter_biased_rows(&pass, slot);
        else
            path->pairer.kernels->filter_rows(&pass, slot);
    }
}

static void filter_strip(struct separable *path)
{
    int height = path->strip.task->destination.height;
    struct sum_pass pass = {path->plan->term_count, .rings = path->rings};
    int fed = 0;
    for (int y = 0; y < height; y += 2 * BATCH_PAIRS) {
        struct result_rows target = strip_target(&path->strip, y, MIN(2 * BATCH_PAIRS, height - y));
        for (; fed <= (y + target.rows - 1) / 2 + path->reach; fed++)
            feed_rings(path, fed);
        for (int t = 0; t < pass.term_count; t++)
            path->rings[t].oldest = slot_offset(path, t, y / 2);
        if (path->folds) {
            fold_follow_ring(&path->fold, &path->rings[0]);
            path->pairer.kernels->sum_folded(&path->fold, &target);
        } else {
            path->pairer.kernels->sum_terms(&pass, &target);
        }
    }
}

bool simd_run_separable(const struct simd_kernels *kernels, struct buffer *scratch,
                        const struct convolve_task *task, struct gpufilter_error *error)
{
    struct separable path = {.plan = task->plan,
                             .folds = kernels->sum_folded && task_suits_folding(task)};
    measure(&path, task);
    if (!buffer_reserve(scratch, lay_out(&path, kernels, NULL), error))
        return false;
    lay_out(&path, kernels, scratch->data);
    do
        filter_strip(&path);
    while (strip_next(&path.strip));
    return true;
}
