#include "ops/convolve/convolve.h"

#include "ops/blur/blur.h"

#include <string.h>

struct window convolve_window_of(const struct node *node)
{
    const struct convolve_plan *plan = node->plan;
    struct window window = {plan->radius_x, plan->radius_y, plan->border,
                            .copies_alpha = plan->rule.copies_alpha};
    memcpy(window.outside, plan->outside, sizeof window.outside);
    return window;
}

static struct rectangle needs(const struct node *node, struct rectangle *area)
{
    struct window window = convolve_window_of(node);
    return window_needs(&window, node->input, area);
}

static bool taps_are_equal(const struct taps *a, const struct taps *b)
{
    return a->first == b->first && a->count == b->count &&
           memcmp(a->values, b->values, a->count * sizeof *a->values) == 0;
}

bool rules_are_equal(const struct pixel_rule *a, const struct pixel_rule *b)
{
    return a->premultiplied == b->premultiplied && a->linear == b->linear &&
           a->copies_alpha == b->copies_alpha && a->combine == b->combine &&
           a->sum_bits == b->sum_bits && a->value_bits == b->value_bits && a->sign == b->sign &&
           a->bias == b->bias && a->sample_gain == b->sample_gain &&
           a->detail_gain == b->detail_gain && a->threshold == b->threshold;
}

/* The border may differ, since it travels with each source. */
static bool are_alike(const struct node *a, const struct node *b)
{
    const struct convolve_plan *one = a->plan, *other = b->plan;
    bool equal = one->term_count == other->term_count && rules_are_equal(&one->rule, &other->rule);
    for (int t = 0; equal && t < one->term_count; t++)
        equal = taps_are_equal(&one->terms[t].row, &other->terms[t].row) &&
                taps_are_equal(&one->terms[t].column, &other->terms[t].column);
    return equal;
}

static void free_plan(void *plan)
{
    convolve_plan_free(plan);
}

const struct operation convolve_operation = {
    .name = "convolve",
    .needs = needs,
    .is_shift_invariant = true,
    .are_alike = are_alike,
    .free_plan = free_plan,
    .on_cpu = {[VARIANT_SCALAR] = &convolve_scalar, SIMD_ENTRIES(convolve)},
};

bool plan_convolution(struct node_list *list, const struct filter *filter, const struct step *step,
                      struct gpufilter_error *error)
{
    struct shape shape = list->shape;
    struct convolve_plan *plan =
        node_list_add(list, &convolve_operation, shape, sizeof *plan, error);
    return plan &&
           convolve_plan_init(plan, filter, &step->convolution, shape.layout, shape.orientation,
                              error) &&
           replan_wide_blur(&list->nodes[list->count - 1], &step->convolution, error);
}
