/* The life of the library's contexts. */
#include "base/team.h"
#include "library/arguments.h"
#include "library/handles.h"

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

static void free_workers_from(struct gpufilter_context *context, int first)
{
    for (int i = first; i < context->threads; i++)
        engine_worker_free(context->for_host[i]);
}

static bool set_threads(struct gpufilter_context *context, int threads,
                        struct gpufilter_error *error)
{
    if (threads < 1 || threads > MAX_THREADS)
        return FAIL(error, GPUFILTER_INVALID, "%d threads were asked for; choose from 1 to %d",
                    threads, MAX_THREADS);
    struct engine_worker **workers = calloc(threads, sizeof(struct engine_worker *));
    if (!workers)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < MIN(threads, context->threads); i++)
        workers[i] = context->for_host[i];
    free_workers_from(context, threads);
    free(context->for_host);
    context->for_host = workers;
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
    struct engine_options options = {0};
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

const char *gpufilter_context_warnings(const struct gpufilter_context *context)
{
    return context && context->has_warning ? context->warning : "";
}

void gpufilter_context_free(struct gpufilter_context *context)
{
    if (!context)
        return;
    free_workers_from(context, 0);
    free(context->for_host);
    engine_worker_free(context->for_device);
    engine_free(context->engine);
    chain_free(&context->chain);
    free(context);
}
