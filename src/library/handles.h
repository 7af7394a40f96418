/* What lies behind the library's opaque pointers. */
#ifndef LIBRARY_HANDLES_H
#define LIBRARY_HANDLES_H

#include "engine/engine.h"

/* A message of diagnostics.h, and its newline. */
enum { WARNING_LINE_SIZE = sizeof((struct gpufilter_error *)0)->message + 1 };

struct gpufilter_filter {
    struct filter definition;
    /* New after each change, and never 0. An address would not do: the next filter may reuse it. */
    uint64_t edition;
    char *warnings;
};

struct gpufilter_context {
    struct engine *engine;
    /* Two, so that an image in host memory cannot disturb work that is still queued. The second
     * is NULL unless the device is a GPU. */
    struct engine_worker *for_host, *for_device;

    struct chain chain; /* the latest, made from the filter whose edition this is */
    uint64_t edition;
    double pixels_seen;
    struct variant_names variants;

    /* The engine warns once at most, perhaps from another thread. */
    char warning[WARNING_LINE_SIZE];
    _Atomic bool has_warning;
};

#endif
