/* Convolution as an operation. Its plan is a struct convolve_plan. */
#ifndef OPS_CONVOLVE_CONVOLVE_H
#define OPS_CONVOLVE_CONVOLVE_H

#include "ops/convolve/plan.h"
#include "ops/operation.h"

extern const struct operation convolve_operation;
extern const struct implementation convolve_scalar, convolve_avx2, convolve_avx512;

bool plan_convolution(struct node_list *list, const struct filter *filter, const struct step *step,
                      struct gpufilter_error *error);

static inline const struct convolve_plan *convolve_plan_of(const struct node *node)
{
    return (const struct convolve_plan *)node->plan;
}

/* The source is filtered as if it were a picture of its own. What its false edges spoil lies in
 * columns that the next node does not need, and in rows that are not computed. */
static inline struct convolve_task convolve_task_of(const struct task *task)
{
    struct convolve_task own = {convolve_plan_of(task->node), task->source.image,
                                task->destination.image, task->destination.top - task->source.top};
    return own;
}

#endif
