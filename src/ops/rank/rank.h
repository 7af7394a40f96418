/* The median of a window, its minimum or maximum, and the hats, as operations. */
#ifndef OPS_RANK_RANK_H
#define OPS_RANK_RANK_H

#include "ops/window.h"

/* Of all three. */
struct rank_plan {
    struct window window;
    bool is_maximum; /* which extreme; for a hat, which comes first */
};

extern const struct operation median_operation, extreme_operation, hat_operation;
extern const struct implementation median_scalar;
DECLARE_SIMD(median);
extern const struct implementation extreme_scalar;
DECLARE_SIMD(extreme);
extern const struct implementation hat_scalar;
DECLARE_SIMD(hat);

bool plan_rank(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error);

static inline const struct rank_plan *rank_plan_of(const struct node *node)
{
    return (const struct rank_plan *)node->plan;
}

#endif
