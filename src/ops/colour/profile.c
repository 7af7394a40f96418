#include "ops/colour/profile.h"

#include "ops/tone/tone.h"

#include <string.h>

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct profile_tables *tables = profile_tables_of(task->node);
    const struct image *source = &task->source.image, *destination = &task->destination.image;
#define CONVERT(FORM, LAYOUT)                                                                      \
    for (int y = 0; y < source->height && tables->form == (FORM) && source->layout == (LAYOUT);    \
         y++)                                                                                      \
        profile_pixels(tables->data, FORM, LAYOUT, image_row(destination, y),                      \
                       image_row(source, y), source->width);
    FOR_EACH_PROFILE_CASE(CONVERT)
#undef CONVERT
    return true;
}

static double cost(const struct node *node)
{
    double per_pixel = (profile_tables_of(node)->form == PROFILE_SHAPER ? 3.5 : 8) * NANOSECONDS;
    return per_pixel / layout_channels(node->output.layout);
}

static bool are_alike(const struct node *a, const struct node *b)
{
    return profile_tables_of(a)->key == profile_tables_of(b)->key;
}

const struct implementation profile_scalar = {.cost = cost, .run = run};

const struct operation profile_operation = {
    .name = "profile",
    .is_shift_invariant = true,
    .is_auxiliary = true,
    .mixes_colours = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &profile_scalar, SIMD_ENTRIES(profile)},
};

/* It is sealed, since the steps that follow may change only some regions. */
static bool plan_curve(struct node_list *list, const uint8_t *levels, struct gpufilter_error *error)
{
    struct table_plan *plan =
        node_list_add(list, &table_operation, list->shape, sizeof *plan, error);
    if (!plan)
        return false;
    memcpy(plan->levels, levels, LEVELS);
    plan->copies_alpha = layout_has_alpha(list->shape.layout);
    list->sealed = list->count;
    return true;
}

bool plan_profile(struct node_list *list, const struct profile_tables *tables,
                  struct gpufilter_error *error)
{
    if (tables->form == PROFILE_CURVE)
        return plan_curve(list, tables->data, error);
    struct shape output = list->shape;
    if (output.layout == GPUFILTER_CMYK)
        output.layout = GPUFILTER_RGB;
    struct profile_plan *plan =
        node_list_add(list, &profile_operation, output, sizeof *plan, error);
    if (plan)
        plan->tables = tables;
    return plan;
}
