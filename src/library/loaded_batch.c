#include "library/loaded_batch.h"

#include "library/arguments.h"
#include "library/draws.h"
#include "library/jobs.h"

#include <stdlib.h>

struct item {
    struct batch *batch;
    struct view pixels;
    struct gpufilter_draw draw;
    struct shape shape; /* of its result */
    bool has_failed;
    struct byte_list remarks;
};

static void add_remark(struct item *item, const struct gpufilter_error *error)
{
    struct gpufilter_remark remark = {item->draw.file, *error};
    item->batch->lacks_memory |=
        !byte_list_append(&item->remarks, (struct bytes){(uint8_t *)&remark, sizeof remark},
                          &(struct gpufilter_error){0});
}

void batch_note_warning(void *context, const struct job *job, enum job_side side,
                        const char *message)
{
    (void)context, (void)side;
    struct gpufilter_error warning;
    (void)FAIL(&warning, GPUFILTER_OK, "%s", message);
    add_remark(job->owner, &warning);
}

bool batch_note_result(const struct job *job, const struct job_result *result)
{
    struct item *item = job->owner;
    item->shape = result->output;
    item->has_failed = result->status == JOB_FAILED;
    if (item->has_failed)
        add_remark(item, &result->error);
    return --item->batch->unfinished == 0;
}

static struct rectangle choose_part(const struct job *job, int width, int height)
{
    struct item *item = job->owner;
    const struct batch_plan *plan = item->batch->plan;
    struct gpufilter_draw *draw = &item->draw;
    struct rectangle part = draw_crop(&plan->how, plan->epoch, draw->file, width, height);
    *draw = (struct gpufilter_draw){draw->file, part.x,      part.y,
                                    part.width, part.height, draw->is_flipped};
    return part;
}

static void free_items(struct batch *batch)
{
    for (int i = 0; batch->items && i < batch->count; i++)
        free(batch->items[i].remarks.data);
    free(batch->items);
    free(batch->jobs);
    batch->items = NULL;
    batch->jobs = NULL;
}

void gpufilter_batch_free(struct gpufilter_batch *batch)
{
    struct batch *whole = (struct batch *)batch;
    if (!batch)
        return;
    if (batch->images.pixels)
        whole->pool->give_back(whole->pool, batch->images.pixels);
    free_items(whole);
    free((void *)batch->draws);
    free((void *)batch->remarks);
    free(whole);
}

enum gpufilter_layout batch_layout(const struct gpufilter_filter *filter)
{
    return filter_layout(&filter->definition,
                         filter->options.keeps_alpha ? GPUFILTER_RGBA : GPUFILTER_RGB);
}

struct gpufilter_array batch_lay_out(const struct batch_plan *plan, struct shape shape)
{
    int size = float_options_sample_size(&plan->how.filter->floats);
    struct gpufilter_array array = packed_array(shape, size);
    if (plan->how.is_planar) {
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
static bool place_item(const struct batch_plan *plan, struct item *item, int index,
                       struct gpufilter_error *error)
{
    struct gpufilter_array array = item->batch->given.images;
    array.items = 1;
    array.pixels = (char *)array.pixels + index * array.item_stride;
    if (item->draw.is_flipped) {
        array.pixels = (char *)array.pixels + (array.width - 1) * array.pixel_stride;
        array.pixel_stride = -array.pixel_stride;
    }
    item->pixels = view_of_array(&array, plan->on_gpu);
    item->batch->jobs[index].output = (struct job_output){MEDIUM_ARRAY, .pixels = &item->pixels};
    return float_options_attach(&plan->how.filter->floats, &item->pixels, error);
}

static bool list_item(const struct batch_plan *plan, struct batch *batch, int index, size_t file,
                      struct gpufilter_error *error)
{
    const struct gpufilter_loading *how = &plan->how;
    struct item *item = &batch->items[index];
    struct job *job = &batch->jobs[index];
    *item = (struct item){batch, .draw = {file, .is_flipped = draw_flip(how, plan->epoch, file)}};
    *job = (struct job){.filter = &how->filter->definition,
                        .options = &how->filter->options,
                        .output.medium = MEDIUM_NONE,
                        .choose_part = choose_part,
                        .owner = item};
    if (!input_from_file(&job->input, how->files[file], error))
        return false;
    if (job->input.path)
        job->input.size = plan->usual_size;
    return !batch->given.images.pixels || place_item(plan, item, index, error);
}

struct batch *batch_new(const struct batch_plan *plan, const size_t *files, int count,
                        struct gpufilter_error *error)
{
    struct batch *batch = malloc(sizeof *batch);
    if (batch)
        *batch = (struct batch){.pool = plan->pool,
                                .plan = plan,
                                .jobs = calloc(count, sizeof *batch->jobs),
                                .items = calloc(count, sizeof *batch->items),
                                .count = count,
                                .unfinished = count};
    bool is_listed = (batch && batch->jobs && batch->items) || FAIL_NO_MEMORY(error);
    if (is_listed && plan->shape.width > 0) {
        batch->given.images = batch_lay_out(plan, plan->shape);
        batch->given.images.items = count;
        is_listed = take_pixels(plan->pool, &batch->given.images, error);
    }
    for (int i = 0; is_listed && i < count; i++)
        is_listed = list_item(plan, batch, i, files[i], error);
    if (is_listed)
        return batch;
    gpufilter_batch_free((struct gpufilter_batch *)batch);
    return NULL;
}

struct shape batch_measured_shape(const struct batch *batch)
{
    const struct item *end = batch->items + batch->count;
    struct shape commonest = {0};
    int most = 0;
    for (const struct item *item = batch->items; end - item > most; item++) {
        int count = 0;
        for (const struct item *other = item; !item->has_failed && other < end; other++)
            count += !other->has_failed && other->shape.width == item->shape.width &&
                     other->shape.height == item->shape.height;
        if (count > most) {
            most = count;
            commonest = item->shape;
        }
    }
    return commonest;
}

/* For an empty batch before any good file: right if the steps give every picture one size. */
static struct shape guess_shape(const struct gpufilter_filter *filter)
{
    struct gpufilter_image result = {.width = 1, .height = 1};
    gpufilter_filter_result(filter, &(struct gpufilter_image){.width = 1, .height = 1}, &result,
                            NULL);
    return (struct shape){result.width, result.height, .layout = batch_layout(filter)};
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

bool batch_finish(struct batch *batch, struct gpufilter_error *error)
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
        given->images = batch_lay_out(batch->plan, guess_shape(batch->plan->how.filter));
    bool is_whole = is_listed && (good == batch->count || close_gaps(batch, good, error));
    free_items(batch);
    return is_whole;
}
