/* A fixed threshold as an operation. */
#ifndef OPS_THRESHOLD_THRESHOLD_H
#define OPS_THRESHOLD_THRESHOLD_H

#include "ops/operation.h"

struct threshold_plan {
    uint8_t level;     /* samples above it become 255, and the rest 0 */
    bool copies_alpha; /* the layout has alpha, and it passes unchanged */
};

extern const struct operation threshold_operation;
DECLARE_SIMD(threshold);

bool plan_threshold(struct node_list *list, const struct filter *filter, const struct step *step,
                    struct gpufilter_error *error);

static inline const struct threshold_plan *threshold_plan_of(const struct node *node)
{
    return (const struct threshold_plan *)node->plan;
}

#endif
