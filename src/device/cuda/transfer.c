/* Moving pixels to, from and within the device. Pinned memory moves five to eight times as fast as
 * pageable, but costs 0.6 ms per MB to pin, so a little of it is kept and copied through. */
#include "device/cuda/queue.h"

enum { LEAST_HALF_SIZE = 1 << 20 };

void staging_free(struct staging *staging)
{
    for (int half = 0; half < 2; half++)
        if (staging->transferred[half])
            cudaEventDestroy(staging->transferred[half]);
    cudaFreeHost(staging->data);
    *staging = (struct staging){0};
}

/* An image cut into parts that fit a half, and take turns in the two. */
struct staged_copy {
    struct staging *staging;
    cudaStream_t stream;
    const struct image *host, *device;
    int stride, part_rows, parts;
};

static bool staged_copy_init(struct staged_copy *copy, struct cuda_queue *queue,
                             const struct image *host, const struct image *device,
                             struct gpufilter_error *error)
{
    struct staging *staging = &queue->staging;
    size_t stride = ROUND_UP(image_row_bytes(host), GPU_ROW_ALIGNMENT);
    if (stride > staging->half_size) {
        staging_free(staging);
        size_t half_size = MAX(stride, LEAST_HALF_SIZE);
        cudaError_t status = cudaMallocHost((void **)&staging->data, 2 * half_size);
        for (int half = 0; half < 2 && status == cudaSuccess; half++)
            status = cudaEventCreateWithFlags(&staging->transferred[half], cudaEventDisableTiming);
        if (!cuda_check(status, "pin memory", error))
            return false;
        staging->half_size = half_size;
    }
    int part_rows = (int)(staging->half_size / stride);
    *copy = (struct staged_copy){staging,
                                 queue->launch.stream,
                                 host,
                                 device,
                                 (int)stride,
                                 part_rows,
                                 DIVIDE_UP(host->height, part_rows)};
    return true;
}

static struct image part_of(const struct staged_copy *copy, const struct image *image, int part)
{
    int top = part * copy->part_rows;
    return image_rows(image, top, MIN(copy->part_rows, image->height - top));
}

static struct image staged_part(const struct staged_copy *copy, int part)
{
    struct image staged = part_of(copy, copy->host, part);
    staged.pixels = copy->staging->data + part % 2 * copy->staging->half_size;
    staged.stride = copy->stride;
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
    struct image staged = staged_part(copy, part), device = part_of(copy, copy->device, part);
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

static bool upload(struct cuda_queue *queue, const struct image *device, const struct image *host,
                   struct gpufilter_error *error)
{
    struct staged_copy copy;
    if (!staged_copy_init(&copy, queue, host, device, error))
        return false;
    for (int part = 0; part < copy.parts; part++) {
        struct image staged = staged_part(&copy, part), rows = part_of(&copy, host, part);
        if (!cuda_check(await_half(&copy, part), "take the image", error))
            return false;
        image_copy(&staged, &rows);
        if (!cuda_check(queue_part(&copy, part, cudaMemcpyHostToDevice), "take the image", error))
            return false;
    }
    return true;
}

static bool download(struct cuda_queue *queue, const struct image *host, const struct image *device,
                     struct gpufilter_error *error)
{
    struct staged_copy copy;
    if (!staged_copy_init(&copy, queue, host, device, error))
        return false;
    cudaError_t status = queue_part(&copy, 0, cudaMemcpyDeviceToHost);
    for (int part = 0; part < copy.parts && status == cudaSuccess; part++) {
        struct image staged = staged_part(&copy, part), rows = part_of(&copy, host, part);
        if (part + 1 < copy.parts)
            status = queue_part(&copy, part + 1, cudaMemcpyDeviceToHost);
        if (status == cudaSuccess)
            status = await_half(&copy, part);
        if (status == cudaSuccess)
            image_copy(&rows, &staged);
    }
    /* A kernel's own failure first shows here. */
    return cuda_check(status, "filter the image", error);
}

bool cuda_copy(struct queue *base, const struct view *to, const struct view *from,
               struct gpufilter_error *error)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    if (to->on_gpu && from->on_gpu)
        return cuda_check(
            queue_copy(to->image, from->image, cudaMemcpyDeviceToDevice, queue->launch.stream),
            "copy the image", error);
    if (to->on_gpu)
        return upload(queue, &to->image, &from->image, error);
    if (from->on_gpu)
        return download(queue, &to->image, &from->image, error);
    image_copy(&to->image, &from->image);
    return true;
}
