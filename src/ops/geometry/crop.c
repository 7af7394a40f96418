#include "ops/geometry/crop.h"

static struct rectangle needs(const struct node *node, struct rectangle *area)
{
    const struct rectangle *kept = node->plan;
    return (struct rectangle){kept->x + area->x, kept->y + area->y, area->width, area->height};
}

static const struct operation crop_operation = {
    .name = "crop", .needs = needs, .only_selects = true};

bool plan_part(struct node_list *list, struct rectangle kept, struct gpufilter_error *error)
{
    struct shape shape = list->shape;
    if (kept.width == shape.width && kept.height == shape.height)
        return true;
    shape.width = kept.width;
    shape.height = kept.height;
    struct rectangle *plan = node_list_add(list, &crop_operation, shape, sizeof *plan, error);
    if (plan)
        *plan = kept;
    return plan;
}

/* Half the excess, a half going to the even number, as in torchvision's CenterCrop. */
static int centred_offset(int size, int kept)
{
    int excess = MAX(size - kept, 0), half = excess / 2;
    return half + (excess & half & 1);
}

bool plan_crop(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error)
{
    (void)filter;
    struct shape shape = list->shape;
    struct rectangle asked = step->cropping.area;
    if (step->cropping.centred) {
        asked.x = centred_offset(shape.width, asked.width);
        asked.y = centred_offset(shape.height, asked.height);
    }
    struct rectangle kept =
        rectangle_intersection(asked, (struct rectangle){0, 0, shape.width, shape.height});
    if (kept.width == 0)
        return FAIL(error, GPUFILTER_FAILED, "crop:%dx%d+%d+%d lies outside the %dx%d image",
                    asked.width, asked.height, asked.x, asked.y, shape.width, shape.height);
    return plan_part(list, kept, error);
}
