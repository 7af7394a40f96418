/* Brings a filter, a context and images together. */
#include "library/arguments.h"
#include "library/handles.h"

/* Leaves the filter's chain for this shape in the context. */
static bool plan_chain(struct gpufilter_context *context, const struct gpufilter_filter *filter,
                       struct shape shape, struct gpufilter_error *error)
{
    if (!IS_GIVEN(context, error) || !IS_GIVEN(filter, error))
        return false;
    struct shape planned = context->chain.shape;
    if (context->edition == filter->edition && planned.width == shape.width &&
        planned.height == shape.height && planned.layout == shape.layout)
        return true;
    chain_free(&context->chain);
    bool is_planned = chain_init(&context->chain, &filter->definition, shape, error);
    context->edition = is_planned ? filter->edition : 0;
    return is_planned;
}

/* A context cannot know what is to come, so `auto` expects as many pixels again as it has seen. */
static bool route_chain(struct gpufilter_context *context, struct route *route,
                        struct gpufilter_error *error)
{
    double pixels = (double)context->chain.shape.width * context->chain.shape.height;
    context->pixels_seen += pixels;
    struct workload workload = {.threads = 1, .pictures_left = context->pixels_seen / pixels};
    return engine_route(context->engine, &context->chain, workload, route, error);
}

/* One call's images, and what became of them. */
struct application {
    struct band whole;
    struct route route;
    variant_set ran;
    struct gpufilter_error cause;
};

static bool begin(struct application *application, struct gpufilter_context *context,
                  const struct gpufilter_filter *filter, const struct gpufilter_image *source,
                  const struct gpufilter_image *destination)
{
    struct gpufilter_error *error = &application->cause;
    application->ran = 0;
    if (!band_from_images(&application->whole, source, destination, error))
        return false;
    struct shape shape = {
        .width = source->width, .height = source->height, .layout = source->layout};
    if (!plan_chain(context, filter, shape, error))
        return false;
    if (destination->layout != context->chain.output_layout)
        return FAIL(error, GPUFILTER_INVALID,
                    "the destination is %s, but this filter makes %s from %s",
                    layout_name(destination->layout), layout_name(context->chain.output_layout),
                    layout_name(source->layout));
    return route_chain(context, &application->route, error);
}

static enum gpufilter_status end(const struct application *application,
                                 struct gpufilter_context *context, bool succeeded,
                                 struct gpufilter_error *error)
{
    if (context)
        context->variants = variant_set_names(succeeded ? application->ran : 0);
    return conclude(succeeded, &application->cause, error);
}

static bool filter_in_bands(struct application *application, struct gpufilter_context *context)
{
    const struct image *destination = &application->whole.destination;
    int rows = application->route.band_rows;
    for (int top = 0; top < destination->height; top += rows) {
        struct band band = {
            .source = application->whole.source,
            .destination = image_rows(destination, top, MIN(rows, destination->height - top)),
            .destination_top = top,
        };
        if (!engine_filter_band(context->for_host, &context->chain, &application->route, &band,
                                &application->ran, &application->cause))
            return false;
    }
    return true;
}

enum gpufilter_status gpufilter_apply(struct gpufilter_context *context,
                                      const struct gpufilter_filter *filter,
                                      const struct gpufilter_image *source,
                                      const struct gpufilter_image *destination,
                                      struct gpufilter_error *error)
{
    struct application application;
    bool done = begin(&application, context, filter, source, destination) &&
                filter_in_bands(&application, context);
    return end(&application, context, done, error);
}

static bool is_for_gpu(const struct gpufilter_context *context, struct gpufilter_error *error)
{
    return IS_GIVEN(context, error) &&
           (context->for_device ||
            FAIL(error, GPUFILTER_INVALID, "pixels in device memory need a context for 'gpu'"));
}

enum gpufilter_status gpufilter_apply_on_device(struct gpufilter_context *context,
                                                const struct gpufilter_filter *filter,
                                                const struct gpufilter_image *source,
                                                const struct gpufilter_image *destination,
                                                void *stream, struct gpufilter_error *error)
{
    struct application application;
    struct gpufilter_error *cause = &application.cause;
    bool queued = is_for_gpu(context, cause) &&
                  begin(&application, context, filter, source, destination) &&
                  engine_check_reach(context->for_device, &application.whole, stream, cause) &&
                  engine_filter_on_device(context->for_device, &context->chain, &application.whole,
                                          stream, &application.ran, cause);
    return end(&application, context, queued, error);
}

enum gpufilter_status gpufilter_prepare(struct gpufilter_context *context,
                                        const struct gpufilter_filter *filter, int width,
                                        int height, enum gpufilter_layout layout,
                                        struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct route route;
    struct shape shape = {.width = width, .height = height, .layout = layout};
    bool ready = check_shape(shape, "image", &cause) && plan_chain(context, filter, shape, &cause);
    if (ready && context->for_device)
        ready = route_chain(context, &route, &cause) &&
                engine_rehearse(context->for_device, &context->chain, &cause);
    return conclude(ready, &cause, error);
}
