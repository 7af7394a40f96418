/* Runs chains on bands of rows, on whichever device and variant is asked for or is quickest. */
#ifndef GRAPH_ENGINE_H
#define GRAPH_ENGINE_H

#include "graph/runner.h"

enum device_kind { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU };

/* Zeroed, everything is chosen automatically. */
struct engine_options {
    enum device_kind device;
    int gpu_index;
    const struct variant *variant; /* if set, it decides `device` */
    bool needs_gpu;                /* even under `auto` */
    bool retries_gpu;              /* see engine_retry_gpu() */
};

/* These take the text of --device and --variant, and fail with GPUFILTER_INVALID. */
bool engine_options_set_device(struct engine_options *options, const char *text,
                               struct gpufilter_error *error);
bool engine_options_set_variant(struct engine_options *options, const char *text,
                                struct gpufilter_error *error);

/* Shared by all threads. */
struct engine;

/* Fails with GPUFILTER_UNAVAILABLE if a device or variant that was asked for cannot run here.
 * `warnings` may be called from any thread, until the engine is freed. */
struct engine *engine_new(struct engine_options options, struct warnings warnings,
                          struct gpufilter_error *error);
void engine_free(struct engine *engine);

/* The variant that was asked for, or NULL. */
const struct variant *engine_variant(const struct engine *engine);

/* As the options decide it. */
enum device_kind engine_device(const struct engine *engine);
bool engine_has_gpu(const struct engine *engine); /* that is open and working, by now */

/* From now on its GPU `is_shared`. No work may be under way. */
void engine_share_gpu(struct engine *engine);

/* For the chains that it will run. */
struct resize_cache *engine_weights(struct engine *engine);

/* Starts the GPU if need be, and waits for that. NULL if it is unusable. */
const struct device *engine_await_gpu(struct engine *engine);

/* Under `auto`: warns, once, and keeps to the CPU from now on. */
void engine_give_up_gpu(struct engine *engine, const struct gpufilter_error *cause);

/* With `retries_gpu`, a shortage of memory gives the GPU up in silence, and only until this is
 * called. No other thread may be using the engine. */
void engine_retry_gpu(struct engine *engine);

/* Fails with GPUFILTER_UNAVAILABLE if a forced variant does not take the chain. */
bool engine_check_chain(const struct engine *engine, const struct chain *chain,
                        struct gpufilter_error *error);

/* Likewise, before any picture is known, if it takes the filter in no layout or orientation. */
bool engine_check_filter(const struct engine *engine, const struct filter *filter,
                         struct gpufilter_error *error);

/* The work around one picture, by which `auto` judges whether a GPU would end the job sooner. */
struct workload {
    int threads;
    double pictures_left;    /* like this one, and counting it; for a stream, those seen so far */
    double codec_seconds;    /* processor time to decode and encode this picture */
    double unshared_seconds; /* the longest part of that which a single thread must do */
};

/* Where a picture's bands go. */
struct route {
    bool wants_gpu; /* under `auto`, bands run on the CPU while CUDA starts or if the GPU fails */
    bool waits_for_gpu; /* they wait for the start instead */
    char reason[160];
};

/* Call once for each picture. Fails as engine_check_chain() does. */
bool engine_route(struct engine *engine, const struct chain *chain, struct workload workload,
                  struct route *route, struct gpufilter_error *error);

/* One thread's scratch memory and GPU stream. Free it before its engine. */
struct engine_worker;

struct engine_worker *engine_worker_new(struct engine *engine, struct gpufilter_error *error);
void engine_worker_free(struct engine_worker *worker);

/* For a band in the host's memory, or on an engine whose device is a GPU, in that one's. Returns
 * when it is done. */
bool engine_filter_band(struct engine_worker *worker, const struct route *route,
                        struct request *band, struct gpufilter_error *error);

/* On an engine whose device is a GPU: gives the worker's queue there, entered as by enter(). */
struct queue *engine_enter_gpu(struct engine_worker *worker, void *const *stream,
                               struct gpufilter_error *error);

/* For the same engines. Filters a whole picture on the device, aligned and not, so that the kernels
 * and tables are loaded and the worker's scratch need not grow for one again. Waits for the device.
 */
bool engine_rehearse(struct engine_worker *worker, const struct chain *chain,
                     struct gpufilter_error *error);

#endif
