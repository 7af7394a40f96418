/* A queue's life, and the device memory that it owns. */
#include "device/cuda/queue.h"

#include <stdlib.h>

/* Memory or a texture that earlier launches may use. */
struct outgrown {
    void *memory;
    struct texture texture;
    struct outgrown *next;
};

static _Thread_local struct cuda_queue *entered;

static bool keeps_outgrown(void)
{
    return entered && (entered->capture || entered->base.device->is_shared);
}

/* Without memory for the note it is leaked, since a graph may need it. */
static void keep(struct outgrown given)
{
    struct outgrown *outgrown =
        given.memory || given.texture.array ? malloc(sizeof *outgrown) : NULL;
    if (!outgrown)
        return;
    *outgrown = given;
    outgrown->next = entered->outgrown;
    entered->outgrown = outgrown;
}

void cuda_free_outgrown(void *memory)
{
    if (keeps_outgrown())
        keep((struct outgrown){.memory = memory});
    else
        cudaFree(memory);
}

cudaError_t find_in_driver(const char *name, void *function_pointer)
{
#if CUDART_VERSION >= 12050
    return cudaGetDriverEntryPointByVersion(name, function_pointer, 12000, cudaEnableDefault, NULL);
#else
    return cudaGetDriverEntryPoint(name, function_pointer, cudaEnableDefault, NULL);
#endif
}

static bool find_driver(struct driver *driver, struct gpufilter_error *error)
{
    return cuda_check(find_in_driver("cuCtxSetCurrent", &driver->set_current), "start", error) &&
           cuda_check(find_in_driver("cuCtxGetCurrent", &driver->get_current), "start", error);
}

bool cuda_enter(struct queue *base, void *const *stream, struct gpufilter_error *error)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    queue->launch.stream = stream ? *stream : queue->own_stream;
    struct driver *driver = &queue->driver;
    if (!driver->get_current && !find_driver(driver, error))
        return false;
    driver->get_current(&queue->former);
    if (!cuda_check(cudaSetDevice(base->device->index), "start", error))
        return false;
    /* Work on our own streams is no danger to a graph that another thread is capturing, but in any
     * other mode CUDA would refuse to wait or allocate, and spoil that graph. */
    queue->is_relaxed = !stream;
    queue->former_mode = cudaStreamCaptureModeRelaxed;
    if (queue->is_relaxed)
        cudaThreadExchangeStreamCaptureMode(&queue->former_mode);
    queue->outer = entered;
    entered = queue;
    return true;
}

void cuda_leave(struct queue *base)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    if (queue->is_relaxed)
        cudaThreadExchangeStreamCaptureMode(&queue->former_mode);
    entered = queue->outer;
    queue->driver.set_current(queue->former);
    capture_leave(queue);
}

bool cuda_wait(struct gpufilter_error *error)
{
    return cuda_check(cudaDeviceSynchronize(), "finish its work", error);
}

bool cuda_finish(struct queue *base, struct gpufilter_error *error)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    cudaError_t status =
        queue->finished ? cudaSuccess
                        : cudaEventCreateWithFlags(&queue->finished,
                                                   cudaEventBlockingSync | cudaEventDisableTiming);
    if (status == cudaSuccess)
        status = cudaEventRecord(queue->finished, queue->launch.stream);
    if (status == cudaSuccess)
        status = cudaEventSynchronize(queue->finished);
    return cuda_check(status, "finish its work", error);
}

bool cuda_reaches(struct queue *queue, const void *address)
{
    struct cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
        attributes.devicePointer == address)
        return true;
    /* What a graph allocates is not mapped until it runs. */
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaStreamIsCapturing(cuda_queue_of(queue)->launch.stream, &capture);
    cudaGetLastError();
    return capture == cudaStreamCaptureStatusActive;
}

struct queue *cuda_new_queue(const struct device *device, struct gpufilter_error *error)
{
    struct cuda_queue *queue = calloc(1, sizeof *queue);
    if (!queue) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    queue->base.device = device;
    queue->launch.multiprocessors = device->multiprocessors;
    if (cuda_enter(&queue->base, NULL, error)) {
        cudaError_t status = cudaStreamCreateWithFlags(&queue->own_stream, cudaStreamNonBlocking);
        cuda_leave(&queue->base);
        if (cuda_check(status, "create a stream", error))
            return &queue->base;
    }
    free(queue);
    return NULL;
}

/* cudaFreeArray() waits for queued kernels, but destroying the objects that they use does not. */
void texture_free(struct texture *texture)
{
    if (!texture->array)
        return;
    cudaDeviceSynchronize();
    if (texture->reader)
        cudaDestroyTextureObject(texture->reader);
    if (texture->writer)
        cudaDestroySurfaceObject(texture->writer);
    cudaFreeArray(texture->array);
    *texture = (struct texture){0};
}

void cuda_free_queue(struct queue *base)
{
    struct cuda_queue *queue = cuda_queue_of(base);
    struct gpufilter_error ignored;
    if (cuda_enter(base, NULL, &ignored)) {
        for (int i = 0; i < QUEUE_SLOTS; i++)
            cudaFree(base->slots[i].data);
        cudaFree(base->scratch.data);
        cudaFree(base->interim.data);
        cudaFree(queue->cache.memory.data);
        for (int i = 0; i < TEXEL_FORMATS; i++)
            texture_free(&queue->textures[i]);
        for (struct outgrown *outgrown = queue->outgrown; outgrown; outgrown = outgrown->next) {
            cudaFree(outgrown->memory);
            texture_free(&outgrown->texture);
        }
        staging_free(&queue->staging);
        if (queue->finished)
            cudaEventDestroy(queue->finished);
        cudaStreamDestroy(queue->own_stream);
        cudaGetLastError();
        cuda_leave(base);
    }
    for (struct outgrown *outgrown; (outgrown = queue->outgrown); free(outgrown))
        queue->outgrown = outgrown->next;
    free(queue->cache.tables);
    free(queue);
}

bool cuda_reserve(struct buffer *buffer, size_t size, struct gpufilter_error *error)
{
    /* The driver's own granularity; rounding to it spares most regrowing. */
    enum { PAGE = 2 << 20 };
    if (size <= buffer->capacity)
        return true;
    if (keeps_outgrown()) /* so that all it has kept stays less than twice this */
        size = MAX(size, buffer->capacity + buffer->capacity / 2);
    cuda_free_outgrown(buffer->data);
    *buffer = (struct buffer){0};
    void *data;
    if (!cuda_check(cudaMalloc(&data, ROUND_UP(size, PAGE)), "allocate memory", error))
        return false;
    *buffer = (struct buffer){data, ROUND_UP(size, PAGE)};
    return true;
}

void *gpu_allocate(const struct device *device, size_t size, struct gpufilter_error *error)
{
    struct cuda_queue visit = {.base.device = device};
    if (!cuda_enter(&visit.base, NULL, error))
        return NULL;
    void *memory;
    bool is_allocated = cuda_check(cudaMalloc(&memory, size), "allocate memory", error);
    cuda_leave(&visit.base);
    return is_allocated ? memory : NULL;
}

/* The runtime would answer in the thread's current device, and so might start device 0. */
static bool find_owner(const void *memory, int *index)
{
    CUresult (*get_attribute)(void *value, CUpointer_attribute attribute, CUdeviceptr pointer);
    return find_in_driver("cuPointerGetAttribute", &get_attribute) == cudaSuccess &&
           get_attribute(index, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (uintptr_t)memory) ==
               CUDA_SUCCESS;
}

void gpu_free(void *memory)
{
    struct device owner = {0};
    struct cuda_queue visit = {.base.device = &owner};
    struct gpufilter_error ignored;
    if (find_owner(memory, &owner.index) && cuda_enter(&visit.base, NULL, &ignored)) {
        cudaDeviceSynchronize();
        cudaFree(memory);
        cudaGetLastError();
        cuda_leave(&visit.base);
    }
}

static cudaError_t texture_create(struct texture *texture, enum texel_format format, int width,
                                  int height)
{
    int bits = format == TEXELS_UCHAR4 ? 8 : 16;
    struct cudaChannelFormatDesc channels = {
        bits, bits, bits, bits,
        format == TEXELS_SHORT4 ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned};
    cudaArray_t array;
    cudaError_t status =
        cudaMallocArray(&array, &channels, width, height, cudaArraySurfaceLoadStore);
    if (status != cudaSuccess)
        return status;
    *texture = (struct texture){.array = array, .width = width, .height = height};

    /* The border is in the array already: the address modes cannot mirror packed pixels. Clamping
     * only keeps fetches under zero taps in bounds. */
    struct cudaResourceDesc resource = {cudaResourceTypeArray, .res.array.array = array};
    struct cudaTextureDesc sampling = {.addressMode = {cudaAddressModeClamp, cudaAddressModeClamp},
                                       .filterMode = cudaFilterModePoint,
                                       .readMode = cudaReadModeElementType};
    status = cudaCreateTextureObject(&texture->reader, &resource, &sampling, NULL);
    return status == cudaSuccess ? cudaCreateSurfaceObject(&texture->writer, &resource) : status;
}

bool texture_reserve(struct cuda_queue *queue, enum texel_format format, int width, int height,
                     struct gpufilter_error *error)
{
    struct texture *texture = &queue->textures[format];
    if (width <= texture->width && height <= texture->height)
        return true;
    /* A wide picture and a tall one would make a huge array between them. Only work on a caller's
     * stream is promised that what fitted once fits for good. */
    enum { MOST_WASTE = 4 };
    int wider = MAX(width, texture->width), taller = MAX(height, texture->height);
    if (queue->launch.stream != queue->own_stream ||
        (int64_t)wider * taller <= (int64_t)MOST_WASTE * width * height) {
        width = wider;
        height = taller;
    }
    if (keeps_outgrown())
        keep((struct outgrown){.texture = *texture});
    else
        texture_free(texture);
    *texture = (struct texture){0};
    if (cuda_check(texture_create(texture, format, width, height), "allocate a texture", error))
        return true;
    texture_free(texture);
    return false;
}
