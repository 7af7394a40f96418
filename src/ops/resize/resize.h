/* Resizing, as a pass across the displayed picture and one down it. Each runs along the stored
 * rows or columns, and its plan is a struct resize_plan. */
#ifndef OPS_RESIZE_RESIZE_H
#define OPS_RESIZE_RESIZE_H

#include "ops/operation.h"
#include "ops/resize/weights.h"

/* A row pass's source begins on a multiple of this: a whole quad, and aligned for a GPU. */
enum { RESIZE_SOURCE_ALIGNMENT = GPU_ROW_ALIGNMENT };

extern const struct operation resize_rows_operation, resize_columns_operation;
DECLARE_SIMD(resize_rows);
DECLARE_SIMD(resize_columns);

/* Leaves the picture upright. Fails, before it takes memory, if the result is past a limit. */
bool plan_resize(struct node_list *list, const struct filter *filter, const struct step *step,
                 struct gpufilter_error *error);

static inline const struct resize_table *resize_table_of(const struct node *node)
{
    return &((const struct resize_plan *)node->plan)->table;
}

/* About how many samples a result weighs, for costs. */
static inline int resize_taps(const struct node *node)
{
    return QUAD * resize_table_of(node)->quads_each - QUAD + 1;
}

#endif
