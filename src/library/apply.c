/* Brings a filter, a context and arrays together. */
#include "library/arguments.h"
#include "library/host.h"
#include "library/overlap.h"

#include <limits.h>
#include <stdlib.h>

/* How far back a chain is sought, and how many outlast a call. */
enum { RECENT_CHAINS = 8 };

enum { COLOUR_PLANES = 3 };

/* The chain lasts until the next call on the context. */
static const struct chain *plan_chain(struct gpufilter_context *context,
                                      const struct gpufilter_filter *filter, struct shape shape,
                                      struct gpufilter_error *error)
{
    struct planned_chain *planned = context->chains;
    for (int i = 0; planned && i < RECENT_CHAINS; i++, planned = planned->older) {
        struct shape input = planned->chain.input;
        if (planned->edition == filter->edition && input.width == shape.width &&
            input.height == shape.height && input.layout == shape.layout)
            return &planned->chain;
    }
    planned = malloc(sizeof *planned);
    if (!(planned ? chain_init(&planned->chain, &filter->definition, shape,
                               &(struct format_needs){0}, error)
                  : FAIL_NO_MEMORY(error))) {
        free(planned);
        return NULL;
    }
    planned->edition = filter->edition;
    planned->older = context->chains;
    context->chains = planned;
    return &planned->chain;
}

/* One call's arrays, and the batches that they become. */
struct application {
    struct gpufilter_context *context;
    const struct gpufilter_filter *const *filters;
    const struct gpufilter_array *sources, *destinations;
    size_t count;
    bool has_one_filter;
    struct queue *gpu; /* entered, if they are in its memory */
    struct request *batches;
    size_t batch_count;
};

static const struct gpufilter_filter *filter_at(const struct application *application, size_t index)
{
    return application->filters[application->has_one_filter ? 0 : index];
}

static bool is_in_planes(const struct view *view)
{
    return view_pixel_stride(view) == 1;
}

/* Whether all its items' planes lie equally far apart. */
static bool has_even_planes(const struct view *view)
{
    int items = view_item_count(view);
    return items == 1 ||
           (items <= INT_MAX / COLOUR_PLANES &&
            view->arrangement.item_stride == COLOUR_PLANES * view_channel_stride(view));
}

/* One plane of each item, or if `are_joined` all the planes. */
static struct view planes_of(struct view view, int channel, bool are_joined)
{
    struct arrangement given = view.arrangement;
    view.image.pixels += channel * given.channel_stride;
    view.image.layout = GPUFILTER_GRAY;
    view.arrangement =
        are_joined
            ? (struct arrangement){COLOUR_PLANES * given.items, .item_stride = given.channel_stride}
            : (struct arrangement){given.items, .item_stride = given.item_stride};
    return view;
}

/* A single picture in a list gives single planes, which share launches with the others'. */
static bool add_planes(struct application *application, const struct gpufilter_filter *filter,
                       struct request colour, struct gpufilter_error *error)
{
    struct shape shape = colour.chain->input;
    shape.layout = GPUFILTER_GRAY;
    const struct chain *chain = plan_chain(application->context, filter, shape, error);
    bool are_joined = has_even_planes(&colour.source) && has_even_planes(&colour.destination) &&
                      (application->count == 1 || view_item_count(&colour.source) > 1);
    for (int c = 0; chain && c < (are_joined ? 1 : COLOUR_PLANES); c++)
        application->batches[application->batch_count++] =
            (struct request){chain, planes_of(colour.source, c, are_joined),
                             planes_of(colour.destination, c, are_joined), 0};
    return chain;
}

/* What can be checked without a chain. It comes first, so that a wrong call is GPUFILTER_INVALID
 * even if the filter would fail on its image too. */
static bool check_pair(const struct filter *filter, const struct gpufilter_array *source,
                       const struct gpufilter_array *destination, struct gpufilter_error *error)
{
    if (!check_array(source, "source", error) || !check_array(destination, "destination", error))
        return false;
    if (source->items != destination->items)
        return FAIL(error, GPUFILTER_INVALID, "the source has %d items, but the destination has %d",
                    source->items, destination->items);
    return filter_regional_steps(filter) < filter->step_count ||
           check_same_size(SHAPE_OF(source), SHAPE_OF(destination), error);
}

static bool add_pair(struct application *application, size_t index, struct gpufilter_error *error)
{
    const struct gpufilter_filter *filter = filter_at(application, index);
    const struct gpufilter_array *source = &application->sources[index];
    const struct gpufilter_array *destination = &application->destinations[index];
    struct queue *gpu = application->gpu;
    struct request batch = {plan_chain(application->context, filter, SHAPE_OF(source), error),
                            view_of_array(source, gpu), view_of_array(destination, gpu), 0};
    if (!batch.chain || !chain_check_destination(batch.chain, &batch.destination.image, error) ||
        !engine_check_chain(application->context->engine, batch.chain, error) ||
        (gpu && (!check_reach(gpu, source, "source", error) ||
                 !check_reach(gpu, destination, "destination", error))))
        return false;
    if (source->items == 0)
        return true;
    if (is_in_planes(&batch.source) && is_in_planes(&batch.destination) &&
        chain_takes_planes(batch.chain))
        return add_planes(application, filter, batch, error);
    application->batches[application->batch_count++] = batch;
    return true;
}

static bool plan_batches(struct application *application, struct gpufilter_error *error)
{
    struct gpufilter_context *context = application->context;
    const struct gpufilter_filter *const *filters = application->filters;
    const struct gpufilter_array *sources = application->sources;
    const struct gpufilter_array *destinations = application->destinations;
    if (!IS_GIVEN(context, error) ||
        (application->count > 0 && (!IS_GIVEN(filters, error) || !IS_GIVEN(sources, error) ||
                                    !IS_GIVEN(destinations, error))))
        return false;
    for (size_t i = 0; i < application->count; i++) {
        const struct gpufilter_filter *filter = filter_at(application, i);
        if (!IS_GIVEN(filter, error) ||
            !check_pair(&filter->definition, &sources[i], &destinations[i], error)) {
            context->culprit = i;
            return false;
        }
    }
    if (!check_apart(sources, destinations, NULL, application->count, &context->culprit, error))
        return false;
    application->batches =
        calloc(MAX(application->count, 1), COLOUR_PLANES * sizeof(struct request));
    if (!application->batches)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < application->count; i++) {
        if (!add_pair(application, i, error)) {
            context->culprit = i;
            return false;
        }
    }
    return true;
}

static bool run_batches(struct application *application, struct gpufilter_error *error)
{
    struct gpufilter_context *context = application->context;
    struct request *batches = application->batches;
    if (!application->gpu)
        return filter_pictures(context, batches, application->batch_count, error);
    bool is_queued = run_pictures(application->gpu, engine_variant(context->engine), batches,
                                  application->batch_count, error);
    for (size_t i = 0; i < application->batch_count; i++)
        context->ran |= batches[i].ran;
    return is_queued;
}

/* A graph that captures work on the context's scratch memory would outlive it. */
static struct queue *enter_stream(struct gpufilter_context *context, void *stream,
                                  struct gpufilter_error *error)
{
    struct queue *queue = context_enter_gpu(context, stream, error);
    return queue && !context->is_prepared ? queue->device->methods->enter_capture(queue, error)
                                          : queue;
}

/* `stream` points to that of arrays in device memory, and is NULL for others. */
static enum gpufilter_status apply(struct application application, void *const *stream,
                                   struct gpufilter_error *error)
{
    struct gpufilter_context *context = application.context;
    struct gpufilter_error cause;
    call_begin(context);
    application.gpu = stream ? enter_stream(context, *stream, &cause) : NULL;
    bool done = (application.gpu || !stream) && plan_batches(&application, &cause) &&
                run_batches(&application, &cause);
    if (application.gpu)
        queue_leave(application.gpu);
    if (context)
        context_drop_chains(context, RECENT_CHAINS);
    free(application.batches);
    return call_end(context, done, &cause, error);
}

enum gpufilter_status gpufilter_apply_arrays(struct gpufilter_context *context,
                                             const struct gpufilter_filter *filter,
                                             const struct gpufilter_array *sources,
                                             const struct gpufilter_array *destinations,
                                             size_t count, struct gpufilter_error *error)
{
    return apply((struct application){context, &filter, sources, destinations, count,
                                      .has_one_filter = true},
                 NULL, error);
}

enum gpufilter_status gpufilter_apply_arrays_on_device(struct gpufilter_context *context,
                                                       const struct gpufilter_filter *filter,
                                                       const struct gpufilter_array *sources,
                                                       const struct gpufilter_array *destinations,
                                                       size_t count, void *stream,
                                                       struct gpufilter_error *error)
{
    return apply((struct application){context, &filter, sources, destinations, count,
                                      .has_one_filter = true},
                 &stream, error);
}

enum gpufilter_status gpufilter_apply_each(struct gpufilter_context *context,
                                           const struct gpufilter_filter *const *filters,
                                           const struct gpufilter_array *sources,
                                           const struct gpufilter_array *destinations, size_t count,
                                           struct gpufilter_error *error)
{
    return apply((struct application){context, filters, sources, destinations, .count = count},
                 NULL, error);
}

enum gpufilter_status gpufilter_apply_each_on_device(struct gpufilter_context *context,
                                                     const struct gpufilter_filter *const *filters,
                                                     const struct gpufilter_array *sources,
                                                     const struct gpufilter_array *destinations,
                                                     size_t count, void *stream,
                                                     struct gpufilter_error *error)
{
    return apply((struct application){context, filters, sources, destinations, .count = count},
                 &stream, error);
}

static enum gpufilter_status apply_to_image(struct gpufilter_context *context,
                                            const struct gpufilter_filter *filter,
                                            const struct gpufilter_image *source,
                                            const struct gpufilter_image *destination,
                                            void *const *stream, struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct gpufilter_array from, to;
    if (IS_GIVEN(source, &cause) && IS_GIVEN(destination, &cause) &&
        array_from_image(&from, source, "source", &cause) &&
        array_from_image(&to, destination, "destination", &cause))
        return apply((struct application){context, &filter, &from, &to, .count = 1}, stream, error);
    call_begin(context);
    return call_end(context, false, &cause, error);
}

enum gpufilter_status gpufilter_apply(struct gpufilter_context *context,
                                      const struct gpufilter_filter *filter,
                                      const struct gpufilter_image *source,
                                      const struct gpufilter_image *destination,
                                      struct gpufilter_error *error)
{
    return apply_to_image(context, filter, source, destination, NULL, error);
}

enum gpufilter_status gpufilter_apply_on_device(struct gpufilter_context *context,
                                                const struct gpufilter_filter *filter,
                                                const struct gpufilter_image *source,
                                                const struct gpufilter_image *destination,
                                                void *stream, struct gpufilter_error *error)
{
    return apply_to_image(context, filter, source, destination, &stream, error);
}

enum gpufilter_status gpufilter_prepare(struct gpufilter_context *context,
                                        const struct gpufilter_filter *filter, int width,
                                        int height, enum gpufilter_layout layout,
                                        struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct shape shape = {.width = width, .height = height, .layout = layout};
    if (!check_shape(shape, "image", &cause) || !IS_GIVEN(context, &cause) ||
        !IS_GIVEN(filter, &cause))
        return conclude(false, &cause, error);
    const struct chain *chain = plan_chain(context, filter, shape, &cause);
    bool is_ready =
        chain && (!context->for_device || (engine_check_chain(context->engine, chain, &cause) &&
                                           engine_rehearse(context->for_device, chain, &cause)));
    context->is_prepared |= is_ready;
    context_drop_chains(context, RECENT_CHAINS);
    return conclude(is_ready, &cause, error);
}
