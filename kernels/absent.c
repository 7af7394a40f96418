/* Stands in for this folder and src/device/cuda/ in a build without CUDA. */
#include "codec/jpeg/gpu/scan_passes.h"
#include "codec/png/gpu/passes.h"
#include "ops/operation.h"

bool gpu_open(struct device *device, int index, struct gpufilter_error *error)
{
    *device = (struct device){.is_gpu = true, .index = index};
    return FAIL(error, GPUFILTER_UNAVAILABLE, "no GPU: this gpufilter was built without CUDA");
}

void *gpu_allocate(const struct device *device, size_t size, struct gpufilter_error *error)
{
    (void)device, (void)size;
    (void)FAIL(error, GPUFILTER_UNAVAILABLE, "this gpufilter was built without CUDA");
    return NULL;
}

void gpu_free(void *memory)
{
    (void)memory;
}

const struct implementation *gpu_implementation(const struct operation *operation,
                                                enum variant_id variant)
{
    (void)operation, (void)variant;
    return NULL;
}

bool gpu_run_jpeg_pass(struct queue *queue, enum jpeg_pass pass, const struct jpeg_launch *launch,
                       int blocks, struct gpufilter_error *error)
{
    (void)queue, (void)pass, (void)launch, (void)blocks;
    return FAIL(error, GPUFILTER_UNAVAILABLE, "this gpufilter was built without CUDA");
}

bool gpu_run_scans_pass(struct queue *queue, enum scans_pass pass, const struct jpeg_launch *launch,
                        int blocks, struct gpufilter_error *error)
{
    (void)queue, (void)pass, (void)launch, (void)blocks;
    return FAIL(error, GPUFILTER_UNAVAILABLE, "this gpufilter was built without CUDA");
}

bool gpu_run_png_pass(struct queue *queue, enum png_pass pass, const struct png_launch *launch,
                      int blocks, struct gpufilter_error *error)
{
    (void)queue, (void)pass, (void)launch, (void)blocks;
    return FAIL(error, GPUFILTER_UNAVAILABLE, "this gpufilter was built without CUDA");
}
