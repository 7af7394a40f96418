/* The inside of a GPU's queue, for this folder and for the host code of kernels/. */
#ifndef DEVICE_CUDA_QUEUE_H
#define DEVICE_CUDA_QUEUE_H

#include "device/device.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

/* Every kernel takes one parameter, a struct. */
struct kernel_entry {
    const void *function;
    int threads;
    int dynamic_shared_bytes;
};

/* Must come before a launch, or a question about occupancy, of a kernel with more than 48 KB. */
static inline cudaError_t allow_shared_memory(const struct kernel_entry *kernel)
{
    if (!kernel->dynamic_shared_bytes)
        return cudaSuccess;
    return cudaFuncSetAttribute(kernel->function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                kernel->dynamic_shared_bytes);
}

/* Any of our kernels, to ask the driver which build of them the device runs. */
const void *probe_kernel(void);

/* One that has machine code alone, and no PTX. */
const void *native_probe_kernel(void);

/* What a launch needs to know. */
struct launch_queue {
    cudaStream_t stream;
    int multiprocessors;
};

/* A CUDA array, bound as a texture for reading and as a surface for writing. */
struct texture {
    cudaArray_t array;
    cudaTextureObject_t reader;
    cudaSurfaceObject_t writer;
    int width, height;
};

enum texel_format { TEXELS_UCHAR4, TEXELS_USHORT4, TEXELS_SHORT4, TEXEL_FORMATS };

/* Pinned memory that transfers pass through, in two halves so that copying overlaps them. */
struct staging {
    uint8_t *data;
    size_t half_size;
    cudaEvent_t transferred[2];
    /* Small sends on one stream share a half, so as not to wait for the kernels between them. */
    int half;
    size_t room; /* at its end */
    cudaStream_t stream;
};

/* Constant data that kernels read. Two with one key have the same bytes. */
struct host_table {
    uint64_t key;
    const void *data;
    size_t size;
};

/* The tables that are on the device, one after another in `memory`. */
struct table_cache {
    struct buffer memory;
    struct cached_table {
        uint64_t key;
        size_t end;
    } * tables;
    int count, capacity;
    int kept; /* the first so many are never dropped */
};

/* The runtime cannot put a thread back as it was: one that chose no device reads as being on
 * device 0, and choosing that would start it. */
struct driver {
    CUresult (*get_current)(CUcontext *context);
    CUresult (*set_current)(CUcontext context);
};

struct cuda_queue {
    struct queue base;
    struct driver driver;
    CUcontext former;
    bool is_relaxed;
    enum cudaStreamCaptureMode former_mode; /* if so */
    cudaStream_t own_stream;
    cudaEvent_t finished; /* NULL until it is needed */
    struct launch_queue launch;
    struct texture textures[TEXEL_FORMATS];
    struct staging staging;
    struct table_cache cache;
    struct capture *capture;   /* if it belongs to a graph */
    struct outgrown *outgrown; /* kept until it is freed, by such a queue or a shared device's */
    struct cuda_queue *outer;  /* that the thread had entered before this */
};

static inline struct cuda_queue *cuda_queue_of(struct queue *queue)
{
    return (struct cuda_queue *)queue;
}

/* False, with an error that says what the GPU failed `to_do`, unless `status` is success. */
bool cuda_check(cudaError_t status, const char *to_do, struct gpufilter_error *error);

static inline bool launch_check(cudaError_t status, struct gpufilter_error *error)
{
    return cuda_check(status, "start a kernel", error);
}

/* The methods of struct device_methods. */
struct queue *cuda_new_queue(const struct device *device, struct gpufilter_error *error);
void cuda_free_queue(struct queue *base);
bool cuda_enter(struct queue *base, void *const *stream, struct gpufilter_error *error);
void cuda_leave(struct queue *base);
bool cuda_reserve(struct buffer *buffer, size_t size, struct gpufilter_error *error);
bool cuda_copy(struct queue *base, const struct view *to, const struct view *from,
               struct gpufilter_error *error);
struct queue *cuda_enter_capture(struct queue *base, struct gpufilter_error *error);
bool cuda_wait(struct gpufilter_error *error);
bool cuda_finish(struct queue *base, struct gpufilter_error *error);
bool cuda_send(struct queue *queue, void *to, const struct host_span *spans, int count,
               struct gpufilter_error *error);
bool cuda_fetch(struct queue *queue, const struct host_span *spans, int count, const void *from,
                struct gpufilter_error *error);
bool cuda_carry(struct queue *queue, struct host_span span, void *on_gpu, bool sends,
                struct gpufilter_error *error);
bool cuda_reaches(struct queue *queue, const void *address);
struct pool *cuda_new_pool(const struct device *device, struct gpufilter_error *error);

/* A function of the driver's, as CUDA 12.0 declares it. */
cudaError_t find_in_driver(const char *name, void *function_pointer);

/* Frees a buffer's former memory, which waits for the device, unless the entered queue keeps it. */
void cuda_free_outgrown(void *memory);

/* For cuda_leave(). */
void capture_leave(struct cuda_queue *queue);

void texture_free(struct texture *texture);

/* Growing discards the contents, and waits for the device. */
bool texture_reserve(struct cuda_queue *queue, enum texel_format format, int width, int height,
                     struct gpufilter_error *error);

/* Gives the addresses of the tables on the device, which hold for work that is queued before the
 * next call. Those that are not there yet go in one copy, which may wait for the stream. */
bool cuda_load_tables(struct cuda_queue *queue, const struct host_table *tables, int count,
                      const void **addresses, struct gpufilter_error *error);

void staging_free(struct staging *staging);

#endif
