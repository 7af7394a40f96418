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

static cudaError_t queue_copy(struct image to, struct image from, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    return cudaMemcpy2DAsync(to.pixels, to.stride, from.pixels, from.stride, image_row_bytes(&from),
                             from.height, kind, stream);
}

static cudaError_t queue_part(const struct staged_copy *copy, int part, enum cudaMemcpyKind kind)
{
    struct image staged = staged_part(copy, part).image;
    struct image device = part_of(copy, copy->device, part).image;
    cudaError_t status = kind == cudaMemcpyHostToDevice
                             ? queue_copy(device, staged, kind, copy->stream)
                             : queue_copy(staged, device, kind, copy->stream);
    if (status != cudaSuccess)
        return status;
    return cudaEventRecord(copy->staging->transferred[part % 2], copy->stream);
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

/* Spans as one run of bytes, cut into parts that take turns in the two halves. */
struct staged_spans {
    struct staging *staging;
    cudaStream_t stream;
    uint8_t *device;
    size_t size;
    int parts;
    const struct host_span *span; /* the first that is not all copied */
    size_t copied;                /* of that */
};

static bool staged_spans_init(struct staged_spans *copy, struct queue *base, const void *device,
                              const struct host_span *spans, int count,
                              struct gpufilter_error *error)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    if (!staging_reserve(&queue->staging, LEAST_HALF_SIZE, true, error))
        return false;
    *copy = (struct staged_spans){&queue->staging, queue->launch.stream, (uint8_t *)device,
                                  .span = spans};
    for (int i = 0; i < count; i++)
        copy->size += spans[i].size;
    copy->parts = (int)DIVIDE_UP(copy->size, queue->staging.half_size);
    return true;
}

static struct host_span half_for(const struct staged_spans *copy, int part)
{
    size_t half_size = copy->staging->half_size;
    return (struct host_span){copy->staging->data + part % 2 * half_size,
                              MIN(half_size, copy->size - part * half_size)};
}

static cudaError_t queue_half(const struct staged_spans *copy, int part, bool sends)
{
    struct host_span half = half_for(copy, part);
    uint8_t *device = copy->device + part * copy->staging->half_size;
    cudaError_t status =
        cudaMemcpyAsync(sends ? device : half.data, sends ? half.data : device, half.size,
                        sends ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, copy->stream);
    if (status != cudaSuccess)
        return status;
    return cudaEventRecord(copy->staging->transferred[part % 2], copy->stream);
}

/* Waits for the half's last transfer, and copies between it and the spans. */
static cudaError_t stage_half(struct staged_spans *copy, int part, bool sends)
{
    cudaError_t status = cudaEventSynchronize(copy->staging->transferred[part % 2]);
    struct host_span half = half_for(copy, part);
    for (size_t done = 0; status == cudaSuccess && done < half.size;) {
        for (; copy->copied == copy->span->size; copy->span++)
            copy->copied = 0;
        size_t size = MIN(half.size - done, copy->span->size - copy->copied);
        char *staged = (char *)half.data + done, *own = (char *)copy->span->data + copy->copied;
        memcpy(sends ? staged : own, sends ? own : staged, size);
        done += size;
        copy->copied += size;
    }
    return status;
}

bool cuda_send(struct queue *queue, void *to, const struct host_span *spans, int count,
               struct gpufilter_error *error)
{
    struct staged_spans copy;
    if (!staged_spans_init(&copy, queue, to, spans, count, error))
        return false;
    cudaError_t status = cudaSuccess;
    for (int part = 0; part < copy.parts && status == cudaSuccess; part++) {
        status = stage_half(&copy, part, true);
        if (status == cudaSuccess)
            status = queue_half(&copy, part, true);
    }
    return cuda_check(status, "take the images", error);
}

bool cuda_fetch(struct queue *queue, const struct host_span *spans, int count, const void *from,
                struct gpufilter_error *error)
{
    struct staged_spans copy;
    if (!staged_spans_init(&copy, queue, from, spans, count, error))
        return false;
    cudaError_t status = cudaSuccess;
    for (int part = 0; part <= copy.parts && status == cudaSuccess; part++) {
        if (part < copy.parts)
            status = queue_half(&copy, part, false);
        if (part > 0 && status == cudaSuccess)
            status = stage_half(&copy, part - 1, false);
    }
    return cuda_check(status, "return the images", error);
}
