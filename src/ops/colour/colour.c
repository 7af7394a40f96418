#include "ops/colour/colour.h"

#include "ops/traits.h"

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct image *source = &task->source.image, *destination = &task->destination.image;
    uint32_t background = ((const struct colour_plan *)task->node->plan)->background;
#define CONVERT(conversion, from, to)                                                              \
    for (int y = 0; y < source->height && node_converts(task->node, conversion, from, to); y++)    \
        convert_pixels((struct colour_plan){conversion, background}, from, to,                     \
                       image_row(destination, y), image_row(source, y), source->width);
    FOR_EACH_CONVERSION(CONVERT)
#undef CONVERT
    return true;
}

static double cost(const struct node *node)
{
    double per_pixel = (node->input.layout == GPUFILTER_RGB ? 2 : 11) * NANOSECONDS;
    return per_pixel / layout_channels(node->output.layout);
}

static bool are_alike(const struct node *a, const struct node *b)
{
    const struct colour_plan *one = a->plan, *other = b->plan;
    return a->output.layout == b->output.layout && one->conversion == other->conversion &&
           one->background == other->background;
}

const struct operation colour_operation = {
    .name = "colour",
    .is_shift_invariant = true,
    .is_auxiliary = true,
    .mixes_colours = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run},
               SIMD_ENTRIES(colour)},
};

bool plan_conversion(struct node_list *list, enum conversion conversion,
                     enum gpufilter_layout layout, const uint8_t *background,
                     struct gpufilter_error *error)
{
    struct shape output = list->shape;
    output.layout = layout;
    struct colour_plan *plan = node_list_add(list, &colour_operation, output, sizeof *plan, error);
    if (!plan)
        return false;
    uint32_t rgb = background ? packed_colour(background) : 0;
    *plan = (struct colour_plan){conversion, layout == GPUFILTER_GRAY ? luma(rgb) : rgb};
    return true;
}

bool plan_step_layout(struct node_list *list, const struct filter *filter, const struct step *step,
                      struct gpufilter_error *error)
{
    enum gpufilter_layout given = list->shape.layout;
    enum gpufilter_layout wanted = step_layout(filter, step, given, list->may_add_colour);
    if (wanted == given)
        return true;
    if (given == GPUFILTER_CMYK && !plan_conversion(list, CONVERT_INK, GPUFILTER_RGB, NULL, error))
        return false;
    return layout_has_alpha(wanted)
               ? plan_conversion(list, CONVERT_ADD_ALPHA, wanted, NULL, error)
               : plan_conversion(list, CONVERT_TO_OPAQUE, wanted, filter_background(filter), error);
}
