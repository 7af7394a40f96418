/* Takes files through a filter into a caller's arrays. */
#include "base/team.h"
#include "library/arguments.h"
#include "library/gpu_reader.h"
#include "library/host.h"
#include "library/overlap.h"

#include <stdlib.h>

static bool check_list(const struct file_list *list, struct gpufilter_error *error)
{
    const struct gpufilter_context *context = list->context;
    const struct gpufilter_filter *filter = list->filter;
    const struct gpufilter_file *files = list->files;
    return IS_GIVEN(context, error) && IS_GIVEN(filter, error) &&
           (list->count == 0 || IS_GIVEN(files, error)) && filter_check(&filter->definition, error);
}

struct measuring {
    struct file_list list;
    struct gpufilter_array *results;
};

static bool measure_file(void *argument, size_t index, int thread, struct gpufilter_error *error)
{
    (void)thread;
    const struct measuring *measuring = argument;
    struct open_file file;
    struct chain chain;
    bool is_open = file_open(&file, &measuring->list, index, NULL, &chain, error);
    if (is_open) {
        struct image rows = shape_rows(chain.output, chain.output.height);
        ptrdiff_t row_bytes = image_row_bytes(&rows);
        measuring->results[index] = (struct gpufilter_array){NULL,
                                                             1,
                                                             rows.width,
                                                             rows.height,
                                                             rows.layout,
                                                             row_bytes * rows.height,
                                                             row_bytes,
                                                             image_pixel_bytes(&rows),
                                                             1};
    }
    chain_free(&chain);
    file_close(&file);
    return is_open;
}

enum gpufilter_status gpufilter_measure(struct gpufilter_context *context,
                                        const struct gpufilter_filter *filter,
                                        const struct gpufilter_file *files, size_t count,
                                        struct gpufilter_array *results,
                                        struct gpufilter_error *error)
{
    enum { HEADERS_FOR_A_THREAD = 8 };
    struct gpufilter_error cause;
    struct measuring measuring = {{context, filter, files, count, NULL}, results};
    call_begin(context);
    bool done = check_list(&measuring.list, &cause) && (count == 0 || IS_GIVEN(results, &cause)) &&
                team_loop((int)MIN((size_t)context->threads, 1 + count / HEADERS_FOR_A_THREAD),
                          count, measure_file, &measuring, &context->culprit, &cause);
    return call_end(context, done, &cause, error);
}

/* With fewer files than threads, each file's bands get several. */
static bool read_on_host(void *argument, size_t index, int thread, struct gpufilter_error *error)
{
    enum { MOST_KEPT_BYTES = 64 << 20 };
    const struct file_list *list = argument;
    int threads_each = (int)MAX(list->context->threads / list->count, 1);
    struct crew crew = {thread * threads_each, threads_each};
    struct buffer *memory = &list->context->of_thread[crew.first].pixels;
    struct open_file file;
    struct chain chain;
    bool done = file_open(&file, list, index, NULL, &chain, error);
    if (done) {
        struct band whole = {&chain,
                             {.image = shape_rows(chain.input, chain.input.height)},
                             list->destinations[index],
                             0};
        whole.source.image.stride = image_row_bytes(&whole.source.image);
        done = file_decode(&file, &whole.source.image, memory, error) &&
               filter_picture(list->context, crew, &whole, error);
    }
    if (memory->capacity > MOST_KEPT_BYTES)
        buffer_free(memory);
    chain_free(&chain);
    file_close(&file);
    return done;
}

/* `gpu` is entered if they are in its memory. */
static bool take_destinations(struct file_list *list, const struct gpufilter_array *destinations,
                              size_t count, struct queue *gpu, struct gpufilter_error *error)
{
    size_t items = 0, unused;
    if (count > 0 && !IS_GIVEN(destinations, error))
        return false;
    for (size_t i = 0; i < count; items += destinations[i++].items)
        if (!check_array(&destinations[i], "destination", error) ||
            (gpu && !check_reach(gpu, &destinations[i], "destination", error)))
            return false;
    if (items != list->count)
        return FAIL(error, GPUFILTER_INVALID, "there are %zu files, but room for %zu images",
                    list->count, items);
    struct view *next = list->destinations = calloc(MAX(items, 1), sizeof *next);
    if (!next)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        struct view batch = view_of_array(&destinations[i], gpu);
        for (int item = 0; item < destinations[i].items; item++)
            *next++ = view_items(&batch, item, 1);
    }
    return check_apart(NULL, destinations, count, &unused, error);
}

static bool read_list(struct file_list *list, struct gpufilter_error *error)
{
    struct gpufilter_context *context = list->context;
    if (context->for_device)
        return gpu_read(list, error);
    for (size_t i = 0; i < list->count; i++)
        context->pixels_seen +=
            (double)list->destinations[i].image.width * list->destinations[i].image.height;
    return team_loop(context->threads, list->count, read_on_host, list, &context->culprit, error);
}

static enum gpufilter_status read_files(struct file_list list,
                                        const struct gpufilter_array *destinations, size_t count,
                                        bool on_device, struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    call_begin(list.context);
    struct queue *gpu = on_device ? context_enter_gpu(list.context, NULL, &cause) : NULL;
    bool is_sound = (gpu || !on_device) && check_list(&list, &cause) &&
                    take_destinations(&list, destinations, count, gpu, &cause);
    if (gpu)
        queue_leave(gpu);
    bool done = is_sound && read_list(&list, &cause);
    free(list.destinations);
    return call_end(list.context, done, &cause, error);
}

enum gpufilter_status gpufilter_read(struct gpufilter_context *context,
                                     const struct gpufilter_filter *filter,
                                     const struct gpufilter_file *files, size_t count,
                                     const struct gpufilter_array *destinations,
                                     size_t destination_count, struct gpufilter_error *error)
{
    return read_files((struct file_list){context, filter, files, count, NULL}, destinations,
                      destination_count, false, error);
}

enum gpufilter_status gpufilter_read_on_device(struct gpufilter_context *context,
                                               const struct gpufilter_filter *filter,
                                               const struct gpufilter_file *files, size_t count,
                                               const struct gpufilter_array *destinations,
                                               size_t destination_count,
                                               struct gpufilter_error *error)
{
    return read_files((struct file_list){context, filter, files, count, NULL}, destinations,
                      destination_count, true, error);
}
