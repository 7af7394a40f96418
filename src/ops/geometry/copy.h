/* Copying within a device, as a task, so that the copies of many pictures share a launch. It alone
 * takes scattered views. */
#ifndef OPS_GEOMETRY_COPY_H
#define OPS_GEOMETRY_COPY_H

#include "ops/operation.h"

extern const struct operation copy_operation;

/* Serves any views of one size and layout. */
extern const struct node copying_node;

#endif
