/* The bilateral filter as an operation. It works on the stored levels, under --linear too. */
#ifndef OPS_BILATERAL_BILATERAL_H
#define OPS_BILATERAL_BILATERAL_H

#include "ops/bilateral/arithmetic.h"
#include "ops/window.h"

struct bilateral_plan {
    struct window window; /* both radii are the disc's */
    int colours;          /* the channels before alpha, which alone count in a distance */
    int taps;             /* in the disc */
    struct bilateral_rule rule;
    float range_weights[MAX_DISTANCE + 1]; /* range_weight() of each distance */
};

extern const struct operation bilateral_operation;
extern const struct implementation bilateral_scalar;
DECLARE_SIMD(bilateral);

bool plan_bilateral(struct node_list *list, const struct filter *filter, const struct step *step,
                    struct gpufilter_error *error);

/* From 1 to MAX_BILATERAL_RADIUS. */
int bilateral_radius(const struct bilateral *step);

/* Seconds a sample on the CPU, from those that a tap takes for its weight and for each channel. */
double bilateral_cost(const struct node *node, double per_weight, double per_channel);

static inline const struct bilateral_plan *bilateral_plan_of(const struct node *node)
{
    return (const struct bilateral_plan *)node->plan;
}

#endif
