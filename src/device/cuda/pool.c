/* A pool on CUDA's stream-ordered allocator. Memory that is given back is freed on a stream that
 * first waits for all that the process has queued by then, since no one knows on which of its
 * streams the caller uses it. Until then the allocator takes other memory. */
#include "device/cuda/queue.h"

#include <pthread.h>
#include <stdlib.h>

struct cuda_pool {
    struct pool base;
    struct device device;
    _Atomic int users; /* its owner, and each piece of memory that is out */
    cudaMemPool_t allocator;
    cudaStream_t taking, freeing;
    pthread_mutex_t lock; /* of the event */
    cudaEvent_t all_queued;
    CUresult (*record_all)(CUcontext context, CUevent event); /* NULL before CUDA 12.5's driver */
};

static void *take(struct pool *base, size_t size, struct gpufilter_error *error)
{
    struct cuda_pool *pool = (struct cuda_pool *)base;
    struct cuda_queue visit = {.base.device = &pool->device};
    if (!cuda_enter(&visit.base, NULL, error))
        return NULL;
    void *memory;
    cudaError_t status = cudaMallocFromPoolAsync(&memory, size, pool->allocator, pool->taking);
    if (status == cudaErrorMemoryAllocation && cudaStreamSynchronize(pool->freeing) == cudaSuccess)
        status = cudaMallocFromPoolAsync(&memory, size, pool->allocator, pool->taking);
    if (status == cudaSuccess)
        status = cudaStreamSynchronize(pool->taking);
    bool is_taken = cuda_check(status, "allocate memory", error);
    cuda_leave(&visit.base);
    pool->users += is_taken;
    return is_taken ? memory : NULL;
}

static bool copy(struct pool *base, void *to, const void *from, size_t size,
                 struct gpufilter_error *error)
{
    struct cuda_pool *pool = (struct cuda_pool *)base;
    struct cuda_queue visit = {.base.device = &pool->device};
    if (!cuda_enter(&visit.base, NULL, error))
        return false;
    cudaError_t status = cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, pool->taking);
    if (status == cudaSuccess)
        status = cudaStreamSynchronize(pool->taking);
    bool is_copied = cuda_check(status, "copy the images", error);
    cuda_leave(&visit.base);
    return is_copied;
}

static void free_after_all(struct cuda_pool *pool, const struct driver *driver, void *memory)
{
    CUcontext context;
    pthread_mutex_lock(&pool->lock);
    if (!pool->record_all || driver->get_current(&context) != CUDA_SUCCESS ||
        pool->record_all(context, pool->all_queued) != CUDA_SUCCESS ||
        cudaStreamWaitEvent(pool->freeing, pool->all_queued, 0) != cudaSuccess)
        cudaDeviceSynchronize();
    cudaFreeAsync(memory, pool->freeing);
    pthread_mutex_unlock(&pool->lock);
}

/* Each of these returns at once, and takes effect when what is queued has ended. */
static void destroy(const struct cuda_pool *pool)
{
    if (pool->all_queued)
        cudaEventDestroy(pool->all_queued);
    if (pool->taking)
        cudaStreamDestroy(pool->taking);
    if (pool->freeing)
        cudaStreamDestroy(pool->freeing);
    if (pool->allocator)
        cudaMemPoolDestroy(pool->allocator);
}

/* Without `memory`, for its owner. */
static void give_back(struct pool *base, void *memory)
{
    struct cuda_pool *pool = (struct cuda_pool *)base;
    struct device device = pool->device;
    struct cuda_queue visit = {.base.device = &device};
    bool is_entered = cuda_enter(&visit.base, NULL, &(struct gpufilter_error){0});
    if (is_entered && memory)
        free_after_all(pool, &visit.driver, memory);
    if (--pool->users == 0) {
        if (is_entered)
            destroy(pool);
        free(pool);
    }
    if (is_entered) {
        cudaGetLastError();
        cuda_leave(&visit.base);
    }
}

static void close_pool(struct pool *base)
{
    give_back(base, NULL);
}

static cudaError_t create(struct cuda_pool *pool)
{
    CUresult (*find)(const char *name, void *function_pointer, int version, cuuint64_t flags,
                     void *answer);
    if (find_in_driver("cuGetProcAddress", &find) == cudaSuccess)
        find("cuCtxRecordEvent", &pool->record_all, 12050, 0, NULL);
    struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = pool->device.index}};
    cudaError_t status = cudaMemPoolCreate(&pool->allocator, &properties);
    if (status == cudaSuccess)
        status = cudaMemPoolSetAttribute(pool->allocator, cudaMemPoolAttrReleaseThreshold,
                                         &(uint64_t){UINT64_MAX});
    if (status == cudaSuccess) /* else taking would wait for the caller's kernels */
        status = cudaMemPoolSetAttribute(pool->allocator, cudaMemPoolReuseAllowInternalDependencies,
                                         &(int){0});
    if (status == cudaSuccess)
        status = cudaStreamCreateWithFlags(&pool->taking, cudaStreamNonBlocking);
    if (status == cudaSuccess)
        status = cudaStreamCreateWithFlags(&pool->freeing, cudaStreamNonBlocking);
    return status == cudaSuccess
               ? cudaEventCreateWithFlags(&pool->all_queued, cudaEventDisableTiming)
               : status;
}

struct pool *cuda_new_pool(const struct device *device, struct gpufilter_error *error)
{
    struct cuda_pool *pool = malloc(sizeof *pool);
    if (!pool) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *pool = (struct cuda_pool){{take, copy, give_back, close_pool},
                               *device,
                               .users = 1,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    struct cuda_queue visit = {.base.device = device};
    bool is_made = cuda_enter(&visit.base, NULL, error);
    if (is_made) {
        is_made = cuda_check(create(pool), "make a pool of memory", error);
        cuda_leave(&visit.base);
    }
    if (is_made)
        return &pool->base;
    close_pool(&pool->base);
    return NULL;
}
