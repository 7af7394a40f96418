#include "ops/tone/tone.h"

#include <string.h>

static bool tables_are_alike(const struct node *a, const struct node *b)
{
    return memcmp(a->plan, b->plan, sizeof(struct table_plan)) == 0;
}

const struct operation table_operation = {
    .name = "table",
    .is_shift_invariant = true,
    .are_alike = tables_are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &table_scalar, SIMD_ENTRIES(table)},
};

static struct rectangle needs_all(const struct node *node, struct rectangle *area)
{
    (void)area;
    return (struct rectangle){0, 0, node->input.width, node->input.height};
}

static int least_band_rows(const struct node *node)
{
    (void)node;
    return 16;
}

static bool statistics_are_alike(const struct node *a, const struct node *b)
{
    const struct statistic_plan *one = a->plan, *other = b->plan;
    return one->kind == other->kind && one->tiles == other->tiles &&
           memcmp(one->after, other->after, LEVELS) == 0;
}

#define STATISTIC_OPERATION(mixes)                                                                 \
    {                                                                                              \
        .name = "statistic", .needs = needs_all, .is_statistic = true, .mixes_colours = (mixes),   \
        .least_band_rows = least_band_rows, .are_alike = statistics_are_alike,                     \
        .on_cpu = {[VARIANT_SCALAR] = &statistic_scalar, SIMD_ENTRIES(statistic)},                 \
    }

const struct operation channel_statistic_operation = STATISTIC_OPERATION(false);
const struct operation luma_statistic_operation = STATISTIC_OPERATION(true);

bool check_tone_layout(const struct node_list *list, struct gpufilter_error *error)
{
    return list->shape.layout != GPUFILTER_CMYK ||
           FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_GRAY,
                    "step %d works on tones, which CMYK does not have; convert it to sRGB first",
                    list->step + 1);
}

/* The levels with which the latest node ends, if another table may be applied to them. */
static uint8_t *open_levels(const struct node_list *list, bool copies_alpha)
{
    if (list->count <= list->sealed)
        return NULL;
    const struct node *latest = &list->nodes[list->count - 1];
    if (latest->operation == &table_operation) {
        struct table_plan *plan = latest->plan;
        return plan->copies_alpha == copies_alpha ? plan->levels : NULL;
    }
    if (!latest->operation->is_statistic || copies_alpha != layout_has_alpha(list->shape.layout))
        return NULL;
    struct statistic_plan *plan = latest->plan;
    return plan->kind == STATISTIC_CLAHE ? NULL : plan->after;
}

bool plan_tone(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error)
{
    const struct toning *toning = &step->toning;
    if (!toning->takes_any_channel && !check_tone_layout(list, error))
        return false;
    bool copies_alpha = layout_has_alpha(list->shape.layout) &&
                        !(toning->takes_any_channel && filter->alpha == ALPHA_STRAIGHT);
    uint8_t *levels = open_levels(list, copies_alpha);
    if (levels) {
        for (int level = 0; level < LEVELS; level++)
            levels[level] = toning->levels[levels[level]];
        return true;
    }
    struct table_plan *plan =
        node_list_add(list, &table_operation, list->shape, sizeof *plan, error);
    if (!plan)
        return false;
    memcpy(plan->levels, toning->levels, LEVELS);
    plan->copies_alpha = copies_alpha;
    return true;
}

/* As in OpenCV, the tiles grow on both axes unless they divide both. */
static struct statistic_rule rule_for(const struct statistic *asked, int tiles, struct shape shape)
{
    int spare = shape.width % tiles || shape.height % tiles;
    struct statistic_rule rule = {
        .x = {shape.width, shape.width / tiles + spare, shape.orientation.mirror_x},
        .y = {shape.height, shape.height / tiles + spare, shape.orientation.mirror_y}};
    double pixels = (double)rule.x.side * rule.y.side;
    if (asked->kind == STATISTIC_AUTOCONTRAST)
        rule.limit = (uint64_t)(pixels * asked->cut) / 100;
    else if (asked->kind == STATISTIC_CLAHE)
        rule.limit =
            (uint64_t)(asked->clip > 0 ? fmin(fmax(asked->clip * pixels / LEVELS, 1), pixels)
                                       : pixels);
    return rule;
}

bool plan_statistic(struct node_list *list, const struct filter *filter, const struct step *step,
                    struct gpufilter_error *error)
{
    (void)filter;
    const struct statistic *asked = &step->statistic;
    if (!check_tone_layout(list, error))
        return false;
    bool is_of_luma = asked->kind == STATISTIC_AUTOCONTRAST || asked->kind == STATISTIC_CLAHE;
    struct statistic_plan *plan =
        node_list_add(list, is_of_luma ? &luma_statistic_operation : &channel_statistic_operation,
                      list->shape, sizeof *plan, error);
    if (!plan)
        return false;
    plan->kind = asked->kind;
    plan->tiles = asked->kind == STATISTIC_CLAHE ? asked->tiles : 1;
    plan->histograms = is_of_luma || layout_channels(list->shape.layout) < 3 ? 1 : MAX_COLOURS;
    plan->rule = rule_for(asked, plan->tiles, list->shape);
    for (int level = 0; level < LEVELS; level++)
        plan->after[level] = (uint8_t)level;
    return true;
}
