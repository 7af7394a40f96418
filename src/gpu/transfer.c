/* Moving pixels to, from and within the device. Pinned memory moves five to eight times as fast as
 * pageable, but costs 0.6 ms per MB to pin, so a little of it is kept and copied through. */
#include "gpu/context.h"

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
struct relay {
    struct staging *staging;
    cudaStream_t stream;
    const struct image *host, *device;
    int stride, part_rows, parts;
};

static bool relay_init(struct relay *relay, struct gpu_context *context, const struct image *host,
                       const struct image *device, struct gpufilter_error *error)
{
    struct staging *staging = &context->staging;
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
    *relay = (struct relay){staging,
                            context->queue.stream,
                            host,
                            device,
                            (int)stride,
                            part_rows,
                            DIVIDE_UP(host->height, part_rows)};
    return true;
}

static struct image part_of(const struct relay *relay, const struct image *image, int part)
{
    int top = part * relay->part_rows;
    return image_rows(image, top, MIN(relay->part_rows, image->height - top));
}

static struct image staged_part(const struct relay *relay, int part)
{
    struct image staged = part_of(relay, relay->host, part);
    staged.pixels = relay->staging->data + part % 2 * relay->staging->half_size;
    staged.stride = relay->stride;
    return staged;
}

static cudaError_t queue_copy(struct image to, struct image from, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    return cudaMemcpy2DAsync(to.pixels, to.stride, from.pixels, from.stride, image_row_bytes(&from),
                             from.height, kind, stream);
}

static cudaError_t queue_part(const struct relay *relay, int part, enum cudaMemcpyKind kind)
{
    struct image staged = staged_part(relay, part), device = part_of(relay, relay->device, part);
    cudaError_t status = kind == cudaMemcpyHostToDevice
                             ? queue_copy(device, staged, kind, relay->stream)
                             : queue_copy(staged, device, kind, relay->stream);
    if (status != cudaSuccess)
        return status;
    return cudaEventRecord(relay->staging->transferred[part % 2], relay->stream);
}

static cudaError_t await_half(const struct relay *relay, int part)
{
    return cudaEventSynchronize(relay->staging->transferred[part % 2]);
}

bool gpu_upload(struct gpu_context *context, const struct image *device, const struct image *host,
                struct gpufilter_error *error)
{
    struct relay relay;
    if (!relay_init(&relay, context, host, device, error))
        return false;
    for (int part = 0; part < relay.parts; part++) {
        struct image staged = staged_part(&relay, part), rows = part_of(&relay, host, part);
        if (!cuda_check(await_half(&relay, part), "take the image", error))
            return false;
        image_copy(&staged, &rows);
        if (!cuda_check(queue_part(&relay, part, cudaMemcpyHostToDevice), "take the image", error))
            return false;
    }
    return true;
}

bool gpu_download(struct gpu_context *context, const struct image *host, const struct image *device,
                  struct gpufilter_error *error)
{
    struct relay relay;
    if (!relay_init(&relay, context, host, device, error))
        return false;
    cudaError_t status = queue_part(&relay, 0, cudaMemcpyDeviceToHost);
    for (int part = 0; part < relay.parts && status == cudaSuccess; part++) {
        struct image staged = staged_part(&relay, part), rows = part_of(&relay, host, part);
        if (part + 1 < relay.parts)
            status = queue_part(&relay, part + 1, cudaMemcpyDeviceToHost);
        if (status == cudaSuccess)
            status = await_half(&relay, part);
        if (status == cudaSuccess)
            image_copy(&rows, &staged);
    }
    /* A kernel's own failure first shows here. */
    return cuda_check(status, "filter the image", error);
}

bool gpu_copy(struct gpu_context *context, const struct image *destination,
              const struct image *source, struct gpufilter_error *error)
{
    return cuda_check(
        queue_copy(*destination, *source, cudaMemcpyDeviceToDevice, context->queue.stream),
        "copy the image", error);
}

bool gpu_reduce_to_gray(struct gpu_context *context, const struct image *destination,
                        const struct image *source, struct gpufilter_error *error)
{
    return cuda_check(launch_reduce_to_gray(context->queue, destination, source), "start a kernel",
                      error);
}
