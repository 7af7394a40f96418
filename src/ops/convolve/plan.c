/* Chooses a step's integers. Row taps are scaled to fill the int16 between the passes; column taps
 * take the rest of the weights and the step's scale, with as many fractional bits as fit int32. */
#include "ops/convolve/plan.h"

#include "ops/convolve/kernel.h"
#include "ops/convolve/quantise.h"
#include "ops/window.h"

#include <stdlib.h>

enum {
    ROW_UNIT = 1 << (ROW_SHIFT + WIDE_BITS), /* row taps that add up to this keep a level's value */
    MAX_SUM_BITS = 22,                       /* 255 << 22 and a rounding half fit int32 */
    MIN_SUM_BITS = 8,                        /* at which one column tap holds MAX_GAIN */
};

/* A kernel as it lies in the stored layout. For a matrix, `row` is its first row, and `column`
 * leads to the others. */
struct stored_kernel {
    struct weights row, column;
    bool is_matrix;
};

static struct stored_kernel orient_kernel(const struct kernel *kernel, struct orientation turn)
{
    const double *x = kernel->matrix ? kernel->matrix : kernel->row;
    const double *y = kernel->matrix ? kernel->matrix : kernel->column;
    int y_stride = kernel->matrix ? kernel->width : 1;
    struct weights along_x =
        weights_along(x, 1, kernel->width, turn.transposed ? turn.mirror_y : turn.mirror_x);
    struct weights along_y =
        weights_along(y, y_stride, kernel->height, turn.transposed ? turn.mirror_x : turn.mirror_y);
    if (kernel->matrix)
        along_x.values = along_y.values = along_x.values + (along_y.values - y);
    return (struct stored_kernel){turn.transposed ? along_y : along_x,
                                  turn.transposed ? along_x : along_y, kernel->matrix != NULL};
}

static struct weights matrix_row(const struct stored_kernel *kernel, int index)
{
    struct weights row = kernel->row;
    row.values += index * kernel->column.stride;
    return row;
}

/* Two or more weights above 0, none below, and a sum of 1. */
static bool kernel_is_blur(const struct kernel *kernel)
{
    struct weight_totals all = kernel_totals(kernel);
    return all.nonzero > 1 && all.negative == 0 && fabs(all.positive - 1) < 1e-9;
}

static bool step_is_blur(const struct convolution *step)
{
    return step->combine == COMBINE_SUM && step->kernel_count == 1 && step->scale == 1 &&
           step->bias == 0 && kernel_is_blur(&step->kernels[0]);
}

/* The largest magnitude that these row taps can leave between the passes. */
static int between_limit(const struct taps *row)
{
    struct tap_totals totals = taps_totals(row);
    return DIVIDE_UP(MAX(totals.positive, totals.negative) * 255, 1 << ROW_SHIFT);
}

static double larger_side(struct weights weights)
{
    struct weight_totals totals = weights_totals(weights);
    return fmax(totals.positive, totals.negative);
}

/* Quantises with `factor`, or with half of it where that overflows. Returns the factor used. */
static double quantise_row(struct weights row, double factor, struct taps *taps)
{
    while (!quantise(row, factor, taps) || between_limit(taps) > INT16_MAX)
        factor /= 2;
    return factor;
}

/* The largest power of two that keeps `total` within ROW_UNIT. */
static double power_of_two_factor(double total)
{
    return ldexp(1, ilogb(ROW_UNIT / total * (1 + 1e-9)));
}

/* What a step's kernels are multiplied by, and whether their sum must come out as exactly 1. */
struct scaling {
    double scale;
    int sum_bits;
    bool exact_sum;
};

static bool plan_separable(struct term *term, const struct stored_kernel *kernel,
                           struct scaling scaling)
{
    /* Whole numbers stay whole, which is what makes small integer kernels exact. Weights too small
     * to divide by come out as zeros. */
    double total = fmax(larger_side(kernel->row), 1e-200);
    double whole = scaling.exact_sum ? 0 : weights_common_factor(kernel->row);
    double factor = whole > 1e-200 ? power_of_two_factor(total / whole) / whole : ROW_UNIT / total;
    factor = quantise_row(kernel->row, factor, &term->row);
    return quantise(kernel->column, ldexp(scaling.scale, scaling.sum_bits + ROW_SHIFT) / factor,
                    &term->column);
}

/* In levels, on the picture that is worst for taps that stand for `weights` times `factor`. */
static double worst_error(struct weights weights, double factor, const struct taps *taps)
{
    double sum = 0;
    for (int i = 0; i < taps->count; i++)
        sum += fabs(taps->values[i] / factor - weight_at(weights, i));
    return 255 * sum / 2;
}

/* A broad blur's column taps become bytes times a power of two, where the manual's bound allows it.
 * That spares `tensor` a third of its products, at the radii at which those are its limit. */
static void shorten_column(struct taps *column, struct weights weights)
{
    enum { LEAST_RADIUS = 9, MOST_RADIUS = 56 };
    enum { LEAST_TOTAL = 2048 }; /* with less, the errors would show on photographs */
    struct weight_totals totals = weights_totals(weights);
    /* Lopsided weights would round otherwise in a mirrored picture. */
    if (taps_radius(column) < LEAST_RADIUS || taps_radius(column) > MOST_RADIUS ||
        totals.negative > 0 || !weights_are_symmetric(weights))
        return;
    int64_t total = taps_totals(column).positive;
    double factor = (double)total / totals.positive;
    int unit = 1;
    while (totals.largest * factor / unit > UINT8_MAX - 1)
        unit *= 2;
    int16_t values[2 * MOST_RADIUS + 1];
    struct taps bytes = {.values = values};
    if (total / unit < LEAST_TOTAL || !quantise(weights, factor / unit, &bytes))
        return;
    struct tap_totals shortened = taps_totals(&bytes);
    bool keeps_total = shortened.positive * unit == total && shortened.negative == 0;
    bool was_exact = worst_error(weights, factor, column) < 1e-6;
    /* The rest of the bound is for the row taps, and for rounding. */
    double allowed = (0.49 + column->count / 256.0) * totals.positive;
    if (!keeps_total || was_exact || worst_error(weights, factor / unit, &bytes) > allowed)
        return;
    for (int i = 0; i < column->count; i++)
        column->values[i] = (int16_t)(values[i] * unit);
}

static bool is_lossless(struct weights row, double factor, const struct taps *taps)
{
    for (int i = 0; i < taps->count; i++)
        if (taps->values[i] % (1 << ROW_SHIFT) != 0 ||
            fabs(weight_at(row, i) * factor - taps->values[i]) > 1e-6)
            return false;
    return true;
}

/* Gives each row taps that sum to one, and shares the whole among the rows by one running sum. */
static bool plan_blur_matrix(struct term *terms, const struct stored_kernel *kernel, int sum_bits)
{
    int row_count = kernel->column.count;
    double row_sums[MAX_TERMS];
    int unit = ROW_UNIT;
    for (int y = 0; y < row_count; y++) {
        struct weight_totals totals = weights_totals(matrix_row(kernel, y));
        row_sums[y] = totals.positive;
        if (totals.largest * ROW_UNIT > totals.positive * (INT16_MAX - 1))
            unit = ROW_UNIT / 2;
    }
    int16_t shares[MAX_TERMS];
    if (!quantise(weights_along(row_sums, 1, row_count, false),
                  ldexp(1, sum_bits + ROW_SHIFT) / unit, &(struct taps){.values = shares}))
        return false;
    for (int y = 0; y < row_count; y++) {
        quantise_row(matrix_row(kernel, y), unit / fmax(row_sums[y], 1e-200), &terms[y].row);
        terms[y].column.values[0] = shares[y];
    }
    return true;
}

/* Each column tap is a power of two, so that it adds no error of its own. */
static bool plan_matrix(struct term *terms, const struct stored_kernel *kernel,
                        struct scaling scaling)
{
    double product = ldexp(1, scaling.sum_bits + ROW_SHIFT); /* of a row's factor and column tap */
    bool lossless = true;
    for (int y = 0; y < kernel->column.count; y++) {
        struct weights row = matrix_row(kernel, y);
        double total = fmax(larger_side(row) * fabs(scaling.scale), ROW_UNIT / product);
        double factor = power_of_two_factor(total) * scaling.scale;
        factor = quantise_row(row, factor, &terms[y].row);
        double tap = factor == 0 ? 0 : round(product * scaling.scale / factor);
        if (tap > INT16_MAX)
            return false;
        terms[y].column.first = kernel->column.first + y;
        terms[y].column.count = 1;
        terms[y].column.values[0] = (int16_t)tap;
        lossless = lossless && is_lossless(row, factor, &terms[y].row);
    }
    return lossless || !scaling.exact_sum || plan_blur_matrix(terms, kernel, scaling.sum_bits);
}

/* Sets the bias for values of up to `reach`, and tells whether the two fit int32 when rounded. */
static bool fit_bias(struct pixel_rule *rule, double bias, int value_bits, double reach)
{
    /* A bias beyond this saturates every result alike. */
    double limit = reach + ldexp(256, value_bits);
    double fixed = round(fmax(-limit, fmin(ldexp(bias, value_bits), limit)));
    if (reach + fabs(fixed) + ldexp(1, value_bits) > INT32_MAX)
        return false;
    rule->value_bits = value_bits;
    rule->bias = (int32_t)fixed;
    return true;
}

static double sum_reach(const struct convolve_plan *plan)
{
    double reach = 0;
    for (int t = 0; t < plan->term_count; t++) {
        struct tap_totals column = taps_totals(&plan->terms[t].column);
        reach += (double)between_limit(&plan->terms[t].row) * (column.positive + column.negative);
    }
    return reach;
}

static bool plan_terms(struct convolve_plan *plan, const struct convolution *step,
                       const struct stored_kernel *kernels)
{
    bool is_unsharp = step->combine == COMBINE_UNSHARP;
    struct scaling scaling = {is_unsharp ? 1 : step->scale, MAX_SUM_BITS,
                              is_unsharp || step_is_blur(step)};
    for (; scaling.sum_bits >= MIN_SUM_BITS; scaling.sum_bits--) {
        bool fits = true;
        for (int k = 0; fits && k < step->kernel_count; k++)
            fits = kernels[k].is_matrix ? plan_matrix(plan->terms, &kernels[k], scaling)
                                        : plan_separable(&plan->terms[k], &kernels[k], scaling);
        plan->rule.sum_bits = scaling.sum_bits;
        if (fits &&
            fit_bias(&plan->rule, is_unsharp ? 0 : step->bias, scaling.sum_bits, sum_reach(plan)))
            return true;
    }
    return false;
}

/* The results stay the same, and a GPU has quicker code for gains that are whole. */
static void drop_idle_bits(struct pixel_rule *rule)
{
    for (; rule->value_bits > FINE_BITS &&
           (rule->sample_gain | rule->detail_gain | rule->bias) % 2 == 0;
         rule->value_bits--) {
        rule->sample_gain /= 2;
        rule->detail_gain /= 2;
        rule->bias /= 2;
    }
}

static bool plan_unsharp(struct pixel_rule *rule, const struct convolution *step)
{
    rule->threshold = (int32_t)ceil(ldexp(fmax(0, fmin(step->threshold, 256)), FINE_BITS));
    for (int bits = MAX_SUM_BITS; bits >= MIN_SUM_BITS; bits--) {
        double sample_gain = round(ldexp(step->scale, bits - FINE_BITS));
        double detail_gain = round(ldexp(step->scale * step->amount, bits - FINE_BITS));
        if (fit_bias(rule, step->bias, bits, FINE_MAX * (fabs(sample_gain) + fabs(detail_gain)))) {
            rule->sample_gain = (int32_t)sample_gain;
            rule->detail_gain = (int32_t)detail_gain;
            drop_idle_bits(rule);
            return true;
        }
    }
    return false;
}

static void term_free(struct term *term)
{
    free(term->row.values);
    free(term->column.values);
}

static bool allocate_terms(struct convolve_plan *plan, const struct stored_kernel *kernel)
{
    int count = kernel->is_matrix ? kernel->column.count : 1;
    for (int i = 0; i < count; i++) {
        struct term *term = &plan->terms[plan->term_count++];
        term->row.values = calloc(kernel->row.count, sizeof(int16_t));
        term->column.values = calloc(kernel->is_matrix ? 1 : kernel->column.count, sizeof(int16_t));
        if (!term->row.values || !term->column.values)
            return false;
    }
    return true;
}

/* Drops zero taps, and the terms of a sum that have no others. */
static void trim_terms(struct convolve_plan *plan)
{
    int kept = 0;
    for (int t = 0; t < plan->term_count; t++) {
        struct term term = plan->terms[t];
        taps_trim(&term.row);
        taps_trim(&term.column);
        bool is_last_chance = kept == 0 && t == plan->term_count - 1;
        bool is_zero = !term.row.values[0] || !term.column.values[0];
        if (is_zero && plan->rule.combine == COMBINE_SUM && !is_last_chance) {
            term_free(&term);
            continue;
        }
        plan->terms[kept++] = term;
        plan->radius_x = MAX(plan->radius_x, taps_radius(&term.row));
        plan->radius_y = MAX(plan->radius_y, taps_radius(&term.column));
    }
    plan->term_count = kept;
}

static struct pixel_rule rule_for(const struct filter *filter, const struct convolution *step,
                                  enum gpufilter_layout layout)
{
    bool has_alpha = layout_has_alpha(layout);
    bool is_weighted = has_alpha && filter->alpha == ALPHA_WEIGHTED;
    bool blurs_alpha = is_weighted && step_is_blur(step);
    bool is_magnitude = step->absolute || step->combine == COMBINE_MAGNITUDE;
    return (struct pixel_rule){
        .channels = layout_channels(layout),
        .colours = layout_channels(layout) - has_alpha,
        .premultiplied = blurs_alpha || (is_weighted && step->combine == COMBINE_UNSHARP),
        .linear = filter->linear,
        .copies_alpha = has_alpha && filter->alpha != ALPHA_STRAIGHT && !blurs_alpha,
        .combine = step->combine,
        .sign = is_magnitude ? (step->scale < 0 ? -1 : 1) : 0,
    };
}

bool convolve_plan_init(struct convolve_plan *plan, const struct filter *filter,
                        const struct convolution *step, enum gpufilter_layout layout,
                        struct orientation orientation, struct gpufilter_error *error)
{
    if (filter->linear && !check_linear_layout(layout, error))
        return false;
    *plan = (struct convolve_plan){.rule = rule_for(filter, step, layout),
                                   .tables = filter->linear ? srgb_tables() : NULL,
                                   .border = filter->border};
    pixel_beyond_border(filter, layout, plan->outside);

    struct stored_kernel kernels[COUNT_OF(step->kernels)];
    for (int k = 0; k < step->kernel_count; k++) {
        kernels[k] = orient_kernel(&step->kernels[k], orientation);
        if (!allocate_terms(plan, &kernels[k])) {
            convolve_plan_free(plan);
            return FAIL_NO_MEMORY(error);
        }
    }
    if (!plan_terms(plan, step, kernels) ||
        (step->combine == COMBINE_UNSHARP && !plan_unsharp(&plan->rule, step))) {
        convolve_plan_free(plan);
        return FAIL(error, GPUFILTER_INVALID, "the filter's gain is over the limit of %d",
                    MAX_GAIN);
    }
    /* Rounding to sRGB takes up the bound in linear light. */
    if (step_is_blur(step) && !kernels[0].is_matrix && !filter->linear)
        shorten_column(&plan->terms[0].column, kernels[0].column);
    trim_terms(plan);
    return true;
}

void convolve_plan_free(struct convolve_plan *plan)
{
    for (int t = 0; t < plan->term_count; t++)
        term_free(&plan->terms[t]);
    plan->term_count = 0;
}

int convolve_plan_taps(const struct convolve_plan *plan)
{
    int taps = 0;
    for (int t = 0; t < plan->term_count; t++)
        taps += plan->terms[t].row.count + plan->terms[t].column.count;
    return taps;
}
