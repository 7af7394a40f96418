/* The life of the library's contexts, and of the calls on them. */
#include "base/cpu_count.h"
#include "base/team.h"
#include "library/arguments.h"
#include "library/jobs.h"

#include <stdio.h>
#include <stdlib.h>

const char *gpufilter_version(void)
{
    return PACKAGE_VERSION;
}

static bool parse_options(struct engine_options *options, const char *device, const char *variant,
                          struct gpufilter_error *error)
{
    if (device && !engine_options_set_device(options, device, error))
        return false;
    enum device_kind asked = options->device;
    if (variant && !engine_options_set_variant(options, variant, error))
        return false;
    if (asked != DEVICE_AUTO && asked != options->device)
        return FAIL(error, GPUFILTER_INVALID, "variant %s does not run on the device '%s'", variant,
                    device);
    return true;
}

static void keep_warning(void *receiver, const char *message)
{
    struct gpufilter_context *context = receiver;
    snprintf(context->warning, sizeof context->warning, "%s\n", message);
    context->has_warning = true;
}

static void free_threads(struct gpufilter_context *context)
{
    for (int i = 0; i < context->threads; i++)
        engine_worker_free(context->workers[i]);
    free(context->workers);
    scheduler_free(context->scheduler);
}

static bool set_threads(struct gpufilter_context *context, int threads,
                        struct gpufilter_error *error)
{
    if (threads == GPUFILTER_ALL_CPUS) {
        int usable = processors_usable();
        threads = MIN(usable, MAX_THREADS);
    }
    if (threads < 1 || threads > MAX_THREADS)
        return FAIL(error, GPUFILTER_INVALID, "%d threads were asked for; choose from 1 to %d",
                    threads, MAX_THREADS);
    if (threads == context->threads)
        return true;
    struct engine_worker **workers = calloc(threads, sizeof(struct engine_worker *));
    if (!workers)
        return FAIL_NO_MEMORY(error);
    struct scheduler *scheduler =
        scheduler_new(context->engine, threads, &context->observer, error);
    if (!scheduler) {
        free(workers);
        return false;
    }
    free_threads(context);
    context->workers = workers;
    context->scheduler = scheduler;
    context->threads = threads;
    return true;
}

enum gpufilter_status gpufilter_context_set_threads(struct gpufilter_context *context, int threads,
                                                    struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    return conclude(IS_GIVEN(context, &cause) && set_threads(context, threads, &cause), &cause,
                    error);
}

static bool open_context(struct gpufilter_context *context, const char *device, const char *variant,
                         struct gpufilter_error *error)
{
    struct engine_options options = {.retries_gpu = true};
    context->culprit = NO_CULPRIT;
    context->observer = jobs_observer(context);
    if (!parse_options(&options, device, variant, error))
        return false;
    context->engine = engine_new(options, (struct warnings){keep_warning, context}, error);
    if (!context->engine)
        return false;
    if (!set_threads(context, 1, error))
        return false;
    if (options.device != DEVICE_GPU)
        return true;
    context->for_device = engine_worker_new(context->engine, error);
    return context->for_device;
}

struct gpufilter_context *gpufilter_context_new(const char *device, const char *variant,
                                                struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct gpufilter_context *context = calloc(1, sizeof *context);
    bool opened = context ? open_context(context, device, variant, &cause) : FAIL_NO_MEMORY(&cause);
    if (conclude(opened, &cause, error) == GPUFILTER_OK)
        return context;
    gpufilter_context_free(context);
    return NULL;
}

const char *gpufilter_context_variants(const struct gpufilter_context *context)
{
    return context ? context->variants.text : "";
}

ptrdiff_t gpufilter_context_culprit(const struct gpufilter_context *context)
{
    return context && context->culprit != NO_CULPRIT ? (ptrdiff_t)context->culprit : -1;
}

const char *gpufilter_context_warnings(const struct gpufilter_context *context)
{
    return context && context->has_warning ? context->warning : "";
}

void context_drop_chains(struct gpufilter_context *context, int kept)
{
    struct planned_chain **link = &context->chains;
    for (; *link && kept > 0; kept--)
        link = &(*link)->older;
    while (*link) {
        struct planned_chain *dropped = *link;
        *link = dropped->older;
        chain_free(&dropped->chain);
        free(dropped);
    }
}

void gpufilter_context_free(struct gpufilter_context *context)
{
    if (!context)
        return;
    free_threads(context);
    engine_worker_free(context->for_device);
    engine_free(context->engine);
    context_drop_chains(context, 0);
    free(context);
}

void call_begin(struct gpufilter_context *context)
{
    if (!context)
        return;
    context->ran = 0;
    context->culprit = NO_CULPRIT;
    engine_retry_gpu(context->engine);
}

enum gpufilter_status call_end(struct gpufilter_context *context, bool succeeded,
                               const struct gpufilter_error *cause, struct gpufilter_error *error)
{
    if (context)
        context->variants = variant_set_names(succeeded ? context->ran : 0);
    return conclude(succeeded, cause, error);
}

static bool is_for_gpu(const struct gpufilter_context *context, struct gpufilter_error *error)
{
    return IS_GIVEN(context, error) &&
           (context->for_device ||
            FAIL(error, GPUFILTER_INVALID, "pixels in device memory need a context for 'gpu'"));
}

struct queue *context_enter_gpu(struct gpufilter_context *context, void *stream,
                                struct gpufilter_error *error)
{
    return is_for_gpu(context, error) ? engine_enter_gpu(context->for_device, &stream, error)
                                      : NULL;
}

void *gpufilter_device_alloc(struct gpufilter_context *context, size_t size,
                             struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    void *memory = is_for_gpu(context, &cause)
                       ? gpu_allocate(engine_await_gpu(context->engine), MAX(size, 1), &cause)
                       : NULL;
    conclude(memory, &cause, error);
    return memory;
}

void gpufilter_device_free(void *memory)
{
    if (memory)
        gpu_free(memory);
}

enum gpufilter_status gpufilter_device_read(struct gpufilter_context *context, void *to,
                                            const void *from, size_t size, void *stream,
                                            struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct gpufilter_array source = {(void *)from, .items = size > 0};
    struct queue *queue = context_enter_gpu(context, stream, &cause);
    bool is_read =
        queue && IS_GIVEN(to, &cause) && check_reach(queue, &source, "source", &cause) &&
        queue->device->methods->fetch(queue, &(struct host_span){to, size}, 1, from, &cause);
    if (queue)
        queue_leave(queue);
    return conclude(is_read, &cause, error);
}

enum gpufilter_status gpufilter_device_wait(struct gpufilter_context *context, void *stream,
                                            struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct queue *queue = context_enter_gpu(context, stream, &cause);
    bool is_idle = queue && queue->device->methods->finish(queue, &cause);
    if (queue)
        queue_leave(queue);
    return conclude(is_idle, &cause, error);
}
