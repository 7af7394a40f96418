/* Brings a filter, a context and images together. */
#include "base/team.h"
#include "graph/forecast.h"
#include "library/arguments.h"
#include "library/handles.h"

/* Leaves the filter's chain for this shape in the context. */
static bool plan_chain(struct gpufilter_context *context, const struct gpufilter_filter *filter,
                       struct shape shape, struct gpufilter_error *error)
{
    if (!IS_GIVEN(context, error) || !IS_GIVEN(filter, error))
        return false;
    struct shape planned = context->chain.input;
    if (context->edition == filter->edition && planned.width == shape.width &&
        planned.height == shape.height && planned.layout == shape.layout)
        return true;
    chain_free(&context->chain);
    bool is_planned =
        chain_init(&context->chain, &filter->definition, shape, &(struct format_needs){0}, error);
    context->edition = is_planned ? filter->edition : 0;
    return is_planned;
}

/* One call's images, and what became of them. */
struct application {
    struct gpufilter_context *context;
    struct band whole;
    struct route route;
    struct gpufilter_error cause;

    /* For an image in host memory; under the team's lock. */
    struct team team;
    int threads_at_work, band_rows, next_row;
    bool has_failed;
};

/* A context cannot know what is to come, so `auto` expects as many pixels again as it has seen. */
static bool route_chain(struct application *application)
{
    struct gpufilter_context *context = application->context;
    double pixels = (double)context->chain.input.width * context->chain.input.height;
    context->pixels_seen += pixels;
    struct workload workload = {.threads = context->threads,
                                .pictures_left = context->pixels_seen / pixels};
    return engine_route(context->engine, &context->chain, workload, &application->route,
                        &application->cause);
}

static bool check_destination(const struct chain *chain, const struct gpufilter_image *destination,
                              struct gpufilter_error *error)
{
    struct shape input = chain->input, output = chain->output;
    if (destination->width != output.width || destination->height != output.height)
        return chain->changes_size
                   ? FAIL(error, GPUFILTER_INVALID,
                          "the destination is %dx%d, but this filter makes %dx%d from %dx%d",
                          destination->width, destination->height, output.width, output.height,
                          input.width, input.height)
                   : FAIL(error, GPUFILTER_INVALID,
                          "the source is %dx%d, but the destination is %dx%d", input.width,
                          input.height, destination->width, destination->height);
    return destination->layout == output.layout ||
           FAIL(error, GPUFILTER_INVALID, "the destination is %s, but this filter makes %s from %s",
                layout_name(destination->layout), layout_name(output.layout),
                layout_name(input.layout));
}

static bool begin(struct application *application, const struct gpufilter_filter *filter,
                  const struct gpufilter_image *source, const struct gpufilter_image *destination)
{
    struct gpufilter_context *context = application->context;
    struct gpufilter_error *error = &application->cause;
    if (!band_from_images(&application->whole, source, destination, error) ||
        !plan_chain(context, filter, shape_of(source), error))
        return false;
    application->whole.chain = &context->chain;
    return check_destination(&context->chain, destination, error) && route_chain(application);
}

static enum gpufilter_status end(const struct application *application, bool succeeded,
                                 struct gpufilter_error *error)
{
    if (application->context)
        application->context->variants = variant_set_names(succeeded ? application->whole.ran : 0);
    return conclude(succeeded, &application->cause, error);
}

/* Each thread takes the next band until none is left. */
static void filter_bands(void *argument)
{
    struct application *application = argument;
    struct gpufilter_context *context = application->context;
    struct engine_worker **worker = &context->for_host[application->threads_at_work++];
    struct shape output = context->chain.output;
    while (application->next_row < output.height && !application->has_failed) {
        struct band band = application->whole;
        int top = application->next_row, rows = MIN(application->band_rows, output.height - top);
        band.destination =
            view_part(&band.destination, (struct rectangle){0, top, output.width, rows});
        application->next_row += rows;
        if (application->next_row < output.height)
            team_wake(&application->team);

        pthread_mutex_unlock(&application->team.lock);
        struct gpufilter_error error;
        if (!*worker)
            *worker = engine_worker_new(context->engine, &error);
        bool done = *worker && engine_filter_band(*worker, &application->route, &band, &error);
        pthread_mutex_lock(&application->team.lock);
        application->whole.ran |= band.ran;
        if (!done) {
            application->has_failed = true;
            application->cause = error;
        }
    }
}

static bool filter_in_bands(struct application *application)
{
    struct gpufilter_context *context = application->context;
    struct workload alone = {.threads = context->threads, .pictures_left = 1};
    application->band_rows = band_lines_for(&context->chain, alone, application->route.wants_gpu);
    struct memo memos[NODE_MEMOS] = {EMPTY_MEMO, EMPTY_MEMO};
    struct chain chain = context->chain;
    chain.memos = chain_can_use_memos(&chain) ? memos : NULL;
    application->whole.chain = &chain;
    bool done = team_run(&application->team, context->threads, filter_bands, application,
                         &application->cause);
    for (int i = 0; i < NODE_MEMOS; i++)
        memo_clear(&memos[i]);
    return done && !application->has_failed;
}

enum gpufilter_status gpufilter_apply(struct gpufilter_context *context,
                                      const struct gpufilter_filter *filter,
                                      const struct gpufilter_image *source,
                                      const struct gpufilter_image *destination,
                                      struct gpufilter_error *error)
{
    struct application application = {.context = context};
    bool done = begin(&application, filter, source, destination) && filter_in_bands(&application);
    return end(&application, done, error);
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
    struct application application = {.context = context};
    struct band *whole = &application.whole;
    struct gpufilter_error *cause = &application.cause;
    bool begun = is_for_gpu(context, cause) && begin(&application, filter, source, destination);
    whole->source.on_gpu = whole->destination.on_gpu = true;
    bool queued = begun && engine_check_reach(context->for_device, whole, stream, cause) &&
                  engine_filter_on_device(context->for_device, whole, stream, cause);
    return end(&application, queued, error);
}

enum gpufilter_status gpufilter_prepare(struct gpufilter_context *context,
                                        const struct gpufilter_filter *filter, int width,
                                        int height, enum gpufilter_layout layout,
                                        struct gpufilter_error *error)
{
    struct application application = {.context = context};
    struct gpufilter_error *cause = &application.cause;
    struct shape shape = {.width = width, .height = height, .layout = layout};
    bool ready = check_shape(shape, "image", cause) && plan_chain(context, filter, shape, cause);
    if (ready && context->for_device)
        ready = route_chain(&application) &&
                engine_rehearse(context->for_device, &context->chain, cause);
    return conclude(ready, cause, error);
}
