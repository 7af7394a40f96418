/* The median of a window, and its minimum or maximum, as operations. */
#ifndef OPS_RANK_RANK_H
#define OPS_RANK_RANK_H

#include "ops/window.h"

/* Of both operations. */
struct rank_plan {
    struct window window;
    bool is_maximum; /* which extreme */
};

extern const struct operation median_operation, extreme_operation;
extern const struct implementation median_scalar;
DECLARE_SIMD(median);
extern const struct implementation extreme_scalar;
DECLARE_SIMD(extreme);

bool plan_rank(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error);

static inline const struct rank_plan *rank_plan_of(const struct node *node)
{
    return (const struct rank_plan *)node->plan;
}

#endif
