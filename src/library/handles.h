/* What lies behind the library's opaque pointers. */
#ifndef LIBRARY_HANDLES_H
#define LIBRARY_HANDLES_H

#include "graph/engine.h"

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
    /* For images in host memory: one for each thread, made when it is first needed. */
    struct engine_worker **for_host;
    int threads;
    /* Apart, so that those cannot disturb work that is still queued. NULL unless the device is a
     * GPU. */
    struct engine_worker *for_device;

    struct chain chain; /* the latest, made from the filter whose edition this is */
    uint64_t edition;
    double pixels_seen;
    struct variant_names variants;

    /* The engine warns once at most, perhaps from another thread. */
    char warning[WARNING_LINE_SIZE];
    _Atomic bool has_warning;
};

#endif
