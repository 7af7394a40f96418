#include "engine/chain.h"

#include <stdlib.h>

static enum gpufilter_layout gray_layout(enum gpufilter_layout layout)
{
    return layout_has_alpha(layout) ? GPUFILTER_GRAY_ALPHA : GPUFILTER_GRAY;
}

static struct rectangle transpose_if(bool transposed, struct rectangle area)
{
    return transposed ? (struct rectangle){area.y, area.x, area.height, area.width} : area;
}

static bool place_region(struct rectangle *stored, struct rectangle region, struct shape shape,
                         struct gpufilter_error *error)
{
    struct orientation turn = shape.orientation;
    struct rectangle displayed =
        transpose_if(turn.transposed, (struct rectangle){0, 0, shape.width, shape.height});
    *stored = transpose_if(turn.transposed, rectangle_intersection(region, displayed));
    if (stored->width == 0)
        return FAIL(error, GPUFILTER_FAILED, "the region %dx%d+%d+%d lies outside the %dx%d image",
                    region.width, region.height, region.x, region.y, displayed.width,
                    displayed.height);
    if (turn.mirror_x)
        stored->x = shape.width - stored->x - stored->width;
    if (turn.mirror_y)
        stored->y = shape.height - stored->y - stored->height;
    return true;
}

static bool fill_chain(struct chain *chain, const struct filter *filter,
                       struct gpufilter_error *error)
{
    chain->plans = malloc(MAX(filter->step_count, 1) * sizeof *chain->plans);
    chain->regions = malloc(MAX(filter->region_count, 1) * sizeof *chain->regions);
    if (!chain->plans || !chain->regions)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < filter->region_count; i++)
        if (!place_region(&chain->regions[i], filter->regions[i], chain->shape, error))
            return false;
    for (int i = 0; i < filter->step_count; i++) {
        struct plan *plan = &chain->plans[i];
        if (!plan_init(plan, filter, &filter->steps[i], chain->output_layout,
                       chain->shape.orientation, error))
            return false;
        chain->plan_count++;
        chain->halo_x += plan->radius_x;
        chain->halo_y += plan->radius_y;
    }
    chain->wraps = filter->border == BORDER_WRAP && chain->halo_y > 0;
    return true;
}

bool chain_init(struct chain *chain, const struct filter *filter, struct shape shape,
                struct gpufilter_error *error)
{
    *chain = (struct chain){
        .shape = shape,
        .output_layout = filter->gray ? gray_layout(shape.layout) : shape.layout,
        .region_count = filter->region_count,
    };
    if (fill_chain(chain, filter, error))
        return true;
    chain_free(chain);
    return false;
}

void chain_free(struct chain *chain)
{
    for (int i = 0; i < chain->plan_count; i++)
        plan_free(&chain->plans[i]);
    free(chain->plans);
    free(chain->regions);
    *chain = (struct chain){0};
}
