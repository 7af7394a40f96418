#include "ops/blur/blur.h"

#include "ops/blur/box.h"
#include "ops/blur/coarse.h"

#include <stdlib.h>
#include <string.h>

bool replan_wide_blur(struct node *node, const struct convolution *step,
                      struct gpufilter_error *error)
{
    /* With fewer, the taps' rounding may have left too little room in int32 for the true sums. */
    enum { LEAST_SUM_BITS = 17 };
    /* Up to here a GPU is as quick tap by tap, and `unrolled` reaches. */
    enum { LEAST_WIDE_RADIUS = 25 };
    const struct convolve_plan *direct = node->plan;
    if (step->kernels[0].matrix || step->combine == COMBINE_MAGNITUDE ||
        MAX(direct->radius_x, direct->radius_y) < LEAST_WIDE_RADIUS ||
        direct->rule.sum_bits < LEAST_SUM_BITS)
        return true;

    struct box_plan box = {.direct = *direct};
    struct coarse_plan coarse = {.direct = *direct};
    bool is_box = box_plan_init(&box, step, node->input.orientation);
    if (!is_box && !coarse_plan_init(&coarse, step, node->input.orientation))
        return true;
    size_t size = is_box ? sizeof box : sizeof coarse;
    void *plan = realloc(node->plan, size);
    if (!plan)
        return FAIL_NO_MEMORY(error);
    node->plan = memcpy(plan, is_box ? (void *)&box : &coarse, size);
    node->operation = is_box ? &box_operation : &coarse_operation;
    return true;
}
