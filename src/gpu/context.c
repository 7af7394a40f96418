/* A context's life, and the device memory that it owns. */
#include "gpu/context.h"

#include <stdlib.h>

static cudaError_t find_in_driver(const char *name, void *function_pointer)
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

bool gpu_enter(struct gpu_context *context, void *const *stream, struct gpufilter_error *error)
{
    context->queue.stream = stream ? *stream : context->own_stream;
    struct driver *driver = &context->driver;
    if (!driver->get_current && !find_driver(driver, error))
        return false;
    driver->get_current(&context->former);
    return cuda_check(cudaSetDevice(context->device), "start", error);
}

void gpu_leave(struct gpu_context *context)
{
    context->driver.set_current(context->former);
}

bool gpu_wait(struct gpufilter_error *error)
{
    return cuda_check(cudaDeviceSynchronize(), "finish its work", error);
}

bool gpu_reaches(const struct gpu_context *context, const void *address)
{
    struct cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
        attributes.devicePointer == address)
        return true;
    /* What a graph allocates is not mapped until it runs. */
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaStreamIsCapturing(context->queue.stream, &capture);
    cudaGetLastError();
    return capture == cudaStreamCaptureStatusActive;
}

struct gpu_context *gpu_context_new(const struct gpu_device *device, struct gpufilter_error *error)
{
    struct gpu_context *context = calloc(1, sizeof *context);
    if (!context) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    context->device = device->index;
    context->queue.multiprocessors = device->multiprocessors;
    if (gpu_enter(context, NULL, error)) {
        cudaError_t status = cudaStreamCreateWithFlags(&context->own_stream, cudaStreamNonBlocking);
        gpu_leave(context);
        if (cuda_check(status, "create a stream", error))
            return context;
    }
    free(context);
    return NULL;
}

/* cudaFreeArray() waits for queued kernels, but destroying the objects that they use does not. */
static void texture_free(struct texture *texture)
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

void gpu_context_free(struct gpu_context *context)
{
    struct gpufilter_error ignored;
    if (context && gpu_enter(context, NULL, &ignored)) {
        for (int i = 0; i < GPU_IMAGE_SLOTS; i++)
            cudaFree(context->slots[i].data);
        cudaFree(context->scratch.data);
        cudaFree(context->tables);
        for (int i = 0; i < TEXEL_FORMATS; i++)
            texture_free(&context->textures[i]);
        staging_free(&context->staging);
        cudaStreamDestroy(context->own_stream);
        cudaGetLastError();
        gpu_leave(context);
    }
    free(context);
}

bool device_reserve(struct device_buffer *buffer, size_t size, struct gpufilter_error *error)
{
    /* The driver's own granularity; rounding to it spares most regrowing. */
    enum { PAGE = 2 << 20 };
    if (size <= buffer->capacity)
        return true;
    cudaFree(buffer->data);
    *buffer = (struct device_buffer){0};
    void *data;
    if (!cuda_check(cudaMalloc(&data, ROUND_UP(size, PAGE)), "allocate memory", error))
        return false;
    *buffer = (struct device_buffer){data, ROUND_UP(size, PAGE)};
    return true;
}

bool gpu_place(struct gpu_context *context, int slot, struct image *image,
               struct gpufilter_error *error)
{
    enum { CACHE_LINE = 128 };
    int row_bytes = image_row_bytes(image);
    image->stride = ROUND_UP(row_bytes, row_bytes > CACHE_LINE ? CACHE_LINE : GPU_ROW_ALIGNMENT);
    if (!device_reserve(&context->slots[slot], (size_t)image->stride * image->height, error))
        return false;
    image->pixels = context->slots[slot].data;
    return true;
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

bool texture_reserve(struct gpu_context *context, enum texel_format format, int width, int height,
                     struct gpufilter_error *error)
{
    struct texture *texture = &context->textures[format];
    if (width <= texture->width && height <= texture->height)
        return true;
    /* A wide picture and a tall one would make a huge array between them. Only work on a caller's
     * stream is promised that what fitted once fits for good. */
    enum { MOST_WASTE = 4 };
    int wider = MAX(width, texture->width), taller = MAX(height, texture->height);
    if (context->queue.stream != context->own_stream ||
        (int64_t)wider * taller <= (int64_t)MOST_WASTE * width * height) {
        width = wider;
        height = taller;
    }
    texture_free(texture);
    if (cuda_check(texture_create(texture, format, width, height), "allocate a texture", error))
        return true;
    texture_free(texture);
    return false;
}

bool load_tables(struct gpu_context *context, const struct plan *plan,
                 struct gpufilter_error *error)
{
    if (!plan->rule.linear || context->tables)
        return true;
    void *tables;
    if (!cuda_check(cudaMalloc(&tables, sizeof *plan->tables), "allocate memory", error))
        return false;
    /* Waited for, since the next task may come on another stream. */
    cudaError_t status = cudaMemcpyAsync(tables, plan->tables, sizeof *plan->tables,
                                         cudaMemcpyHostToDevice, context->own_stream);
    if (status == cudaSuccess)
        status = cudaStreamSynchronize(context->own_stream);
    if (status == cudaSuccess)
        context->tables = tables;
    else
        cudaFree(tables);
    return cuda_check(status, "copy a table", error);
}
