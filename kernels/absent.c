/* Stands in for this folder and src/device/cuda/ in a build without CUDA. */
#include "ops/operation.h"

bool gpu_open(struct device *device, int index, struct gpufilter_error *error)
{
    *device = (struct device){.is_gpu = true, .index = index};
    return FAIL(error, GPUFILTER_UNAVAILABLE, "no GPU: this gpufilter was built without CUDA");
}

const struct implementation *gpu_implementation(const struct operation *operation,
                                                enum variant_id variant)
{
    (void)operation, (void)variant;
    return NULL;
}
