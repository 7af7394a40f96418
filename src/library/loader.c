/* Loaders. The caller's thread lays batches out and adds their jobs to a run of the loader's own
 * scheduler, which another thread keeps open for the length of the epoch. */
#include "io/path.h"
#include "library/arguments.h"
#include "library/draws.h"
#include "library/jobs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct item {
    struct batch *batch;
    struct view pixels;
    struct gpufilter_draw draw;
    struct shape shape; /* of its result */
    bool has_failed;
    struct byte_list remarks;
};

struct batch {
    struct gpufilter_batch given; /* first, so that this is found from it; its pixels are NULL while
                                     it only measures */
    struct pool *pool;
    /* Until it is handed over. */
    struct gpufilter_loader *loader;
    struct job *jobs;
    struct item *items; /* which own those */
    int count;
    _Atomic int unfinished;
    bool lacks_memory; /* for a remark */
    struct batch *next;
};

struct gpufilter_loader {
    struct gpufilter_loading how;
    struct observer observer;
    struct scheduler *scheduler;
    const struct device *device; /* of the batches */
    struct pool *pool;
    bool may_use_gpu;
    int64_t usual_size; /* of a file */
    struct shape shape; /* of the items; 0 wide until a first batch has been measured */

    uint64_t epoch;
    size_t *order;
    size_t batches_begun, batches_taken;
    struct batch *first, **end; /* those between */
    bool is_running;
    pthread_mutex_t lock;
    pthread_cond_t has_batch;
};

/* The observer, which the scheduler's threads call one at a time */

static void add_remark(struct item *item, const struct gpufilter_error *error)
{
    struct gpufilter_remark remark = {item->draw.file, *error};
    item->batch->lacks_memory |=
        !byte_list_append(&item->remarks, (struct bytes){(uint8_t *)&remark, sizeof remark},
                          &(struct gpufilter_error){0});
}

static void keep_warning(void *context, const struct job *job, enum job_side side,
                         const char *message)
{
    (void)context, (void)side;
    struct gpufilter_error warning;
    (void)FAIL(&warning, GPUFILTER_OK, "%s", message);
    add_remark(job->owner, &warning);
}

static void keep_result(void *context, const struct job *job, const struct job_result *result)
{
    struct gpufilter_loader *loader = context;
    struct item *item = job->owner;
    item->shape = result->output;
    item->has_failed = result->status == JOB_FAILED;
    if (item->has_failed)
        add_remark(item, &result->error);
    if (--item->batch->unfinished > 0)
        return;
    pthread_mutex_lock(&loader->lock);
    pthread_cond_signal(&loader->has_batch);
    pthread_mutex_unlock(&loader->lock);
}

static struct rectangle choose_part(const struct job *job, int width, int height)
{
    struct item *item = job->owner;
    const struct gpufilter_loader *loader = item->batch->loader;
    struct gpufilter_draw *draw = &item->draw;
    struct rectangle part = draw_crop(&loader->how, loader->epoch, draw->file, width, height);
    *draw = (struct gpufilter_draw){draw->file, part.x,      part.y,
                                    part.width, part.height, draw->is_flipped};
    return part;
}

/* Laying batches out */

static void free_items(struct batch *batch)
{
    for (int i = 0; batch->items && i < batch->count; i++)
        free(batch->items[i].remarks.data);
    free(batch->items);
    free(batch->jobs);
    batch->items = NULL;
    batch->jobs = NULL;
}

void gpufilter_batch_free(struct gpufilter_batch *given)
{
    struct batch *batch = (struct batch *)given;
    if (!batch)
        return;
    if (given->images.pixels)
        batch->pool->give_back(batch->pool, given->images.pixels);
    free_items(batch);
    free((void *)given->draws);
    free((void *)given->remarks);
    free(batch);
}

static enum gpufilter_layout array_layout(const struct gpufilter_filter *filter)
{
    return filter_layout(&filter->definition,
                         filter->options.keeps_alpha ? GPUFILTER_RGBA : GPUFILTER_RGB);
}

static struct gpufilter_array lay_out(const struct gpufilter_loader *loader, struct shape shape)
{
    int size = float_options_sample_size(&loader->how.filter->floats);
    struct gpufilter_array array = packed_array(shape, size);
    if (loader->how.is_planar) {
        array.pixel_stride = size;
        array.row_stride = array.pixel_stride * shape.width;
        array.channel_stride = array.row_stride * shape.height;
    }
    return array;
}

static bool take_pixels(struct pool *pool, struct gpufilter_array *images,
                        struct gpufilter_error *error)
{
    size_t size;
    if (__builtin_mul_overflow(images->item_stride, images->items, &size))
        return FAIL_NO_MEMORY(error);
    images->pixels = pool->take(pool, MAX(size, 1), error);
    return images->pixels;
}

/* A flip costs nothing: the item's rows are written from their ends. */
static bool place_item(const struct gpufilter_loader *loader, struct item *item, int index,
                       struct gpufilter_error *error)
{
    struct gpufilter_array array = item->batch->given.images;
    array.items = 1;
    array.pixels = (char *)array.pixels + index * array.item_stride;
    if (item->draw.is_flipped) {
        array.pixels = (char *)array.pixels + (array.width - 1) * array.pixel_stride;
        array.pixel_stride = -array.pixel_stride;
    }
    item->pixels = view_of_array(&array, loader->device->is_gpu);
    item->batch->jobs[index].output = (struct job_output){MEDIUM_ARRAY, .pixels = &item->pixels};
    return float_options_attach(&loader->how.filter->floats, &item->pixels, error);
}

static bool list_item(const struct gpufilter_loader *loader, struct batch *batch, int index,
                      struct gpufilter_error *error)
{
    const struct gpufilter_loading *how = &loader->how;
    size_t file = loader->order[loader->batches_begun * how->batch_size + index];
    struct item *item = &batch->items[index];
    struct job *job = &batch->jobs[index];
    *item = (struct item){batch, .draw = {file, .is_flipped = draw_flip(how, loader->epoch, file)}};
    *job = (struct job){.filter = &how->filter->definition,
                        .options = &how->filter->options,
                        .output.medium = MEDIUM_NONE,
                        .choose_part = choose_part,
                        .owner = item};
    if (!input_from_file(&job->input, how->files[file], error))
        return false;
    if (job->input.path)
        job->input.size = loader->usual_size;
    return !batch->given.images.pixels || place_item(loader, item, index, error);
}

/* Until the items' shape is known, its jobs only read headers. */
static struct batch *new_batch(struct gpufilter_loader *loader, struct gpufilter_error *error)
{
    size_t left = draws_per_rank(&loader->how) - loader->batches_begun * loader->how.batch_size;
    int count = (int)MIN(left, (size_t)loader->how.batch_size);
    struct batch *batch = malloc(sizeof *batch);
    if (batch)
        *batch = (struct batch){.pool = loader->pool,
                                .loader = loader,
                                .jobs = calloc(count, sizeof *batch->jobs),
                                .items = calloc(count, sizeof *batch->items),
                                .count = count,
                                .unfinished = count};
    bool is_listed = (batch && batch->jobs && batch->items) || FAIL_NO_MEMORY(error);
    if (is_listed && loader->shape.width > 0) {
        batch->given.images = lay_out(loader, loader->shape);
        batch->given.images.items = count;
        is_listed = take_pixels(loader->pool, &batch->given.images, error);
    }
    for (int i = 0; is_listed && i < count; i++)
        is_listed = list_item(loader, batch, i, error);
    if (is_listed)
        return batch;
    gpufilter_batch_free((struct gpufilter_batch *)batch);
    return NULL;
}

static size_t batches_ahead(const struct gpufilter_loader *loader)
{
    /* A GPU needs a group on each stream, and more being prepared. */
    enum { GPU_ITEMS = 2048, CPU_ITEMS = 256, MOST_BYTES = 1 << 30 };
    if (loader->shape.width == 0)
        return 1;
    if (loader->how.batches_ahead > 0)
        return loader->how.batches_ahead;
    ptrdiff_t items = MIN(loader->may_use_gpu ? GPU_ITEMS : CPU_ITEMS,
                          MOST_BYTES / lay_out(loader, loader->shape).item_stride);
    return MAX(items / loader->how.batch_size, 2);
}

static bool work_ahead(struct gpufilter_loader *loader, struct gpufilter_error *error)
{
    size_t length = gpufilter_loader_length(loader);
    while (loader->batches_begun < MIN(loader->batches_taken + batches_ahead(loader), length)) {
        struct batch *batch = new_batch(loader, error);
        if (!batch) /* memory may be free again by the time that those ahead have been taken */
            return loader->first && gpufilter_error_cause(error) == GPUFILTER_CAUSE_NO_MEMORY;
        *loader->end = batch;
        loader->end = &batch->next;
        scheduler_add(loader->scheduler, batch->jobs, batch->count);
        double to_come = (double)(length - ++loader->batches_begun) * loader->how.batch_size;
        scheduler_expect(loader->scheduler, to_come * (double)loader->usual_size);
    }
    return true;
}

/* Handing batches over */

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

/* From the first good file of a batch that was only measured. */
static bool learn_shape(struct gpufilter_loader *loader, const struct batch *batch)
{
    for (int i = 0; loader->shape.width == 0 && i < batch->count; i++)
        if (!batch->items[i].has_failed)
            loader->shape = batch->items[i].shape;
    return loader->shape.width > 0;
}

/* For an empty batch before any good file: right if the steps give every picture one size. */
static struct shape guess_shape(const struct gpufilter_filter *filter)
{
    struct gpufilter_image result = {.width = 1, .height = 1};
    gpufilter_filter_result(filter, &(struct gpufilter_image){.width = 1, .height = 1}, &result,
                            NULL);
    return (struct shape){result.width, result.height, .layout = array_layout(filter)};
}

/* Moves the good items into memory of their own, a run at a time. */
static bool close_gaps(struct batch *batch, int good, struct gpufilter_error *error)
{
    struct gpufilter_array *images = &batch->given.images;
    char *from = images->pixels;
    images->items = good;
    bool is_moved = take_pixels(batch->pool, images, error);
    char *to = images->pixels;
    for (int first = 0, end = 0; is_moved && first < batch->count; first = ++end) {
        while (end < batch->count && !batch->items[end].has_failed)
            end++;
        if (end == first)
            continue;
        size_t size = (size_t)(end - first) * images->item_stride;
        is_moved =
            batch->pool->copy(batch->pool, to, from + first * images->item_stride, size, error);
        to += size;
    }
    if (from)
        batch->pool->give_back(batch->pool, from);
    return is_moved;
}

static bool finish_batch(struct batch *batch, struct gpufilter_error *error)
{
    struct gpufilter_batch *given = &batch->given;
    struct gpufilter_draw *draws = calloc(batch->count, sizeof *draws);
    struct byte_list remarks = {0};
    int good = 0;
    bool is_listed = (draws && !batch->lacks_memory) || FAIL_NO_MEMORY(error);
    for (const struct item *item = batch->items; is_listed && item < batch->items + batch->count;
         item++) {
        if (!item->has_failed)
            draws[good++] = item->draw;
        is_listed = item->remarks.size == 0 ||
                    byte_list_append(&remarks,
                                     (struct bytes){item->remarks.data, item->remarks.size}, error);
    }
    given->draws = draws;
    given->remarks = (struct gpufilter_remark *)remarks.data;
    given->remark_count = remarks.size / sizeof *given->remarks;
    if (!given->images.pixels)
        given->images = lay_out(batch->loader, guess_shape(batch->loader->how.filter));
    bool is_whole = is_listed && (good == batch->count || close_gaps(batch, good, error));
    free_items(batch);
    return is_whole;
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
        if (!batch->given.images.pixels && learn_shape(loader, batch)) {
            loader->batches_begun--;
            gpufilter_batch_free(&batch->given);
            continue;
        }
        loader->batches_taken++;
        if (!finish_batch(batch, error)) {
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

/* Epochs, and the loader's life */

size_t gpufilter_loader_length(const struct gpufilter_loader *loader)
{
    if (!loader)
        return 0;
    size_t files = draws_per_rank(&loader->how), size = loader->how.batch_size;
    return loader->how.drops_last ? files / size : DIVIDE_UP(files, size);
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
    loader->epoch = epoch;
    loader->batches_begun = loader->batches_taken = 0;
    draw_order(&loader->how, epoch, loader->order);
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
           float_options_check(&how->filter->floats, array_layout(how->filter), error) &&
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
    loader->device = context->for_device ? engine_await_gpu(context->engine) : &host_device;
    loader->may_use_gpu = engine_device(context->engine) != DEVICE_CPU;
    loader->usual_size = guess_usual_size(&loader->how);
    loader->order = calloc(MAX(loader->how.count, 1), sizeof *loader->order);
    if (!loader->order)
        return FAIL_NO_MEMORY(error);
    loader->scheduler = scheduler_new(context->engine, context->threads, &loader->observer, error);
    if (!loader->scheduler)
        return false;
    scheduler_spare_gpu_memory(loader->scheduler);
    loader->pool = loader->device->methods->new_pool(loader->device, error);
    return loader->pool;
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
            *loader = (struct gpufilter_loader){*loading,
                                                {keep_warning, NULL, keep_result, NULL, loader},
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
    if (loader->pool)
        loader->pool->close(loader->pool);
    pthread_cond_destroy(&loader->has_batch);
    free(loader->order);
    free(loader);
}
