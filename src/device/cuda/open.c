/* Finding a GPU, and asking the driver about it and about our kernels. */
#include "device/cuda/queue.h"

#include <limits.h>
#include <stdio.h>

bool cuda_check(cudaError_t status, const char *to_do, struct gpufilter_error *error)
{
    if (status == cudaSuccess)
        return true;
    /* Clears the error, unless it is one of those that last as long as the process. */
    cudaGetLastError();
    return FAIL_FOR(error, GPUFILTER_FAILED,
                    status == cudaErrorMemoryAllocation ? GPUFILTER_CAUSE_NO_MEMORY
                                                        : GPUFILTER_CAUSE_OTHER,
                    "the GPU failed to %s: %s", to_do, cudaGetErrorString(status));
}

static bool find_device(struct device *device, struct gpufilter_error *error)
{
    int driver = 0, count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    cudaGetLastError();
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0 ||
        status == cudaErrorStubLibrary)
        return FAIL(error, GPUFILTER_UNAVAILABLE, "no GPU: the NVIDIA driver is not installed");
    if (status == cudaErrorNoDevice)
        return FAIL(error, GPUFILTER_UNAVAILABLE, "no GPU: CUDA sees no device");
    device->is_present = true;
    if (status == cudaErrorInsufficientDriver)
        return FAIL(error, GPUFILTER_UNAVAILABLE,
                    "the NVIDIA driver is for CUDA %d.%d; update it to one for CUDA %d",
                    driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (status == cudaSuccess && device->index >= count)
        return FAIL(error, GPUFILTER_UNAVAILABLE, "there is no GPU %d: CUDA sees %d, from gpu:0 on",
                    device->index, count);
    return cuda_check(status, "start", error);
}

static void explain_missing_code(const struct device *device, int architecture, cudaError_t status,
                                 struct gpufilter_error *error)
{
    enum { OLDEST = 70 };
    if (architecture < OLDEST)
        (void)FAIL(error, GPUFILTER_UNAVAILABLE,
                   "the %s is too old: it has compute capability %d.%d, and 7.0 is the least",
                   device->name, architecture / 10, architecture % 10);
    else if (status == cudaErrorUnsupportedPtxVersion)
        (void)FAIL(
            error, GPUFILTER_UNAVAILABLE,
            "this build has no machine code for the %s, and the driver is too old to compile "
            "it; update the driver to one for CUDA %d.%d, or " ADVICE_TO_BUILD,
            device->name, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, architecture);
    else
        (void)FAIL(error, GPUFILTER_UNAVAILABLE,
                   "this build has no code for the %s, but for " CUDA_ARCHITECTURES
                   "; " ADVICE_TO_BUILD,
                   device->name, architecture);
}

static bool lacks_code(cudaError_t status)
{
    return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
           status == cudaErrorUnsupportedPtxVersion || status == cudaErrorJitCompilerNotFound ||
           status == cudaErrorJitCompilationDisabled;
}

static bool probe_device(struct device *device, struct gpufilter_error *error)
{
    struct cudaDeviceProp properties;
    if (!cuda_check(cudaGetDeviceProperties(&properties, device->index), "start", error))
        return false;
    snprintf(device->name, sizeof device->name, "%s", properties.name);
    device->multiprocessors = properties.multiProcessorCount;
    int architecture = 10 * properties.major + properties.minor;

    if (!cuda_check(cudaMemGetInfo(&device->free_bytes, &(size_t){0}), "start", error))
        return false;
    struct cudaFuncAttributes probe;
    cudaError_t status = cudaFuncGetAttributes(&probe, native_probe_kernel());
    if (lacks_code(status)) {
        cudaGetLastError();
        device->missing_architecture = architecture;
        status = cudaFuncGetAttributes(&probe, probe_kernel());
    }
    if (cuda_check(status, "start", error)) {
        /* What counts is the code that the device runs, which may be for an older one. */
        device->capability = probe.ptxVersion;
        return true;
    }
    if (lacks_code(status))
        explain_missing_code(device, architecture, status, error);
    return false;
}

static void widen_range(struct range *range, int value)
{
    range->least = MIN(range->least, value);
    range->most = MAX(range->most, value);
}

static cudaError_t add_resources(struct gpu_resources *resources, const struct kernel_entry *kernel,
                                 int device)
{
    struct cudaFuncAttributes attributes;
    int blocks, most_threads;
    cudaError_t status = allow_shared_memory(kernel);
    if (status == cudaSuccess)
        status = cudaFuncGetAttributes(&attributes, kernel->function);
    if (status == cudaSuccess)
        status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, kernel->function, kernel->threads, kernel->dynamic_shared_bytes);
    if (status == cudaSuccess)
        status =
            cudaDeviceGetAttribute(&most_threads, cudaDevAttrMaxThreadsPerMultiProcessor, device);
    if (status != cudaSuccess)
        return status;
    resources->kernels++;
    widen_range(&resources->registers, attributes.numRegs);
    widen_range(&resources->local_bytes, (int)attributes.localSizeBytes);
    widen_range(&resources->shared_bytes,
                (int)attributes.sharedSizeBytes + kernel->dynamic_shared_bytes);
    widen_range(&resources->occupancy_percent, 100 * blocks * kernel->threads / most_threads);
    return cudaSuccess;
}

static bool describe_kernels(const struct device *device, kernel_lister *kernel_at,
                             struct gpu_resources *resources, struct gpufilter_error *error)
{
    struct cuda_queue visit = {.base.device = device};
    if (!cuda_enter(&visit.base, NULL, error))
        return false;
    struct range empty = {INT_MAX, 0};
    *resources = (struct gpu_resources){0, empty, empty, empty, empty};
    cudaError_t status = cudaSuccess;
    for (int i = 0; status == cudaSuccess && kernel_at(i); i++)
        status = add_resources(resources, kernel_at(i), device->index);
    cuda_leave(&visit.base);
    return cuda_check(status, "describe its kernels", error);
}

bool gpu_open(struct device *device, int index, struct gpufilter_error *error)
{
    static const struct device_methods methods = {
        .new_queue = cuda_new_queue,
        .free_queue = cuda_free_queue,
        .enter = cuda_enter,
        .leave = cuda_leave,
        .reserve = cuda_reserve,
        .copy = cuda_copy,
        .enter_capture = cuda_enter_capture,
        .wait = cuda_wait,
        .finish = cuda_finish,
        .send = cuda_send,
        .fetch = cuda_fetch,
        .carry = cuda_carry,
        .reaches = cuda_reaches,
        .describe_kernels = describe_kernels,
        .new_pool = cuda_new_pool,
    };
    *device = (struct device){
        .methods = &methods, .is_gpu = true, .index = index, .launch_seconds = 0.05};
    struct cuda_queue visit = {.base.device = device};
    bool opened = find_device(device, error) && cuda_enter(&visit.base, NULL, error);
    if (opened) {
        opened = probe_device(device, error);
        cuda_leave(&visit.base);
    }
    if (!opened)
        error->status = GPUFILTER_UNAVAILABLE;
    return opened;
}
