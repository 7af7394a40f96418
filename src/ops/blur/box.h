/* Wide boxes and `adaptive`, by running sums, at a cost that does not grow with the window:
 *
 *   column = box_column(the sum of the samples in a column of the window)
 *   total  = the sum of the window's columns                                  fits 32 bits
 *   byte   = the finish of box_sum(total), or adaptive_level(total)
 *
 * `sample` and the finish are those of convolve/arithmetic.h. */
#ifndef OPS_BLUR_BOX_H
#define OPS_BLUR_BOX_H

#include "ops/convolve/convolve.h"

struct box_rule {
    int column_shift; /* 0 unless the total would not fit int32 */
    float gain;

    bool is_adaptive;
    uint32_t area;
    int whole_offset;     /* adaptive's offset is this and `part_offset` / `area`, rounded up */
    uint32_t part_offset; /* up to `area` */
};

struct box_plan {
    struct convolve_plan direct; /* for its rule and its border; first, for convolve_plan_of() */
    struct interval x, y;        /* the window, from the result */
    struct box_rule rule;
};

extern const struct operation box_operation;
extern const struct implementation box_scalar;
DECLARE_SIMD(box);

/* Fills all but `direct`, given that. False if the step is not a box. */
bool box_plan_init(struct box_plan *plan, const struct convolution *step,
                   struct orientation orientation);

bool plan_adaptive(struct node_list *list, const struct filter *filter, const struct step *step,
                   struct gpufilter_error *error);

PORTABLE uint32_t box_column(const struct box_rule *rule, uint32_t sum)
{
    return (sum + (1U << rule->column_shift >> 1)) >> rule->column_shift;
}

PORTABLE int32_t box_sum(const struct box_rule *rule, uint32_t total)
{
    return (int32_t)((float)(int32_t)total * rule->gain);
}

/* 255 where source + offset > total / area, exactly. 256 areas may not fit 32 bits. */
PORTABLE int adaptive_level(const struct box_rule *rule, uint32_t total, int source)
{
    int level = source + rule->whole_offset;
    bool is_above_all = level + (rule->part_offset > 0) > 255;
    uint32_t bound = level < 0 ? 0 : level * rule->area + rule->part_offset;
    return (is_above_all | (total < bound)) ? 255 : 0;
}

#endif
