/* What lies behind the library's opaque pointers. */
#ifndef LIBRARY_HANDLES_H
#define LIBRARY_HANDLES_H

#include "batch/scheduler.h"
#include "library/floats.h"

/* A message of diagnostics.h, and its newline. */
enum { WARNING_LINE_SIZE = sizeof((struct gpufilter_error *)0)->message + 1 };

#define NO_CULPRIT SIZE_MAX

struct gpufilter_filter {
    struct filter definition;
    struct job_options options;
    struct float_options floats;
    /* New after each change, and never 0. An address would not do: the next filter may reuse it. */
    uint64_t edition;
    char *warnings;
};

/* The newest comes first. */
struct planned_chain {
    struct chain chain;
    uint64_t edition; /* of its filter */
    struct planned_chain *older;
};

struct gpufilter_context {
    struct engine *engine;
    int threads;
    struct scheduler *scheduler;
    struct observer observer;
    struct call *call; /* whose jobs are running */

    /* For arrays alone. Each thread's is made when it is first needed. */
    struct engine_worker **workers;
    /* Apart, so that those cannot disturb work that is still queued. NULL unless the device is a
     * GPU. */
    struct engine_worker *for_device;
    bool is_prepared;
    struct planned_chain *chains;
    double pixels_seen;

    /* Of the latest call. */
    _Atomic variant_set ran;
    struct variant_names variants;
    size_t culprit; /* or NO_CULPRIT */

    /* The engine warns once at most, perhaps from another thread. */
    char warning[WARNING_LINE_SIZE];
    _Atomic bool has_warning;
};

/* Every call that filters or reads comes between these two, even with a NULL context. The second is
 * as conclude(). */
void call_begin(struct gpufilter_context *context);
enum gpufilter_status call_end(struct gpufilter_context *context, bool succeeded,
                               const struct gpufilter_error *cause, struct gpufilter_error *error);

/* Fails unless the context is for a GPU. Else gives its queue for `stream`, entered. */
struct queue *context_enter_gpu(struct gpufilter_context *context, void *stream,
                                struct gpufilter_error *error);

/* Frees all but the `kept` newest. */
void context_drop_chains(struct gpufilter_context *context, int kept);

#endif
