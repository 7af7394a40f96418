/* Stands between the program and the CUDA runtime, through the linker's --wrap. */
#include "tests/faults/gpu_faults.h"

#include <cuda_runtime_api.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(cudaMalloc) __real_cudaMalloc, __wrap_cudaMalloc;
__typeof__(cudaMallocHost) __real_cudaMallocHost, __wrap_cudaMallocHost;
__typeof__(cudaLaunchKernel) __real_cudaLaunchKernel, __wrap_cudaLaunchKernel;
__typeof__(cudaEventSynchronize) __real_cudaEventSynchronize, __wrap_cudaEventSynchronize;

cudaError_t __wrap_cudaMalloc(void **data, size_t size)
{
    return gpu_fault_refuses(size) || gpu_fault_is_due() ? cudaErrorMemoryAllocation
                                                         : __real_cudaMalloc(data, size);
}

cudaError_t __wrap_cudaMallocHost(void **data, size_t size)
{
    return gpu_fault_is_due() ? cudaErrorMemoryAllocation : __real_cudaMallocHost(data, size);
}

cudaError_t __wrap_cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                    size_t shared_bytes, cudaStream_t stream)
{
    return gpu_fault_is_due()
               ? cudaErrorLaunchOutOfResources
               : __real_cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

/* Waits first, since nothing is left in flight on a GPU that has really failed. */
cudaError_t __wrap_cudaEventSynchronize(cudaEvent_t event)
{
    cudaError_t status = __real_cudaEventSynchronize(event);
    return gpu_fault_is_due() ? cudaErrorLaunchFailure : status;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
