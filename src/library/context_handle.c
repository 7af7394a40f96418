/* The life of the library's contexts. */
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

static bool open_context(struct gpufilter_context *context, const char *device, const char *variant,
                         struct gpufilter_error *error)
{
    struct engine_options options = {0};
    if (!parse_options(&options, device, variant, error))
        return false;
    context->engine = engine_new(options, (struct warnings){keep_warning, context}, error);
    if (!context->engine)
        return false;
    context->for_host = engine_worker_new(context->engine, error);
    if (!context->for_host || options.device != DEVICE_GPU)
        return context->for_host;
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
    engine_worker_free(context->for_host);
    engine_worker_free(context->for_device);
    engine_free(context->engine);
    chain_free(&context->chain);
    free(context);
}
