#include "ops/convolve/narrow.h"

#include "ops/convolve/quantise.h"

#include <limits.h>

/* The power of two that all the taps share; they are not all zero. */
static int common_shift(const struct taps *taps)
{
    unsigned bits = 0;
    for (int i = 0; i < taps->count; i++)
        bits |= (unsigned)taps->values[i];
    return __builtin_ctz(bits);
}

bool plan_narrow(const struct convolve_plan *plan, struct narrow_plan *narrow)
{
    if (rule_is_wide(&plan->rule) || plan->rule.combine == COMBINE_UNSHARP ||
        MAX(plan->radius_x, plan->radius_y) > NARROW_RADIUS)
        return false;

    *narrow = (struct narrow_plan){.shift = INT_MAX, .term_count = plan->term_count};
    for (int t = 0; t < plan->term_count; t++) {
        const struct term *term = &plan->terms[t];
        if (!term->row.values[0] || !term->column.values[0] || common_shift(&term->row) < ROW_SHIFT)
            return false;
        int shift = common_shift(&term->row) - ROW_SHIFT + common_shift(&term->column);
        narrow->shift = MIN(narrow->shift, shift);
    }

    int64_t lowest = 0, highest = 0;
    for (int t = 0; t < plan->term_count; t++) {
        const struct term *term = &plan->terms[t];
        int row_unit = 1 << common_shift(&term->row), sum_unit = 1 << narrow->shift;
        for (int i = 0; i < NARROW_TAPS; i++) {
            int column = taps_at(&term->column, i - NARROW_RADIUS) * (row_unit >> ROW_SHIFT);
            narrow->terms[t].row[i] = taps_at(&term->row, i - NARROW_RADIUS) / row_unit;
            narrow->terms[t].column[i] = column / sum_unit;
        }
        struct tap_totals x = taps_totals(&term->row), y = taps_totals(&term->column);
        int64_t unit = (int64_t)sum_unit << ROW_SHIFT;
        int64_t up = 255 * ((int64_t)x.positive * y.positive + (int64_t)x.negative * y.negative);
        int64_t down = 255 * ((int64_t)x.positive * y.negative + (int64_t)x.negative * y.positive);
        bool adds_up = plan->rule.combine == COMBINE_SUM;
        highest = adds_up ? highest + up / unit : MAX(highest, up / unit);
        lowest = adds_up ? lowest - down / unit : MIN(lowest, -down / unit);
    }
    narrow->lowest = (int)lowest;
    narrow->highest = (int)highest;
    return highest - lowest <= UINT16_MAX;
}
