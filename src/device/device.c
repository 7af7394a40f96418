/* What all devices share, and the host as one of them. */
#include "device/device.h"

#include <stdlib.h>
#include <string.h>

ptrdiff_t device_stride(const struct device *device, const struct image *image)
{
    enum { CACHE_LINE = 128 };
    int row_bytes = image_row_bytes(image);
    if (!device->is_gpu)
        return row_bytes;
    return ROUND_UP(row_bytes, row_bytes > CACHE_LINE ? CACHE_LINE : GPU_ROW_ALIGNMENT);
}

bool device_place(const struct device *device, struct buffer *buffer, struct view *view,
                  struct gpufilter_error *error)
{
    struct image *image = &view->image;
    image->stride = device_stride(device, image);
    size_t item_bytes = (size_t)image->stride * image->height;
    view->arrangement.item_stride = (ptrdiff_t)item_bytes;
    if (!device->methods->reserve(buffer, item_bytes * view_item_count(view), error))
        return false;
    image->pixels = buffer->data;
    view->on_gpu = device->is_gpu;
    return true;
}

bool view_is_aligned(const struct view *view)
{
    uintptr_t address_bits = (uintptr_t)view->image.pixels | (uintptr_t)view->image.stride;
    if (view_item_count(view) > 1)
        address_bits |= (uintptr_t)view->arrangement.item_stride;
    return address_bits % GPU_ROW_ALIGNMENT == 0;
}

void queue_free(struct queue *queue)
{
    if (queue)
        queue->device->methods->free_queue(queue);
}

static struct queue *new_host_queue(const struct device *device, struct gpufilter_error *error)
{
    struct queue *queue = calloc(1, sizeof *queue);
    if (queue)
        queue->device = device;
    else
        (void)FAIL_NO_MEMORY(error);
    return queue;
}

static void free_host_queue(struct queue *queue)
{
    for (int i = 0; i < QUEUE_SLOTS; i++)
        buffer_free(&queue->slots[i]);
    buffer_free(&queue->scratch);
    buffer_free(&queue->interim);
    free(queue);
}

static bool enter_host(struct queue *queue, void *const *stream, struct gpufilter_error *error)
{
    (void)queue, (void)stream, (void)error;
    return true;
}

static void leave_host(struct queue *queue)
{
    (void)queue;
}

static void *take_host_memory(struct pool *pool, size_t size, struct gpufilter_error *error)
{
    (void)pool;
    struct buffer memory = {0};
    return buffer_reserve_amply(&memory, size, error) ? memory.data : NULL;
}

static bool copy_host_memory(struct pool *pool, void *to, const void *from, size_t size,
                             struct gpufilter_error *error)
{
    (void)pool, (void)error;
    memcpy(to, from, size);
    return true;
}

static void give_back_host_memory(struct pool *pool, void *memory)
{
    (void)pool;
    buffer_free(&(struct buffer){.data = memory});
}

static void close_host_pool(struct pool *pool)
{
    (void)pool;
}

static struct pool *new_host_pool(const struct device *device, struct gpufilter_error *error)
{
    (void)device, (void)error;
    static struct pool heap = {take_host_memory, copy_host_memory, give_back_host_memory,
                               close_host_pool};
    return &heap;
}

static const struct device_methods host_methods = {
    .new_queue = new_host_queue,
    .free_queue = free_host_queue,
    .enter = enter_host,
    .leave = leave_host,
    .reserve = buffer_reserve,
    .new_pool = new_host_pool,
};

const struct device host_device = {.methods = &host_methods};

void gpu_explain_compiling(const struct device *device, struct gpufilter_error *error)
{
    (void)FAIL(error, GPUFILTER_UNAVAILABLE,
               "this build has no machine code for the %s, and compiling it takes seconds, which "
               "is only done for a GPU that is asked for; " ADVICE_TO_BUILD,
               device->name, device->missing_architecture);
}
