/* `fused`: both passes in one kernel over linear memory, so a small filter costs about one copy.
 * This file matches a plan with an operation. */
#include "kernels/fused/general.cuh"
#include "kernels/fused/narrow.cuh"

namespace
{

enum Operation {
    NARROW_BLUR,
    NARROW_MATRIX,
    NARROW_GRADIENT,
    SEPARABLE_2,
    SEPARABLE_3,
    SEPARABLE_4,
    TWO_TERMS,
    ROW_BY_ROW_1,
    ROW_BY_ROW_2,
    NARROW_WEIGHTED,
    WEIGHTED_2,
    WEIGHTED_4,
    OPERATIONS,
    NO_OPERATION,
};

/* `Ops` are in the order of enum Operation. */
template <typename... Ops>
struct OperationTable {
    const FusedKernel kernels[OPERATIONS] = {fused_kernel_of<Ops>()...};
};

/* Layouts without alpha never choose a weighted operation, and borrow RGBA's to fill the row. */
template <int C, int WEIGHTED_C = C % 2 ? 4 : C>
using Operations =
    OperationTable<NarrowBlur<C>, NarrowMatrix<C>, NarrowGradient<C>, Separable<C, 2, 1>,
                   Separable<C, 3, 1>, Separable<C, 4, 1>, Separable<C, 4, 2>, RowByRow<C, 1>,
                   RowByRow<C, 2>, NarrowWeighted<WEIGHTED_C>, Weighted<WEIGHTED_C, 2>,
                   Weighted<WEIGHTED_C, 4>>;

const Operations<1> gray = {};
const Operations<2> gray_alpha = {};
const Operations<3> rgb = {};
const Operations<4> four_channels = {};
const FusedKernel *const by_channels[MAX_CHANNELS] = {gray.kernels, gray_alpha.kernels, rgb.kernels,
                                                      four_channels.kernels};

/* An operation's radius is the same in every layout. */
int radius_of(Operation operation)
{
    return gray.kernels[operation].radius;
}

/* How far NarrowBlur must scale the sum up for the result to be its high byte; negative if the plan
 * is not for it. */
int blur_headroom(const convolve_plan &plan, const narrow_plan &narrow)
{
    int headroom = 8 - (plan.rule.sum_bits - narrow.shift);
    bool suits = plan.rule.combine == COMBINE_SUM && plan.term_count == 1 && narrow.lowest == 0 &&
                 plan.rule.bias == 0 && plan.rule.sign >= 0 && headroom >= 0 && headroom <= 8 &&
                 narrow.highest << headroom <= FINE_MAX;
    return suits ? headroom : -1;
}

bool is_row_by_row(const convolve_plan &plan)
{
    for (int t = 0; t < plan.term_count; t++) {
        const taps &column = plan.terms[t].column;
        if (column.count > 1 || (t > 0 && column.first <= plan.terms[t - 1].column.first))
            return false;
    }
    return true;
}

bool are_narrow_weights(const taps &taps)
{
    return std::all_of(taps.values, taps.values + taps.count,
                       [](int tap) { return tap >= 0 && tap % (1 << WIDE_BITS) == 0; });
}

Operation choose_weighted(const convolve_plan &plan, int radius)
{
    if (plan.term_count > 1)
        return NO_OPERATION;
    if (radius > 2)
        return WEIGHTED_4;
    bool is_narrow =
        plan.rule.combine == COMBINE_SUM && plan.rule.sum_bits > FINE_BITS + WIDE_BITS &&
        are_narrow_weights(plan.terms[0].row) && are_narrow_weights(plan.terms[0].column);
    return is_narrow ? NARROW_WEIGHTED : WEIGHTED_2;
}

Operation choose(const convolve_plan &plan, narrow_plan &narrow)
{
    int radius = MAX(plan.radius_x, plan.radius_y);
    if (plan.rule.linear || radius > FUSED_MAX_RADIUS)
        return NO_OPERATION;
    if (plan.rule.premultiplied)
        return choose_weighted(plan, radius);
    if (plan_narrow(&plan, &narrow)) {
        if (radius <= 2 && blur_headroom(plan, narrow) >= 0)
            return NARROW_BLUR;
        if (radius <= 1 && narrow.lowest >= -LANE_ZERO && narrow.highest < LANE_ZERO)
            return plan.rule.combine == COMBINE_SUM ? NARROW_MATRIX : NARROW_GRADIENT;
    }
    if (plan.rule.combine == COMBINE_MAGNITUDE)
        return NO_OPERATION;
    if (plan.term_count == 1)
        return radius <= 2 ? SEPARABLE_2 : radius == 3 ? SEPARABLE_3 : SEPARABLE_4;
    if (radius <= 2 && is_row_by_row(plan))
        return radius <= 1 ? ROW_BY_ROW_1 : ROW_BY_ROW_2;
    return plan.term_count == 2 ? TWO_TERMS : NO_OPERATION;
}

void set_narrow_taps(FusedJob &job, Operation operation, const convolve_plan &plan,
                     const narrow_plan &narrow)
{
    int radius = radius_of(operation), skipped = NARROW_RADIUS - radius;
    int scale = operation == NARROW_BLUR ? 1 << blur_headroom(plan, narrow) : 1;
    job.narrow_shift = narrow.shift;
    for (int t = 0; t < narrow.term_count; t++) {
        const int *row = narrow.terms[t].row + skipped, *column = narrow.terms[t].column + skipped;
        for (int i = 0; i <= 2 * radius; i++) {
            if (operation == NARROW_MATRIX) {
                for (int j = 0; j <= 2 * radius; j++)
                    job.terms[j].row[i] += row[i] * column[j];
            } else {
                job.terms[t].row[i] = row[i];
                job.terms[t].column[i] = column[i] * scale;
            }
        }
    }
}

void set_narrow_weights(int *words, const taps &taps)
{
    int radius = radius_of(NARROW_WEIGHTED);
    for (int i = 0; i <= 2 * radius; i++)
        words[i / 4] |= uint32_t(taps_at(&taps, i - radius)) >> WIDE_BITS << 8 * (i % 4);
}

void set_general_taps(FusedJob &job, Operation operation, const convolve_plan &plan)
{
    int radius = radius_of(operation);
    bool by_row = operation == ROW_BY_ROW_1 || operation == ROW_BY_ROW_2;
    for (int t = 0; t < plan.term_count; t++) {
        const term &from = plan.terms[t];
        FusedJob::Term &to = job.terms[by_row ? radius + from.column.first : t];
        for (int i = 0; i <= 2 * radius; i++) {
            to.row[i] = taps_at(&from.row, i - radius);
            to.column[i] = taps_at(&from.column, i - radius);
            to.row_pairs[i / 2] |= uint32_t(uint16_t(to.row[i])) << 16 * (i % 2);
        }
    }
}

double cost(const node *node)
{
    const convolve_plan &plan = *convolve_plan_of(node);
    narrow_plan narrow;
    Operation operation = choose(plan, narrow);
    bool is_unsharp = plan.rule.combine == COMBINE_UNSHARP;
    if (operation == NO_OPERATION)
        return INFINITY;
    if (plan.rule.premultiplied)
        return (operation == NARROW_WEIGHTED
                    ? 1
                    : (operation == WEIGHTED_2 ? 1.3 : 3) + 0.5 * is_unsharp) *
               PICOSECONDS;
    double in_lanes = 0.8, finish = is_unsharp ? 1 : 0.6, per_tap = 0.05;
    return (operation <= NARROW_GRADIENT ? in_lanes
                                         : finish + per_tap * convolve_plan_taps(&plan)) *
           PICOSECONDS;
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const convolve_plan &plan = *convolve_plan_of(tasks->node);
    narrow_plan narrow;
    Operation operation = choose(plan, narrow);
    const FusedKernel &kernel = by_channels[plan.rule.channels - 1][operation];

    FusedJob job = {};
    job.rule = plan.rule;
    job.start = sum_start(plan.rule);
    if (operation <= NARROW_GRADIENT) {
        set_narrow_taps(job, operation, plan, narrow);
    } else if (operation == NARROW_WEIGHTED) {
        set_narrow_weights(job.terms[0].row, plan.terms[0].row);
        set_narrow_weights(job.terms[0].column, plan.terms[0].column);
    } else {
        set_general_taps(job, operation, plan);
    }

    return launch_walk(queue, kernel, job, tasks, count, convolve_window_of, error);
}

const kernel_entry *kernel_at(int index)
{
    return index < MAX_CHANNELS * OPERATIONS
               ? &by_channels[index / OPERATIONS][index % OPERATIONS].entry
               : nullptr;
}

} // namespace

const implementation convolve_fused = {cost,      nullptr,          run_group,
                                       kernel_at, at_any_alignment, nullptr};
