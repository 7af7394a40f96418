/* Cropping, which moves no pixel: the nodes before it are only asked for less. */
#ifndef OPS_GEOMETRY_CROP_H
#define OPS_GEOMETRY_CROP_H

#include "ops/operation.h"

/* The picture must be upright. Fails if the rectangle misses it. */
bool plan_crop(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error);

#endif
