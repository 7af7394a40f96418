/* Filters pictures in the host's memory, on a context's threads. */
#ifndef LIBRARY_HOST_H
#define LIBRARY_HOST_H

#include "library/handles.h"

/* Some of a context's threads, by their memory. */
struct crew {
    int first, count;
};

/* Takes one whole picture through in bands, on as many of the crew as it is worth. */
bool filter_picture(struct gpufilter_context *context, struct crew crew, const struct band *whole,
                    struct gpufilter_error *error);

/* Likewise for whole pictures and batches, on all the threads. */
bool filter_pictures(struct gpufilter_context *context, const struct band *batches, size_t count,
                     struct gpufilter_error *error);

#endif
