/* Centring a picture on a larger canvas. */
#ifndef OPS_GEOMETRY_PAD_H
#define OPS_GEOMETRY_PAD_H

#include "ops/operation.h"

struct pad_plan {
    int left, top;  /* of the picture on the canvas */
    uint32_t pixel; /* whose lowest byte is the first channel */
};

extern const struct operation pad_operation;

/* The picture must be upright. */
bool plan_pad(struct node_list *list, const struct filter *filter, const struct step *step,
              struct gpufilter_error *error);

/* Where the source lies, counted from the destination's corner. The two need not meet. */
static inline struct rectangle padded_source_of(const struct task *task)
{
    const struct pad_plan *plan = (const struct pad_plan *)task->node->plan;
    struct rectangle area = view_area(&task->source);
    area.x += plan->left - task->destination.left;
    area.y += plan->top - task->destination.top;
    return area;
}

#endif
