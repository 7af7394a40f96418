/* Decides between the CPU and the GPU, starts the GPU, and falls back when it fails. */
#include "graph/engine.h"

#include "graph/forecast.h"
#include "ops/resize/cache.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum gpu_state { GPU_UNTRIED, GPU_STARTING, GPU_READY, GPU_SHORT_OF_MEMORY, GPU_UNUSABLE };

struct engine {
    struct engine_options options;
    struct warnings warnings;
    _Atomic enum gpu_state gpu_state;
    struct device gpu; /* set before the state becomes GPU_READY */
    bool has_opened;   /* likewise */
    pthread_t starter;
    bool has_starter, shares_gpu;
    sem_t start_ended; /* posted once, and passed on by each who waited for it */
    struct resize_cache weights;
};

struct engine_worker {
    struct engine *engine;
    struct queue *on_cpu, *on_gpu; /* made when first needed */
};

static bool open_requested_device(struct engine *engine, struct gpufilter_error *error)
{
    struct engine_options *options = &engine->options;
    if (options->variant)
        options->device = options->variant->is_for_gpu ? DEVICE_GPU : DEVICE_CPU;
    if (options->device == DEVICE_GPU || options->needs_gpu) {
        if (!gpu_open(&engine->gpu, options->gpu_index, error))
            return false;
        engine->has_opened = true;
        engine->gpu_state = GPU_READY;
    }
    const char *why_not =
        options->variant ? variant_unusable(options->variant, &engine->gpu) : NULL;
    if (why_not)
        return FAIL(error, GPUFILTER_UNAVAILABLE, "variant %s cannot run here: %s",
                    options->variant->name, why_not);
    return true;
}

struct engine *engine_new(struct engine_options options, struct warnings warnings,
                          struct gpufilter_error *error)
{
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    engine->options = options;
    engine->warnings = warnings;
    sem_init(&engine->start_ended, 0, 0);
    if (open_requested_device(engine, error))
        return engine;
    engine_free(engine);
    return NULL;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    if (engine->has_starter)
        pthread_join(engine->starter, NULL);
    sem_destroy(&engine->start_ended);
    resize_cache_free(&engine->weights);
    free(engine);
}

void engine_give_up_gpu(struct engine *engine, const struct gpufilter_error *cause)
{
    if (engine->options.device != DEVICE_AUTO)
        return;
    if (engine->options.retries_gpu && gpufilter_error_cause(cause) == GPUFILTER_CAUSE_NO_MEMORY) {
        enum gpu_state usable = engine->has_opened ? GPU_READY : GPU_STARTING;
        atomic_compare_exchange_strong(&engine->gpu_state, &usable, GPU_SHORT_OF_MEMORY);
    } else if (atomic_exchange(&engine->gpu_state, GPU_UNUSABLE) != GPU_UNUSABLE &&
               engine->gpu.is_present) {
        warnings_add(&engine->warnings, "%s; going on with the CPU", cause->message);
    }
}

void engine_retry_gpu(struct engine *engine)
{
    if (engine->gpu_state != GPU_SHORT_OF_MEMORY)
        return;
    if (engine->has_starter)
        pthread_join(engine->starter, NULL);
    engine->has_starter = false;
    sem_trywait(&engine->start_ended);
    engine->gpu_state = engine->has_opened ? GPU_READY : GPU_UNTRIED;
}

static void *start_gpu(void *argument)
{
    struct engine *engine = argument;
    struct gpufilter_error error;
    bool opened = gpu_open(&engine->gpu, engine->options.gpu_index, &error);
    engine->gpu.is_shared = engine->shares_gpu;
    /* No forecast allows for compiling, so only a GPU that was asked for does that. */
    if (opened && engine->gpu.missing_architecture)
        gpu_explain_compiling(&engine->gpu, &error);
    engine->has_opened = opened && !engine->gpu.missing_architecture;
    if (engine->has_opened)
        engine->gpu_state = GPU_READY;
    else
        engine_give_up_gpu(engine, &error);
    sem_post(&engine->start_ended);
    return NULL;
}

static void await_start(struct engine *engine)
{
    while (engine->gpu_state == GPU_STARTING)
        if (sem_wait(&engine->start_ended) == 0)
            sem_post(&engine->start_ended);
}

static void start_gpu_in_background(struct engine *engine)
{
    enum gpu_state untried = GPU_UNTRIED;
    if (!atomic_compare_exchange_strong(&engine->gpu_state, &untried, GPU_STARTING))
        return;
    engine->has_starter = pthread_create(&engine->starter, NULL, start_gpu, engine) == 0;
    if (!engine->has_starter)
        start_gpu(engine);
}

const struct variant *engine_variant(const struct engine *engine)
{
    return engine->options.variant;
}

enum device_kind engine_device(const struct engine *engine)
{
    return engine->options.device;
}

void engine_share_gpu(struct engine *engine)
{
    await_start(engine);
    engine->shares_gpu = engine->gpu.is_shared = true;
}

struct resize_cache *engine_weights(struct engine *engine)
{
    return &engine->weights;
}

bool engine_has_gpu(const struct engine *engine)
{
    return engine->gpu_state == GPU_READY;
}

const struct device *engine_await_gpu(struct engine *engine)
{
    start_gpu_in_background(engine);
    await_start(engine);
    return engine->gpu_state == GPU_READY ? &engine->gpu : NULL;
}

static void route_by_forecast(struct engine *engine, const struct chain *chain,
                              struct workload workload, struct route *route)
{
    enum gpu_state state = engine->gpu_state;
    struct forecast forecast = forecast_job(chain, workload, state != GPU_UNTRIED);
    route->wants_gpu = state != GPU_UNUSABLE && forecast.on_gpu < forecast.on_cpu;
    route->waits_for_gpu = route->wants_gpu && forecast.waits_for_gpu;
    if (state == GPU_UNUSABLE)
        snprintf(route->reason, sizeof route->reason, "no GPU is usable");
    else
        snprintf(route->reason, sizeof route->reason,
                 "about %.0f ms on the CPU, against %.0f ms with a GPU%s", forecast.on_cpu * 1e3,
                 forecast.on_gpu * 1e3, state == GPU_UNTRIED ? " and CUDA's start" : "");
    if (route->wants_gpu)
        start_gpu_in_background(engine);
}

bool engine_check_chain(const struct engine *engine, const struct chain *chain,
                        struct gpufilter_error *error)
{
    const struct variant *variant = engine->options.variant;
    for (int i = 0; variant && i < MAX(chain->size_count, 1) * chain->node_count; i++) {
        const struct node *node = chain_node(chain, i / chain->node_count, i % chain->node_count);
        if (variant_implementation(variant, node->operation) && !variant_takes(variant, node))
            return FAIL(error, GPUFILTER_UNAVAILABLE,
                        "variant %s cannot run step %d on %s pixels: it takes %s", variant->name,
                        node->step + 1, layout_name(node->input.layout), variant->limits);
    }
    return true;
}

bool engine_check_filter(const struct engine *engine, const struct filter *filter,
                         struct gpufilter_error *error)
{
    enum { SIDE = 1 << 14 }; /* so that few regions or crops miss it */
    /* The last one's cause is the one that is told. */
    static const enum gpufilter_layout layouts[] = {GPUFILTER_GRAY, GPUFILTER_GRAY_ALPHA,
                                                    GPUFILTER_CMYK, GPUFILTER_RGBA, GPUFILTER_RGB};
    bool is_refused = false;
    for (int i = 0; engine->options.variant && i < 2 * COUNT_OF(layouts); i++) {
        struct shape shape = {SIDE, SIDE, layouts[i / 2], .orientation.transposed = i % 2 == 0};
        struct chain chain;
        struct gpufilter_error unplanned;
        if (!chain_init(&chain, filter, shape, &(struct format_needs){0}, &unplanned))
            continue;
        is_refused = !engine_check_chain(engine, &chain, error);
        chain_free(&chain);
        if (!is_refused)
            break;
    }
    return !is_refused;
}

bool engine_route(struct engine *engine, const struct chain *chain, struct workload workload,
                  struct route *route, struct gpufilter_error *error)
{
    const struct variant *forced = engine->options.variant;
    if (!engine_check_chain(engine, chain, error))
        return false;

    *route = (struct route){.wants_gpu = engine->options.device == DEVICE_GPU};
    if (engine->options.device == DEVICE_AUTO)
        route_by_forecast(engine, chain, workload, route);
    else if (forced)
        snprintf(route->reason, sizeof route->reason, "as asked");
    else
        snprintf(route->reason, sizeof route->reason, "the quickest on the %s, as asked",
                 route->wants_gpu ? "GPU" : "CPU");
    return true;
}

struct engine_worker *engine_worker_new(struct engine *engine, struct gpufilter_error *error)
{
    struct engine_worker *worker = calloc(1, sizeof *worker);
    if (!worker) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    worker->engine = engine;
    return worker;
}

void engine_worker_free(struct engine_worker *worker)
{
    if (!worker)
        return;
    queue_free(worker->on_cpu);
    queue_free(worker->on_gpu);
    free(worker);
}

/* Returns the worker's queue on the GPU or on the host, entered. `stream` is as for enter(). */
static struct queue *enter(struct engine_worker *worker, bool on_gpu, void *const *stream,
                           struct gpufilter_error *error)
{
    const struct device *device = on_gpu ? &worker->engine->gpu : &host_device;
    struct queue **queue = on_gpu ? &worker->on_gpu : &worker->on_cpu;
    if (!*queue)
        *queue = device->methods->new_queue(device, error);
    return *queue && device->methods->enter(*queue, stream, error) ? *queue : NULL;
}

struct queue *engine_enter_gpu(struct engine_worker *worker, void *const *stream,
                               struct gpufilter_error *error)
{
    return enter(worker, true, stream, error);
}

/* A statistic leaves whole pictures in the host's queue. Large ones take turns within a budget,
 * which would mean nothing if every thread kept its last. */
static void release_pictures(struct queue *queue)
{
    enum { MAX_KEPT_BYTES = 64 << 20 };
    for (int i = 0; i <= QUEUE_SLOTS; i++) {
        struct buffer *memory = i < QUEUE_SLOTS ? &queue->slots[i] : &queue->interim;
        if (memory->capacity > MAX_KEPT_BYTES)
            buffer_free(memory);
    }
}

static bool filter_on(struct engine_worker *worker, bool on_gpu, struct request *band,
                      struct gpufilter_error *error)
{
    struct queue *queue = enter(worker, on_gpu, NULL, error);
    if (!queue)
        return false;
    struct request attempt = *band;
    bool done = run_request(queue, worker->engine->options.variant, &attempt, error);
    /* Even after a failure, nothing may go on using a caller's memory. */
    if (band->source.on_gpu || band->destination.on_gpu)
        done &= queue->device->methods->finish(queue, done ? error : &(struct gpufilter_error){0});
    if (!on_gpu && chain_last_statistic(band->chain) >= 0)
        release_pictures(queue);
    queue_leave(queue);
    if (done)
        band->ran = attempt.ran;
    return done;
}

bool engine_filter_band(struct engine_worker *worker, const struct route *route,
                        struct request *band, struct gpufilter_error *error)
{
    struct engine *engine = worker->engine;
    if (engine->options.device == DEVICE_GPU)
        return filter_on(worker, true, band, error);
    if (route->waits_for_gpu)
        await_start(engine);
    if (route->wants_gpu && engine->gpu_state == GPU_READY) {
        struct gpufilter_error cause;
        if (filter_on(worker, true, band, &cause))
            return true;
        engine_give_up_gpu(engine, &cause);
    }
    return filter_on(worker, false, band, error);
}

/* With room for a stride one byte longer than a row. */
static bool place_stand_in(struct queue *owner, int slot, struct shape shape, struct view *view,
                           struct gpufilter_error *error)
{
    *view = (struct view){.image = shape_rows(shape, shape.height)};
    view->image.width++;
    bool placed = device_place(owner->device, &owner->slots[slot], view, error);
    view->image.width--;
    return placed;
}

/* The pixels are whatever the memory of `owner` holds. */
static bool rehearse_on(struct queue *owner, struct queue *queue, const struct variant *forced,
                        const struct chain *chain, struct gpufilter_error *error)
{
    struct request aligned = {.chain = chain};
    if (!place_stand_in(owner, 0, chain->input, &aligned.source, error) ||
        !place_stand_in(owner, 1, chain->output, &aligned.destination, error))
        return false;
    /* A copy on the way in changes which slot each result takes, so all four ways are tried. */
    for (int way = 0; way < 4; way++) {
        struct request stand_in = aligned;
        if (way & 1)
            stand_in.source.image.stride = image_row_bytes(&stand_in.source.image) | 1;
        if (way & 2)
            stand_in.destination.image.stride = image_row_bytes(&stand_in.destination.image) | 1;
        if (!run_request(queue, forced, &stand_in, error))
            return false;
    }
    return true;
}

bool engine_rehearse(struct engine_worker *worker, const struct chain *chain,
                     struct gpufilter_error *error)
{
    const struct device *gpu = &worker->engine->gpu;
    struct queue *owner = gpu->methods->new_queue(gpu, error);
    struct queue *queue = owner ? enter(worker, true, &(void *){NULL}, error) : NULL;
    bool done = queue;
    if (queue) {
        queue->is_rehearsing = true;
        /* First, because work on any stream may still be using the worker's scratch. */
        done = gpu->methods->wait(error) &&
               rehearse_on(owner, queue, worker->engine->options.variant, chain, error) &&
               gpu->methods->wait(error);
        queue->is_rehearsing = false;
        queue_leave(queue);
    }
    queue_free(owner);
    return done;
}
