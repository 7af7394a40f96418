/* A pool on CUDA's stream-ordered allocator, which frees without waiting. No one knows on which of
 * its streams the caller uses memory that is given back, so that is freed only behind an event for
 * all that the process has queued. Until then the allocator takes other memory. */
#include "device/cuda/queue.h"

#include <pthread.h>
#include <stdlib.h>

/* Memory that is out, or has been given back. */
struct loan {
    void *memory;
    bool is_returned;
    cudaEvent_t unused; /* once it has been marked */
    struct loan *next;
};

struct cuda_pool {
    struct pool base;
    struct device device;
    cudaMemPool_t allocator;
    cudaStream_t stream;
    CUresult (*record_all)(CUcontext context, CUevent event); /* NULL before CUDA 12.5's driver */
    pthread_mutex_t lock;                                     /* of the rest */
    struct loan *loans;
    bool is_closed;
};

static void mark(const struct cuda_pool *pool, const struct driver *driver, struct loan *loan)
{
    CUcontext context;
    if (!pool->record_all || driver->get_current(&context) != CUDA_SUCCESS ||
        cudaEventCreateWithFlags(&loan->unused, cudaEventDisableTiming) != cudaSuccess ||
        pool->record_all(context, loan->unused) != CUDA_SUCCESS)
        cudaDeviceSynchronize();
}

/* Frees what has been given back: all of it, which holds the stream up, or what is unused by now.
 * The allocator could tell that itself, from a second stream, but seldom looks. */
static void collect(struct cuda_pool *pool, const struct driver *driver, bool frees_all)
{
    for (struct loan **link = &pool->loans, *loan; (loan = *link);) {
        if (loan->is_returned && !loan->unused)
            mark(pool, driver, loan);
        if (!loan->is_returned ||
            (!frees_all && loan->unused && cudaEventQuery(loan->unused) == cudaErrorNotReady)) {
            link = &loan->next;
            continue;
        }
        if (loan->unused && frees_all)
            cudaStreamWaitEvent(pool->stream, loan->unused, 0);
        if (loan->unused)
            cudaEventDestroy(loan->unused);
        cudaFreeAsync(loan->memory, pool->stream);
        *link = loan->next;
        free(loan);
    }
    cudaGetLastError();
}

static cudaError_t allocate(struct cuda_pool *pool, const struct driver *driver, void **memory,
                            size_t size)
{
    cudaError_t status = cudaErrorMemoryAllocation;
    for (int is_short = 0; is_short <= 1 && status == cudaErrorMemoryAllocation; is_short++) {
        pthread_mutex_lock(&pool->lock);
        collect(pool, driver, is_short);
        pthread_mutex_unlock(&pool->lock);
        status = cudaMallocFromPoolAsync(memory, size, pool->allocator, pool->stream);
    }
    cudaError_t waiting = cudaStreamSynchronize(pool->stream);
    return status == cudaSuccess ? waiting : status;
}

static void *take(struct pool *base, size_t size, struct gpufilter_error *error)
{
    struct cuda_pool *pool = (struct cuda_pool *)base;
    struct cuda_queue visit = {.base.device = &pool->device};
    struct loan *loan = calloc(1, sizeof *loan);
    bool is_taken = (loan || FAIL_NO_MEMORY(error)) && cuda_enter(&visit.base, NULL, error);
    if (is_taken) {
        is_taken = cuda_check(allocate(pool, &visit.driver, &loan->memory, size), "allocate memory",
                              error);
        cuda_leave(&visit.base);
    }
    if (!is_taken) {
        free(loan);
        return NULL;
    }
    pthread_mutex_lock(&pool->lock);
    loan->next = pool->loans;
    pool->loans = loan;
    pthread_mutex_unlock(&pool->lock);
    return loan->memory;
}

static bool copy(struct pool *base, void *to, const void *from, size_t size,
                 struct gpufilter_error *error)
{
    struct cuda_pool *pool = (struct cuda_pool *)base;
    struct cuda_queue visit = {.base.device = &pool->device};
    if (!cuda_enter(&visit.base, NULL, error))
        return false;
    cudaError_t status = cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, pool->stream);
    if (status == cudaSuccess)
        status = cudaStreamSynchronize(pool->stream);
    bool is_copied = cuda_check(status, "copy the images", error);
    cuda_leave(&visit.base);
    return is_copied;
}

/* Once it is closed, nothing later will collect. Releases the lock, and after the last loan frees
 * the pool; CUDA puts that off until the stream has ended. */
static void wind_up(struct cuda_pool *pool)
{
    struct device device = pool->device;
    struct cuda_queue visit = {.base.device = &device};
    bool is_entered =
        pool->is_closed && cuda_enter(&visit.base, NULL, &(struct gpufilter_error){0});
    if (is_entered)
        collect(pool, &visit.driver, true);
    bool is_over = pool->is_closed && !pool->loans;
    pthread_mutex_unlock(&pool->lock);
    if (is_over && is_entered && pool->stream)
        cudaStreamDestroy(pool->stream);
    if (is_over && is_entered && pool->allocator)
        cudaMemPoolDestroy(pool->allocator);
    if (is_over)
        free(pool);
    if (is_entered)
        cuda_leave(&visit.base);
}

static void give_back(struct pool *base, void *memory)
{
    struct cuda_pool *pool = (struct cuda_pool *)base;
    pthread_mutex_lock(&pool->lock);
    for (struct loan *loan = pool->loans; loan; loan = loan->next)
        loan->is_returned |= loan->memory == memory;
    wind_up(pool);
}

static void close_pool(struct pool *base)
{
    struct cuda_pool *pool = (struct cuda_pool *)base;
    pthread_mutex_lock(&pool->lock);
    pool->is_closed = true;
    wind_up(pool);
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
    return status == cudaSuccess ? cudaStreamCreateWithFlags(&pool->stream, cudaStreamNonBlocking)
                                 : status;
}

struct pool *cuda_new_pool(const struct device *device, struct gpufilter_error *error)
{
    struct cuda_pool *pool = malloc(sizeof *pool);
    if (!pool) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *pool = (struct cuda_pool){
        {take, copy, give_back, close_pool}, *device, .lock = PTHREAD_MUTEX_INITIALIZER};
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
