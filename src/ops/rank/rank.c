#include "ops/rank/rank.h"

#include "ops/tone/tone.h"

static struct rectangle needs(const struct node *node, struct rectangle *area)
{
    return window_needs(&rank_plan_of(node)->window, node->input, area);
}

/* The border may differ, since it travels with each source. */
static bool are_alike(const struct node *a, const struct node *b)
{
    const struct rank_plan *one = a->plan, *other = b->plan;
    return one->window.radius_x == other->window.radius_x &&
           one->window.radius_y == other->window.radius_y &&
           one->window.copies_alpha == other->window.copies_alpha &&
           one->is_maximum == other->is_maximum;
}

const struct operation median_operation = {
    .name = "median",
    .needs = needs,
    .is_shift_invariant = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &median_scalar, SIMD_ENTRIES(median)},
};

const struct operation extreme_operation = {
    .name = "extreme",
    .needs = needs,
    .is_shift_invariant = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &extreme_scalar, SIMD_ENTRIES(extreme)},
};

static struct rectangle hat_needs(const struct node *node, struct rectangle *area)
{
    struct window both = rank_plan_of(node)->window;
    both.radius_x *= 2;
    both.radius_y *= 2;
    return window_needs(&both, node->input, area);
}

const struct operation hat_operation = {
    .name = "hat",
    .needs = hat_needs,
    .is_shift_invariant = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &hat_scalar, SIMD_ENTRIES(hat)},
};

static bool add_node(struct node_list *list, const struct operation *operation,
                     struct rank_plan wanted, struct gpufilter_error *error)
{
    struct rank_plan *plan = node_list_add(list, operation, list->shape, sizeof *plan, error);
    if (plan)
        *plan = wanted;
    return plan;
}

bool plan_rank(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error)
{
    enum rank_kind kind = step->ranking.kind;
    struct rank_plan plan = {
        window_for(filter, list->shape, step->ranking.width, step->ranking.height),
        .is_maximum = kind == RANK_DILATE || kind == RANK_CLOSE || kind == RANK_BLACKHAT,
    };
    if (kind == RANK_TOPHAT || kind == RANK_BLACKHAT) {
        plan.window.copies_alpha = false; /* the subtraction does that */
        return check_tone_layout(list, error) && add_node(list, &hat_operation, plan, error);
    }
    if (!add_node(list, kind == RANK_MEDIAN ? &median_operation : &extreme_operation, plan, error))
        return false;
    plan.is_maximum = !plan.is_maximum;
    return (kind != RANK_OPEN && kind != RANK_CLOSE) ||
           add_node(list, &extreme_operation, plan, error);
}
