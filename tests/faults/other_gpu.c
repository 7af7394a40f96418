/* Makes the GPU at hand pass for the one that GPUFILTER_TEST_GPU names, through the linker's
 * --wrap: the host chooses variants and tiles for that one, and a launch beyond its limits fails.
 */
#include "device/cuda/queue.h"

#include <stdlib.h>
#include <string.h>

static const struct model {
    const char *name;
    int capability, multiprocessors;
    size_t shared_bytes; /* the most that a block can ask for */
} models[] = {
    {"sm_75", 75, 14, 64 << 10},    /* GTX 1650 */
    {"sm_86", 86, 28, 99 << 10},    /* RTX 3060 */
    {"sm_120", 120, 170, 99 << 10}, /* RTX 5090 */
};

static const struct model *chosen_model(void)
{
    const char *name = getenv("GPUFILTER_TEST_GPU");
    for (int i = 0; name && i < COUNT_OF(models); i++)
        if (strcmp(name, models[i].name) == 0)
            return &models[i];
    abort();
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(gpu_open) __real_gpu_open, __wrap_gpu_open;
__typeof__(cudaLaunchKernel) __real_cudaLaunchKernel, __wrap_cudaLaunchKernel;

bool __wrap_gpu_open(struct device *device, int index, struct gpufilter_error *error)
{
    if (!__real_gpu_open(device, index, error))
        return false;
    device->capability = MIN(device->capability, chosen_model()->capability);
    device->multiprocessors = chosen_model()->multiprocessors;
    return true;
}

cudaError_t __wrap_cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                    size_t shared_bytes, cudaStream_t stream)
{
    struct cudaFuncAttributes attributes;
    cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
    if (status != cudaSuccess)
        return status;
    return attributes.sharedSizeBytes + shared_bytes > chosen_model()->shared_bytes
               ? cudaErrorLaunchOutOfResources
               : __real_cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
