/* Wide blurs, which have operations of their own. */
#ifndef OPS_BLUR_BLUR_H
#define OPS_BLUR_BLUR_H

#include "ops/operation.h"

/* If `step` is a wide box or of wide Gaussians, turns the convolution that is planned for it into
 * the operation for that. Fails only for want of memory. */
bool replan_wide_blur(struct node *node, const struct convolution *step,
                      struct gpufilter_error *error);

#endif
