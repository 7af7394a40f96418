#include "ops/colour/light.h"

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct light_plan *plan = task->node->plan;
    const struct srgb_tables *tables = srgb_tables();
    const struct image *source = &task->source.image;
    for (int y = 0; y < source->height; y++) {
        const uint8_t *from = image_row(source, y);
        uint8_t *to = image_row(&task->destination.image, y);
        int count = source->width * plan->channels;
        /* A constant plan leaves the usual case a bare loop. */
        if (plan->colours == plan->channels && plan->widens)
            for (int i = 0; i < count; i++)
                convert_light(&(struct light_plan){1, 1, false, true}, tables, to, from, i);
        else if (plan->colours == plan->channels)
            for (int i = 0; i < count; i++)
                convert_light(&(struct light_plan){1, 1, false, false}, tables, to, from, i);
        else
            for (int i = 0; i < count; i++)
                convert_light(plan, tables, to, from, i);
    }
    return true;
}

static double cost(const struct node *node)
{
    return (layout_has_alpha(node->input.layout) ? 4 : 0.55) * NANOSECONDS;
}

static bool are_alike(const struct node *a, const struct node *b)
{
    const struct light_plan *one = a->plan, *other = b->plan;
    return one->premultiplied == other->premultiplied;
}

const struct operation light_operation = {
    .name = "light",
    .is_shift_invariant = true,
    .is_auxiliary = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run}},
};

bool plan_light(struct node_list *list, bool premultiplied, struct gpufilter_error *error)
{
    struct shape output = list->shape;
    output.wide = !output.wide;
    if (!check_linear_layout(output.layout, error))
        return false;
    struct light_plan *plan = node_list_add(list, &light_operation, output, sizeof *plan, error);
    int channels = layout_channels(output.layout);
    if (plan)
        *plan = (struct light_plan){channels, layout_colours(output.layout), premultiplied,
                                    output.wide};
    return plan;
}
