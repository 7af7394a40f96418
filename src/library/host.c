#include "library/host.h"

#include "base/team.h"
#include "graph/forecast.h"

#include <math.h>
#include <stdlib.h>

static int threads_worth(double seconds, int most)
{
    /* Several times what it takes to start and join one. */
    const double seconds_for_a_thread = 400e-6;
    return (int)fmin(fmax(seconds / seconds_for_a_thread, 1), most);
}

/* Some of a context's threads, by their memory. */
struct crew {
    int first, count;
};

struct banded_picture {
    struct gpufilter_context *context;
    struct crew crew;
    struct request whole;
    struct route route;
    int band_lines;
};

static bool filter_band(void *argument, size_t index, int thread, struct gpufilter_error *error)
{
    const struct banded_picture *picture = argument;
    struct gpufilter_context *context = picture->context;
    struct request band = picture->whole;
    int first = (int)index * picture->band_lines;
    struct interval lines = {first, MIN(picture->band_lines, chain_lines(band.chain) - first)};
    band.destination = view_part(&band.destination, chain_area_of(band.chain, lines));

    struct engine_worker **worker = &context->workers[picture->crew.first + thread];
    if (!*worker)
        *worker = engine_worker_new(context->engine, error);
    if (!*worker || !engine_filter_band(*worker, &picture->route, &band, error))
        return false;
    context->ran |= band.ran;
    return true;
}

static bool filter_in_bands(struct gpufilter_context *context, struct crew crew,
                            const struct request *whole, struct gpufilter_error *error)
{
    struct chain chain = *whole->chain;
    struct banded_picture picture = {context, crew,
                                     .whole = {&chain, whole->source, whole->destination, 0}};
    /* A context cannot know what is to come, so `auto` expects as many pixels again as it has seen.
     */
    struct workload all = {
        .threads = context->threads,
        .pictures_left = fmax(context->pixels_seen / chain.input.width / chain.input.height, 1)};
    if (!engine_route(context->engine, &chain, all, &picture.route, error))
        return false;
    int threads = crew.count > 1 ? threads_worth(chain_seconds(&chain), crew.count) : 1;
    struct workload alone = {.threads = threads, .pictures_left = 1};
    picture.band_lines = band_lines_for(&chain, alone, picture.route.wants_gpu);
    if (array_is_one_band(&chain, &whole->source))
        picture.band_lines = chain_lines(&chain);

    struct memo memos[NODE_MEMOS] = {EMPTY_MEMO, EMPTY_MEMO};
    chain.memos = chain_can_use_memos(&chain) ? memos : NULL;
    bool done = team_loop(threads, DIVIDE_UP(chain_lines(&chain), picture.band_lines), filter_band,
                          &picture, NULL, error);
    for (int i = 0; i < NODE_MEMOS; i++)
        memo_clear(&memos[i]);
    return done;
}

/* Threads can share a statistic only as a chain's first node, so its input is made beforehand. */
static bool filter_picture(struct gpufilter_context *context, struct crew crew,
                           const struct request *whole, struct gpufilter_error *error)
{
    const struct chain *chain = whole->chain;
    int statistic = chain_last_statistic(chain);
    if (statistic <= 0 || crew.count == 1 || engine_device(context->engine) == DEVICE_GPU ||
        (chain->region_count > 0 && statistic < chain->regional_end))
        return filter_in_bands(context, crew, whole, error);
    struct chain before = chain_part(chain, 0, statistic);
    struct chain rest = chain_part(chain, statistic, chain->node_count);
    struct view between = {.image = shape_rows(rest.input, rest.input.height)};
    struct buffer memory = {0};
    bool done = image_place(&between.image, &memory, error) &&
                filter_in_bands(context, crew,
                                &(struct request){&before, whole->source, between, 0}, error) &&
                filter_in_bands(context, crew,
                                &(struct request){&rest, between, whole->destination, 0}, error);
    buffer_free(&memory);
    return done;
}

static bool filter_item(struct gpufilter_context *context, struct crew crew,
                        const struct request *batch, int item, struct gpufilter_error *error)
{
    struct request whole = {batch->chain, view_items(&batch->source, item, 1),
                            view_items(&batch->destination, item, 1), 0};
    return filter_picture(context, crew, &whole, error);
}

static bool filter_items_in_turn(struct gpufilter_context *context, const struct request *batch,
                                 struct gpufilter_error *error)
{
    for (int item = 0; item < view_item_count(&batch->source); item++)
        if (!filter_item(context, (struct crew){0, context->threads}, batch, item, error))
            return false;
    return true;
}

/* The items that go each to one thread. */
struct small_items {
    struct gpufilter_context *context;
    const struct request *batches;
    size_t batch_count;
    size_t *starts; /* how many of them come before each batch, and last their number */
};

static bool filter_small_item(void *argument, size_t index, int thread,
                              struct gpufilter_error *error)
{
    const struct small_items *items = argument;
    size_t batch = 0;
    for (size_t end = items->batch_count; end - batch > 1;) {
        size_t middle = (batch + end) / 2;
        *(items->starts[middle] <= index ? &batch : &end) = middle;
    }
    return filter_item(items->context, (struct crew){thread, 1}, &items->batches[batch],
                       (int)(index - items->starts[batch]), error);
}

/* A picture that would keep one thread busy after all others had ended is shared by them. */
static bool share_out(struct small_items *items, struct gpufilter_error *error)
{
    struct gpufilter_context *context = items->context;
    double total = 0, small_total = 0;
    for (size_t i = 0; i < items->batch_count; i++)
        total +=
            chain_seconds(items->batches[i].chain) * view_item_count(&items->batches[i].source);
    for (size_t i = 0; i < items->batch_count; i++) {
        const struct request *batch = &items->batches[i];
        double seconds = chain_seconds(batch->chain);
        bool is_large = threads_worth(seconds, context->threads) * seconds > total;
        if (is_large && !filter_items_in_turn(context, batch, error))
            return false;
        int small = is_large ? 0 : view_item_count(&batch->source);
        items->starts[i + 1] = items->starts[i] + small;
        small_total += small * seconds;
    }
    return team_loop(threads_worth(small_total, context->threads),
                     items->starts[items->batch_count], filter_small_item, items, NULL, error);
}

bool filter_pictures(struct gpufilter_context *context, const struct request *batches, size_t count,
                     struct gpufilter_error *error)
{
    for (const struct request *batch = batches; batch < batches + count; batch++)
        context->pixels_seen += (double)batch->source.image.width * batch->source.image.height *
                                view_item_count(&batch->source);
    if (count == 1 && view_item_count(&batches->source) == 1)
        return filter_items_in_turn(context, batches, error);
    struct small_items items = {context, batches, count, calloc(count + 1, sizeof(size_t))};
    bool done = items.starts ? share_out(&items, error) : FAIL_NO_MEMORY(error);
    free(items.starts);
    return done;
}
