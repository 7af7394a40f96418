/* Chooses the path for a task. */
#include "ops/convolve/simd/paths.h"

#include "ops/convolve/quantise.h"
#include "ops/operation.h"

/* Whether weighting by an alpha of 255 everywhere leaves each result as it is without weighting.
 * It does when that alpha sums to exactly 255, and no bias tells the bits that weighting drops. */
static bool opaque_needs_no_weighting(const struct convolve_plan *plan)
{
    const struct pixel_rule *rule = &plan->rule;
    int64_t alpha = 0;
    for (int t = 0; t < plan->term_count; t++) {
        struct tap_totals row = taps_totals(&plan->terms[t].row);
        struct tap_totals column = taps_totals(&plan->terms[t].column);
        if (row.negative || column.negative)
            return false;
        int between = round_shift(row.positive * WIDE_MAX, rule_row_shift(rule));
        alpha += (int64_t)between * column.positive;
    }
    return alpha == (int64_t)255 << rule->sum_bits &&
           (rule->combine == COMBINE_UNSHARP || rule->bias == 0);
}

static bool reads_only_opaque(const struct simd_kernels *kernels, const struct convolve_task *task)
{
    const struct convolve_plan *plan = task->plan;
    const struct image *source = &task->source;
    if (plan->border == BORDER_CONSTANT && plan->outside[plan->rule.colours] != 255)
        return false;
    int count = MIN(task->destination.height + 2 * plan->radius_y, source->height);
    int first = count == source->height ? 0 : task->first_row - plan->radius_y;
    for (int y = first; y < first + count; y++) {
        int row = border_index(plan->border, y, source->height);
        if (row >= 0 &&
            !kernels->is_opaque(&plan->rule, image_row(source, row), image_row_bytes(source)))
            return false;
    }
    return true;
}

static bool run_path(const struct simd_kernels *kernels, struct buffer *scratch,
                     const struct convolve_task *task, struct gpufilter_error *error)
{
    struct narrow_pass narrow;
    if (simd_prepare_narrow(task->plan, &narrow))
        return simd_run_narrow(kernels, scratch, task, &narrow, error);
    if (simd_takes_matrix(task->plan))
        return simd_run_matrix(kernels, scratch, task, error);
    return simd_run_separable(kernels, scratch, task, error);
}

bool simd_run(const struct simd_kernels *kernels, struct buffer *scratch,
              const struct convolve_task *task, struct gpufilter_error *error)
{
    /* Many pictures have an alpha channel that is opaque, wholly or over whole bands. */
    if (task->plan->rule.premultiplied && reads_only_opaque(kernels, task) &&
        opaque_needs_no_weighting(task->plan)) {
        struct convolve_plan unweighted = *task->plan;
        struct convolve_task simpler = *task;
        unweighted.rule.premultiplied = false;
        simpler.plan = &unweighted;
        return run_path(kernels, scratch, &simpler, error);
    }
    return run_path(kernels, scratch, task, error);
}

double simd_cost(const struct convolve_plan *plan, double per_tap)
{
    struct narrow_plan narrow;
    double in_words = 0.05, in_lanes = 0.25, weighting = 0.3, gathers = 0.8;
    double load_and_finish =
        plan_narrow(plan, &narrow)
            ? in_words
            : in_lanes + weighting * plan->rule.premultiplied + gathers * plan->rule.linear;
    return load_and_finish * NANOSECONDS + per_tap * convolve_plan_taps(plan);
}
