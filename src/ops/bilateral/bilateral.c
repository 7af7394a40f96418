#include "ops/bilateral/bilateral.h"

static struct rectangle needs(const struct node *node, struct rectangle *area)
{
    return window_needs(&bilateral_plan_of(node)->window, node->input, area);
}

/* The border may differ, since it travels with each source. */
static bool are_alike(const struct node *a, const struct node *b)
{
    const struct bilateral_plan *one = a->plan, *other = b->plan;
    bool equal = one->window.radius_x == other->window.radius_x &&
                 one->window.copies_alpha == other->window.copies_alpha &&
                 one->rule.range_exponent == other->rule.range_exponent;
    for (int i = 0; equal && i <= one->window.radius_x; i++)
        equal = one->rule.axis_weights[i] == other->rule.axis_weights[i];
    return equal;
}

const struct operation bilateral_operation = {
    .name = "bilateral",
    .needs = needs,
    .is_shift_invariant = true,
    .mixes_colours = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &bilateral_scalar, SIMD_ENTRIES(bilateral)},
};

int bilateral_radius(const struct bilateral *step)
{
    /* remainder() takes a half to the even number, whatever the rounding mode. */
    double reach = 1.5 * step->sigma;
    int radius = (int)(reach - remainder(reach, 1));
    return MIN(MAX(radius, 1), MAX_BILATERAL_RADIUS);
}

double bilateral_cost(const struct node *node, double per_weight, double per_channel)
{
    enum { FINISH_TAPS = 3 }; /* reading, dividing and writing take as long as so many */
    return (bilateral_plan_of(node)->taps + FINISH_TAPS) *
           (per_weight / layout_channels(node->input.layout) + per_channel);
}

/* Of 2, in a Gaussian's weight at `offset`. It is kept from 0 and from underflow. */
static double gaussian_exponent(int offset, double sigma)
{
    double exponent = -0.5 * M_LOG2E * (offset / sigma) * (offset / sigma);
    return fmin(fmax(exponent, LEAST_WEIGHT_EXPONENT), -exp2(LEAST_WEIGHT_EXPONENT));
}

bool plan_bilateral(struct node_list *list, const struct filter *filter, const struct step *step,
                    struct gpufilter_error *error)
{
    struct shape shape = list->shape;
    struct bilateral_plan *plan =
        node_list_add(list, &bilateral_operation, shape, sizeof *plan, error);
    if (!plan)
        return false;
    int radius = bilateral_radius(&step->bilateral);
    plan->window = window_for(filter, shape, 2 * radius + 1, 2 * radius + 1);
    plan->colours = layout_colours(shape.layout);

    struct bilateral_rule *rule = &plan->rule;
    for (int i = 0; i <= radius; i++) {
        rule->axis_weights[i] = (float)exp2(gaussian_exponent(i, step->bilateral.sigma));
        rule->reaches[i] = (uint8_t)sqrt(radius * radius - i * i);
        plan->taps += (i == 0 ? 1 : 2) * (2 * rule->reaches[i] + 1);
    }
    rule->range_exponent = (float)gaussian_exponent(1, step->bilateral.range);
    rule->largest_square = LEAST_WEIGHT_EXPONENT / rule->range_exponent;
    for (int distance = 0; distance <= MAX_DISTANCE; distance++)
        plan->range_weights[distance] = range_weight(rule, (float)distance);
    return true;
}
