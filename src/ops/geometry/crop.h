/* Cropping, which moves no pixel: the nodes before it are only asked for less. */
#ifndef OPS_GEOMETRY_CROP_H
#define OPS_GEOMETRY_CROP_H

#include "ops/operation.h"

/* `kept` lies inside the picture as it is stored. */
bool plan_part(struct node_list *list, struct rectangle kept, struct gpufilter_error *error);

/* The picture must be upright. Fails if the rectangle misses it. */
bool plan_crop(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error);

#endif
