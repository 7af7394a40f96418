/* Filters pictures in the host's memory, on a context's threads. */
#ifndef LIBRARY_HOST_H
#define LIBRARY_HOST_H

#include "library/handles.h"

/* Takes whole pictures and batches through in bands. */
bool filter_pictures(struct gpufilter_context *context, const struct request *batches, size_t count,
                     struct gpufilter_error *error);

#endif
