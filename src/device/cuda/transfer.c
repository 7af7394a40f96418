/* Moving pixels to and from the device. Pinned memory moves five to eight times as fast as
 * pageable, but costs 0.6 ms per MB to pin, so a little of it is kept and copied through. */
#include "device/cuda/queue.h"

#include <string.h>

enum { LEAST_HALF_SIZE = 1 << 20 };

void staging_free(struct staging *staging)
{
    for (int half = 0; half < 2; half++)
        if (staging->transferred[half])
            cudaEventDestroy(staging->transferred[half]);
    cudaFreeHost(staging->data);
    *staging = (struct staging){0};
}

/* One thread of many that waits for a band had better spin. One that drives a group would keep a
 * core from other work. */
static bool staging_reserve(struct staging *staging, size_t size, bool sleeps,
                            struct gpufilter_error *error)
{
    if (size <= staging->half_size)
        return true;
    staging_free(staging);
    size_t half_size = MAX(size, LEAST_HALF_SIZE);
    cudaError_t status = cudaMallocHost((void **)&staging->data, 2 * half_size);
    for (int half = 0; half < 2 && status == cudaSuccess; half++)
        status =
            cudaEventCreateWithFlags(&staging->transferred[half],
                                     cudaEventDisableTiming | (sleeps ? cudaEventBlockingSync : 0));
    if (!cuda_check(status, "pin memory", error))
        return false;
    staging->half_size = half_size;
    return true;
}

/* An image cut into parts that fit a half, and take turns in the two. */
struct staged_copy {
    struct staging *staging;
    cudaStream_t stream;
    const struct view *host, *device;
    int stride, part_rows, parts;
};

static bool staged_copy_init(struct staged_copy *copy, struct cuda_queue *queue,
                             const struct view *host, const struct view *device,
                             struct gpufilter_error *error)
{
    struct staging *staging = &queue->staging;
    size_t stride = ROUND_UP(image_row_bytes(&host->image), GPU_ROW_ALIGNMENT);
    if (!staging_reserve(staging, stride, false, error))
        return false;
    staging->room = 0;
    int part_rows = (int)(staging->half_size / stride);
    *copy = (struct staged_copy){staging,
                                 queue->launch.stream,
                                 host,
                                 device,
                                 (int)stride,
                                 part_rows,
                                 DIVIDE_UP(host->image.height, part_rows)};
    return true;
}

static struct view part_of(const struct staged_copy *copy, const struct view *view, int part)
{
    int top = part * copy->part_rows, rows = MIN(copy->part_rows, view->image.height - top);
    return view_part(view,
                     (struct rectangle){view->left, view->top + top, view->image.width, rows});
}

static struct view staged_part(const struct staged_copy *copy, int part)
{
    struct view staged = {.image = part_of(copy, copy->host, part).image};
    staged.image.pixels = copy->staging->data + part % 2 * copy->staging->half_size;
    staged.image.stride = copy->stride;
    return staged;
}

/* After a copy to or from that half was queued, or failed to be. */
static cudaError_t mark_half(struct staging *staging, int half, cudaStream_t stream,
                             cudaError_t status)
{
    return status == cudaSuccess ? cudaEventRecord(staging->transferred[half], stream) : status;
}

static cudaError_t queue_part(const struct staged_copy *copy, int part, enum cudaMemcpyKind kind)
{
    struct image staged = staged_part(copy, part).image;
    struct image device = part_of(copy, copy->device, part).image;
    struct image to = kind == cudaMemcpyHostToDevice ? device : staged;
    struct image from = kind == cudaMemcpyHostToDevice ? staged : device;
    return mark_half(copy->staging, part % 2, copy->stream,
                     cudaMemcpy2DAsync(to.pixels, to.stride, from.pixels, from.stride,
                                       image_row_bytes(&from), from.height, kind, copy->stream));
}

static cudaError_t await_half(const struct staged_copy *copy, int part)
{
    return cudaEventSynchronize(copy->staging->transferred[part % 2]);
}

static bool upload(struct cuda_queue *queue, const struct view *device, const struct view *host,
                   struct gpufilter_error *error)
{
    struct staged_copy copy;
    if (!staged_copy_init(&copy, queue, host, device, error))
        return false;
    for (int part = 0; part < copy.parts; part++) {
        struct view staged = staged_part(&copy, part), rows = part_of(&copy, host, part);
        if (!cuda_check(await_half(&copy, part), "take the image", error))
            return false;
        view_copy(&staged, &rows);
        if (!cuda_check(queue_part(&copy, part, cudaMemcpyHostToDevice), "take the image", error))
            return false;
    }
    return true;
}

static bool download(struct cuda_queue *queue, const struct view *host, const struct view *device,
                     struct gpufilter_error *error)
{
    struct staged_copy copy;
    if (!staged_copy_init(&copy, queue, host, device, error))
        return false;
    cudaError_t status = queue_part(&copy, 0, cudaMemcpyDeviceToHost);
    for (int part = 0; part < copy.parts && status == cudaSuccess; part++) {
        struct view staged = staged_part(&copy, part), rows = part_of(&copy, host, part);
        if (part + 1 < copy.parts)
            status = queue_part(&copy, part + 1, cudaMemcpyDeviceToHost);
        if (status == cudaSuccess)
            status = await_half(&copy, part);
        if (status == cudaSuccess)
            view_copy(&rows, &staged);
    }
    /* A kernel's own failure first shows here. */
    return cuda_check(status, "filter the image", error);
}

bool cuda_copy(struct queue *base, const struct view *to, const struct view *from,
               struct gpufilter_error *error)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    return to->on_gpu ? upload(queue, to, from, error) : download(queue, to, from, error);
}

/* Spans as one run of bytes. */
struct span_cursor {
    const struct host_span *span; /* the first that is not all copied */
    size_t copied;                /* of that */
};

static size_t total_size(const struct host_span *spans, int count)
{
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += spans[i].size;
    return size;
}

static void copy_spans(struct span_cursor *cursor, uint8_t *staged, size_t size, bool sends)
{
    for (const uint8_t *end = staged + size; staged < end;) {
        for (; cursor->copied == cursor->span->size; cursor->span++)
            cursor->copied = 0;
        size_t part = MIN((size_t)(end - staged), cursor->span->size - cursor->copied);
        uint8_t *own = (uint8_t *)cursor->span->data + cursor->copied;
        memcpy(sends ? staged : own, sends ? own : staged, part);
        staged += part;
        cursor->copied += part;
    }
}

static cudaError_t queue_bytes(struct cuda_queue *queue, int half, void *to, const void *from,
                               size_t size, enum cudaMemcpyKind kind)
{
    cudaStream_t stream = queue->launch.stream;
    return mark_half(&queue->staging, half, stream, cudaMemcpyAsync(to, from, size, kind, stream));
}

static cudaError_t find_room(struct staging *staging, cudaStream_t stream)
{
    if (staging->room > 0 && staging->stream == stream)
        return cudaSuccess;
    staging->half ^= 1;
    staging->stream = stream;
    cudaError_t status = cudaEventSynchronize(staging->transferred[staging->half]);
    staging->room = status == cudaSuccess ? staging->half_size : 0;
    return status;
}

bool cuda_send(struct queue *base, void *to, const struct host_span *spans, int count,
               struct gpufilter_error *error)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    struct staging *staging = &queue->staging;
    if (!staging_reserve(staging, LEAST_HALF_SIZE, true, error))
        return false;
    struct span_cursor cursor = {spans, 0};
    cudaError_t status = cudaSuccess;
    for (size_t done = 0, size = total_size(spans, count); done < size && status == cudaSuccess;) {
        status = find_room(staging, queue->launch.stream);
        if (status != cudaSuccess)
            break;
        size_t part = MIN(staging->room, size - done);
        uint8_t *staged = staging->data + (staging->half + 1) * staging->half_size - staging->room;
        copy_spans(&cursor, staged, part, true);
        status = queue_bytes(queue, staging->half, (uint8_t *)to + done, staged, part,
                             cudaMemcpyHostToDevice);
        staging->room -= part;
        done += part;
    }
    return cuda_check(status, "take the images", error);
}

/* Each part crosses the bus while the one before is copied out. */
bool cuda_fetch(struct queue *base, const struct host_span *spans, int count, const void *from,
                struct gpufilter_error *error)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    struct staging *staging = &queue->staging;
    if (!staging_reserve(staging, LEAST_HALF_SIZE, true, error))
        return false;
    staging->room = 0;
    struct span_cursor cursor = {spans, 0};
    cudaError_t status = cudaSuccess;
    size_t size = total_size(spans, count), step = staging->half_size;
    for (size_t at = 0; at < size + step && status == cudaSuccess; at += step) {
        int half = (int)(at / step % 2);
        if (at < size)
            status =
                queue_bytes(queue, half, staging->data + half * step, (const uint8_t *)from + at,
                            MIN(step, size - at), cudaMemcpyDeviceToHost);
        if (at > 0 && status == cudaSuccess)
            status = cudaEventSynchronize(staging->transferred[!half]);
        if (at > 0 && status == cudaSuccess)
            copy_spans(&cursor, staging->data + !half * step, MIN(step, size + step - at), false);
    }
    return cuda_check(status, "return the images", error);
}

/* Without events, which would wait behind the kernels of whatever stream shares a hardware queue
 * with this one. The bus takes a tenth of the time of the copy here, so the two need not overlap.
 */
bool cuda_carry(struct queue *base, struct host_span span, void *on_gpu, bool sends,
                struct gpufilter_error *error)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    struct staging *staging = &queue->staging;
    if (!staging_reserve(staging, LEAST_HALF_SIZE, true, error))
        return false;
    cudaError_t status = cudaSuccess;
    for (size_t at = 0, part; at < span.size && status == cudaSuccess; at += part) {
        uint8_t *own = (uint8_t *)span.data + at, *far = (uint8_t *)on_gpu + at;
        part = MIN(2 * staging->half_size, span.size - at);
        if (sends)
            memcpy(staging->data, own, part);
        status = cudaMemcpyAsync(sends ? far : staging->data, sends ? staging->data : far, part,
                                 sends ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                                 queue->launch.stream);
        if (status == cudaSuccess)
            status = cudaStreamSynchronize(queue->launch.stream);
        if (!sends)
            memcpy(own, staging->data, part);
    }
    return cuda_check(status, sends ? "take an image" : "return an image", error);
}
