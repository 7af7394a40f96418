/* Convolution as an operation. Its plan is a struct convolve_plan. */
#ifndef OPS_CONVOLVE_CONVOLVE_H
#define OPS_CONVOLVE_CONVOLVE_H

#include "ops/convolve/plan.h"
#include "ops/window.h"

extern const struct operation convolve_operation;
extern const struct implementation convolve_scalar;
DECLARE_SIMD(convolve);

bool plan_convolution(struct node_list *list, const struct filter *filter, const struct step *step,
                      struct gpufilter_error *error);

struct window convolve_window_of(const struct node *node);

bool rules_are_equal(const struct pixel_rule *a, const struct pixel_rule *b);

static inline const struct convolve_plan *convolve_plan_of(const struct node *node)
{
    return (const struct convolve_plan *)node->plan;
}

static inline struct convolve_task convolve_task_of(const struct task *task)
{
    struct convolve_task own = {convolve_plan_of(task->node), task->source.image,
                                task->destination.image, task_first_row(task)};
    return own;
}

#endif
