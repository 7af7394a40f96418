/* Decides between the CPU and the GPU, starts the GPU, and falls back when it fails. */
#include "engine/engine.h"

#include "engine/cost.h"
#include "engine/runner.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum gpu_state { GPU_UNTRIED, GPU_STARTING, GPU_READY, GPU_UNUSABLE };

struct engine {
    struct engine_options options;
    struct warnings warnings;
    _Atomic enum gpu_state gpu_state;
    struct gpu_device gpu; /* set before the state becomes GPU_READY */
    pthread_t starter;
    bool has_starter;
    sem_t start_ended; /* posted once, and passed on by each who waited for it */
};

struct engine_worker {
    struct engine *engine;
    struct runner on_cpu, on_gpu;
};

static bool open_requested_device(struct engine *engine, struct gpufilter_error *error)
{
    struct engine_options *options = &engine->options;
    if (options->variant)
        options->device = options->variant->gpu ? DEVICE_GPU : DEVICE_CPU;
    if (options->device == DEVICE_GPU) {
        if (!gpu_open(&engine->gpu, options->gpu_index, error))
            return false;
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
    free(engine);
}

static void give_up_gpu(struct engine *engine, const struct gpufilter_error *cause)
{
    if (atomic_exchange(&engine->gpu_state, GPU_UNUSABLE) != GPU_UNUSABLE && engine->gpu.is_present)
        warnings_add(&engine->warnings, "%s; going on with the CPU", cause->message);
}

static void *start_gpu(void *argument)
{
    struct engine *engine = argument;
    struct gpufilter_error error;
    if (gpu_open(&engine->gpu, engine->options.gpu_index, &error))
        engine->gpu_state = GPU_READY;
    else
        give_up_gpu(engine, &error);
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

bool engine_route(struct engine *engine, const struct chain *chain, struct workload workload,
                  struct route *route, struct gpufilter_error *error)
{
    const struct variant *forced = engine->options.variant;
    for (int i = 0; forced && i < chain->plan_count; i++)
        if (!variant_takes(forced, &chain->plans[i]))
            return FAIL(error, GPUFILTER_UNAVAILABLE,
                        "variant %s cannot run step %d on %s pixels: it takes %s", forced->name,
                        i + 1, layout_name(chain->output_layout), forced->limits);

    *route = (struct route){.wants_gpu = engine->options.device == DEVICE_GPU};
    if (engine->options.device == DEVICE_AUTO)
        route_by_forecast(engine, chain, workload, route);
    else if (forced)
        snprintf(route->reason, sizeof route->reason, "as asked");
    else
        snprintf(route->reason, sizeof route->reason, "the quickest on the %s, as asked",
                 route->wants_gpu ? "GPU" : "CPU");
    route->band_rows = band_rows_for(chain, workload, route->wants_gpu);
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
    runner_free(&worker->on_cpu);
    runner_free(&worker->on_gpu);
    free(worker);
}

static bool filter_with(struct runner *runner, const struct engine *engine,
                        const struct chain *chain, const struct band *band, variant_set *ran,
                        struct gpufilter_error *error)
{
    runner->forced = engine->options.variant;
    runner->ran = 0;
    if (!runner_filter_band(runner, chain, band, error))
        return false;
    *ran |= runner->ran;
    return true;
}

static bool enter_gpu(struct engine_worker *worker, void *const *stream,
                      struct gpufilter_error *error)
{
    struct runner *runner = &worker->on_gpu;
    runner->device = &worker->engine->gpu;
    if (!runner->gpu)
        runner->gpu = gpu_context_new(runner->device, error);
    return runner->gpu && gpu_enter(runner->gpu, stream, error);
}

/* `stream` is as for gpu_enter(), and is given exactly when the band is on the device. */
static bool filter_on_gpu(struct engine_worker *worker, const struct chain *chain,
                          const struct band *band, void *const *stream, variant_set *ran,
                          struct gpufilter_error *error)
{
    struct runner *runner = &worker->on_gpu;
    runner->band_is_on_device = stream != NULL;
    if (!enter_gpu(worker, stream, error))
        return false;
    bool done = filter_with(runner, worker->engine, chain, band, ran, error);
    gpu_leave(runner->gpu);
    return done;
}

bool engine_filter_band(struct engine_worker *worker, const struct chain *chain,
                        const struct route *route, const struct band *band, variant_set *ran,
                        struct gpufilter_error *error)
{
    struct engine *engine = worker->engine;
    if (engine->options.device == DEVICE_GPU)
        return filter_on_gpu(worker, chain, band, NULL, ran, error);
    if (route->waits_for_gpu)
        await_start(engine);
    if (route->wants_gpu && engine->gpu_state == GPU_READY) {
        struct gpufilter_error cause;
        if (filter_on_gpu(worker, chain, band, NULL, ran, &cause))
            return true;
        give_up_gpu(engine, &cause);
    }
    return filter_with(&worker->on_cpu, engine, chain, band, ran, error);
}

bool engine_filter_on_device(struct engine_worker *worker, const struct chain *chain,
                             const struct band *band, void *stream, variant_set *ran,
                             struct gpufilter_error *error)
{
    if (worker->engine->options.device != DEVICE_GPU)
        return FAIL(error, GPUFILTER_INVALID, "pixels in device memory need the device 'gpu'");
    return filter_on_gpu(worker, chain, band, &stream, ran, error);
}

bool engine_check_reach(struct engine_worker *worker, const struct band *band, void *stream,
                        struct gpufilter_error *error)
{
    if (!enter_gpu(worker, &stream, error))
        return false;
    struct gpu_context *gpu = worker->on_gpu.gpu;
    const char *stray = !gpu_reaches(gpu, band->source.pixels)        ? "source"
                        : !gpu_reaches(gpu, band->destination.pixels) ? "destination"
                                                                      : NULL;
    gpu_leave(gpu);
    return !stray || FAIL(error, GPUFILTER_INVALID, "the %s is not in the memory of GPU %d", stray,
                          worker->engine->gpu.index);
}

/* With room for a stride one byte longer than a row. */
static bool place_stand_in(struct gpu_context *stage, int slot, struct image *image,
                           struct gpufilter_error *error)
{
    image->width++;
    bool placed = gpu_place(stage, slot, image, error);
    image->width--;
    return placed;
}

/* The pixels are whatever the stage's memory holds. */
static bool rehearse_on(struct gpu_context *stage, struct engine_worker *worker,
                        const struct chain *chain, struct gpufilter_error *error)
{
    struct image picture = {.width = chain->shape.width, .height = chain->shape.height};
    struct band band = {.source = picture, .destination = picture};
    band.source.layout = chain->shape.layout;
    band.destination.layout = chain->output_layout;
    variant_set ran = 0;
    if (!place_stand_in(stage, 0, &band.source, error) ||
        !place_stand_in(stage, 1, &band.destination, error) ||
        !engine_filter_on_device(worker, chain, &band, NULL, &ran, error))
        return false;
    /* Copying both in and out fills each slot at least as far as copying one way does. */
    band.source.stride = image_row_bytes(&band.source) | 1;
    band.destination.stride = image_row_bytes(&band.destination) | 1;
    return engine_filter_on_device(worker, chain, &band, NULL, &ran, error);
}

bool engine_rehearse(struct engine_worker *worker, const struct chain *chain,
                     struct gpufilter_error *error)
{
    struct gpu_context *stage = gpu_context_new(&worker->engine->gpu, error);
    bool done = stage && gpu_enter(stage, NULL, error);
    if (done) {
        /* First, because work on any stream may still be using the worker's scratch. */
        done = gpu_wait(error) && rehearse_on(stage, worker, chain, error) && gpu_wait(error);
        gpu_leave(stage);
    }
    gpu_context_free(stage);
    return done;
}
