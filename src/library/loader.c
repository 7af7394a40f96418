/* Loaders. The caller's thread lays batches out and adds their jobs to a run of the loader's own
 * scheduler, which another thread keeps open for the length of the epoch. */
#include "io/path.h"
#include "library/arguments.h"
#include "library/draws.h"
#include "library/jobs.h"
#include "library/loaded_batch.h"

#include <errno.h>
#include <stdlib.h>

struct gpufilter_loader {
    struct batch_plan plan;
    struct observer observer;
    struct scheduler *scheduler;
    bool may_use_gpu;

    size_t *order;
    size_t batches_begun, batches_taken;
    struct batch *first, **end; /* those between */
    bool is_running;
    pthread_mutex_t lock;
    pthread_cond_t has_batch;
};

static void note_result(void *context, const struct job *job, const struct job_result *result)
{
    struct gpufilter_loader *loader = context;
    if (!batch_note_result(job, result))
        return;
    pthread_mutex_lock(&loader->lock);
    pthread_cond_signal(&loader->has_batch);
    pthread_mutex_unlock(&loader->lock);
}

static size_t batches_ahead(const struct gpufilter_loader *loader)
{
    /* A GPU needs a group on each stream, and more being prepared. */
    enum { GPU_ITEMS = 2048, CPU_ITEMS = 256, MOST_BYTES = 1 << 30 };
    if (loader->plan.shape.width == 0)
        return 1;
    if (loader->plan.how.batches_ahead > 0)
        return loader->plan.how.batches_ahead;
    ptrdiff_t items =
        MIN(loader->may_use_gpu ? GPU_ITEMS : CPU_ITEMS,
            MOST_BYTES / batch_lay_out(&loader->plan, loader->plan.shape).item_stride);
    return MAX(items / loader->plan.how.batch_size, 2);
}

static bool work_ahead(struct gpufilter_loader *loader, struct gpufilter_error *error)
{
    size_t length = gpufilter_loader_length(loader);
    while (loader->batches_begun < MIN(loader->batches_taken + batches_ahead(loader), length)) {
        size_t size = loader->plan.how.batch_size, first = loader->batches_begun * size;
        int count = (int)MIN(size, draws_per_rank(&loader->plan.how) - first);
        struct batch *batch = batch_new(&loader->plan, loader->order + first, count, error);
        if (!batch) /* memory may be free again by the time that those ahead have been taken */
            return loader->first && gpufilter_error_cause(error) == GPUFILTER_CAUSE_NO_MEMORY;
        *loader->end = batch;
        loader->end = &batch->next;
        scheduler_add(loader->scheduler, batch->jobs, batch->count);
        double to_come = (double)(length - ++loader->batches_begun) * loader->plan.how.batch_size;
        scheduler_expect(loader->scheduler, to_come * (double)loader->plan.usual_size);
    }
    return true;
}

static bool await_first(struct gpufilter_loader *loader, int milliseconds)
{
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    int64_t nanoseconds = end.tv_nsec + (int64_t)MAX(milliseconds, 0) * 1000000;
    end = (struct timespec){end.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_mutex_lock(&loader->lock);
    for (int status = 0; loader->first->unfinished > 0 && status != ETIMEDOUT;)
        status = milliseconds < 0 ? pthread_cond_wait(&loader->has_batch, &loader->lock)
                                  : pthread_cond_timedwait(&loader->has_batch, &loader->lock, &end);
    pthread_mutex_unlock(&loader->lock);
    return loader->first->unfinished == 0;
}

static struct batch *take_first(struct gpufilter_loader *loader)
{
    struct batch *batch = loader->first;
    loader->first = batch->next;
    if (!loader->first)
        loader->end = &loader->first;
    return batch;
}

static bool next_batch(struct gpufilter_loader *loader, int milliseconds,
                       struct gpufilter_batch **given, struct gpufilter_error *error)
{
    if (!loader->is_running)
        return FAIL(error, GPUFILTER_INVALID, "no epoch is under way");
    while (work_ahead(loader, error)) {
        if (!await_first(loader, milliseconds))
            return true;
        struct batch *batch = take_first(loader);
        bool has_measured = !batch->given.images.pixels;
        if (has_measured)
            loader->plan.shape = batch_measured_shape(batch);
        if (has_measured && loader->plan.shape.width > 0) {
            loader->batches_begun--;
            gpufilter_batch_free(&batch->given);
            continue;
        }
        loader->batches_taken++;
        if (!batch_finish(batch, error)) {
            gpufilter_batch_free(&batch->given);
            return false;
        }
        *given = &batch->given;
        work_ahead(loader, error); /* if that fails, so does the next call */
        return true;
    }
    return false;
}

enum gpufilter_status gpufilter_loader_next(struct gpufilter_loader *loader, int milliseconds,
                                            struct gpufilter_batch **batch,
                                            struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    if (!IS_GIVEN(loader, &cause) || !IS_GIVEN(batch, &cause))
        return conclude(false, &cause, error);
    *batch = NULL;
    bool succeeded = next_batch(loader, milliseconds, batch, &cause);
    if (!succeeded || loader->batches_taken == gpufilter_loader_length(loader))
        gpufilter_loader_stop(loader);
    return conclude(succeeded, &cause, error);
}

size_t gpufilter_loader_length(const struct gpufilter_loader *loader)
{
    if (!loader)
        return 0;
    size_t files = draws_per_rank(&loader->plan.how), size = loader->plan.how.batch_size;
    return loader->plan.how.drops_last ? files / size : DIVIDE_UP(files, size);
}

void gpufilter_loader_stop(struct gpufilter_loader *loader)
{
    if (!loader || !loader->is_running)
        return;
    scheduler_drop_waiting(loader->scheduler);
    scheduler_finish(loader->scheduler);
    loader->is_running = false;
    while (loader->first)
        gpufilter_batch_free(&take_first(loader)->given);
}

static bool start_epoch(struct gpufilter_loader *loader, uint64_t epoch,
                        struct gpufilter_error *error)
{
    loader->plan.epoch = epoch;
    loader->batches_begun = loader->batches_taken = 0;
    draw_order(&loader->plan.how, epoch, loader->order);
    loader->is_running = scheduler_start(loader->scheduler, error);
    if (loader->is_running && work_ahead(loader, error))
        return true;
    gpufilter_loader_stop(loader);
    return false;
}

enum gpufilter_status gpufilter_loader_start(struct gpufilter_loader *loader, uint64_t epoch,
                                             struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    gpufilter_loader_stop(loader);
    bool started = IS_GIVEN(loader, &cause) &&
                   (gpufilter_loader_length(loader) == 0 || start_epoch(loader, epoch, &cause));
    return conclude(started, &cause, error);
}

static bool check_loading(const struct gpufilter_context *context,
                          const struct gpufilter_loading *how, struct gpufilter_error *error)
{
    if (how->size != sizeof *how)
        return FAIL(error, GPUFILTER_INVALID, "the loading's size is %zu, not this release's %zu",
                    how->size, sizeof *how);
    if (how->batch_size < 1 || how->batches_ahead < 0)
        return FAIL(error, GPUFILTER_INVALID,
                    "a batch needs at least one item, and those ahead cannot be fewer than none");
    const struct gpufilter_file *files = how->files;
    return check_job_filter(context, how->filter, error) &&
           float_options_check(&how->filter->floats, batch_layout(how->filter), error) &&
           (how->count == 0 || IS_GIVEN(files, error)) && draws_check(how, error);
}

/* Only the shares of the devices depend on it, so one file stands for all. */
static int64_t guess_usual_size(const struct gpufilter_loading *how)
{
    enum { IF_UNKNOWN = 100000 };
    const struct gpufilter_file *file = how->count > 0 ? &how->files[how->count / 2] : NULL;
    int64_t size = !file ? 0 : file->path ? path_file_size(file->path) : (int64_t)file->size;
    return size > 0 ? size : IF_UNKNOWN;
}

static bool open_loader(struct gpufilter_loader *loader, const struct gpufilter_context *context,
                        struct gpufilter_error *error)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&loader->has_batch, &monotonic);
    pthread_condattr_destroy(&monotonic);
    loader->plan.on_gpu = context->for_device;
    const struct device *device =
        context->for_device ? engine_await_gpu(context->engine) : &host_device;
    loader->may_use_gpu = engine_device(context->engine) != DEVICE_CPU;
    loader->plan.usual_size = guess_usual_size(&loader->plan.how);
    loader->order = calloc(MAX(loader->plan.how.count, 1), sizeof *loader->order);
    if (!loader->order)
        return FAIL_NO_MEMORY(error);
    loader->scheduler = scheduler_new(context->engine, context->threads, &loader->observer, error);
    if (!loader->scheduler)
        return false;
    engine_share_gpu(context->engine);
    loader->plan.pool = device->methods->new_pool(device, error);
    return loader->plan.pool;
}

struct gpufilter_loader *gpufilter_loader_new(struct gpufilter_context *context,
                                              const struct gpufilter_loading *loading,
                                              struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct gpufilter_loader *loader = NULL;
    bool opened = IS_GIVEN(context, &cause) && IS_GIVEN(loading, &cause) &&
                  check_loading(context, loading, &cause);
    if (opened) {
        loader = malloc(sizeof *loader);
        if (loader)
            *loader =
                (struct gpufilter_loader){{.how = *loading},
                                          {batch_note_warning, NULL, note_result, NULL, loader},
                                          .end = &loader->first,
                                          .lock = PTHREAD_MUTEX_INITIALIZER};
        opened = loader ? open_loader(loader, context, &cause) : FAIL_NO_MEMORY(&cause);
    }
    if (conclude(opened, &cause, error) == GPUFILTER_OK)
        return loader;
    gpufilter_loader_free(loader);
    return NULL;
}

void gpufilter_loader_free(struct gpufilter_loader *loader)
{
    if (!loader)
        return;
    gpufilter_loader_stop(loader);
    scheduler_free(loader->scheduler);
    if (loader->plan.pool)
        loader->plan.pool->close(loader->plan.pool);
    pthread_cond_destroy(&loader->has_batch);
    free(loader->order);
    free(loader);
}
