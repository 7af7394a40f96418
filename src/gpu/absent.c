/* gpu.h for a build without CUDA. No device opens, so the rest is never reached. */
#include "gpu/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static bool refuse(struct gpufilter_error *error)
{
    return FAIL(error, GPUFILTER_UNAVAILABLE, "no GPU: this gpufilter was built without CUDA");
}

bool gpu_open(struct gpu_device *device, int index, struct gpufilter_error *error)
{
    *device = (struct gpu_device){.index = index};
    return refuse(error);
}

struct gpu_context *gpu_context_new(const struct gpu_device *device, struct gpufilter_error *error)
{
    refuse(error);
    return NULL;
}

void gpu_context_free(struct gpu_context *context)
{
}

bool gpu_enter(struct gpu_context *context, void *const *stream, struct gpufilter_error *error)
{
    return refuse(error);
}

void gpu_leave(struct gpu_context *context)
{
}

bool gpu_wait(struct gpufilter_error *error)
{
    return refuse(error);
}

bool gpu_reaches(const struct gpu_context *context, const void *address)
{
    return false;
}

bool gpu_place(struct gpu_context *context, int slot, struct image *image,
               struct gpufilter_error *error)
{
    return refuse(error);
}

bool gpu_upload(struct gpu_context *context, const struct image *device, const struct image *host,
                struct gpufilter_error *error)
{
    return refuse(error);
}

bool gpu_download(struct gpu_context *context, const struct image *host, const struct image *device,
                  struct gpufilter_error *error)
{
    return refuse(error);
}

bool gpu_copy(struct gpu_context *context, const struct image *destination,
              const struct image *source, struct gpufilter_error *error)
{
    return refuse(error);
}

bool gpu_reduce_to_gray(struct gpu_context *context, const struct image *destination,
                        const struct image *source, struct gpufilter_error *error)
{
    return refuse(error);
}

bool gpu_variant_resources(const struct gpu_device *device, const struct gpu_variant *variant,
                           struct gpu_resources *resources, struct gpufilter_error *error)
{
    return refuse(error);
}

// NOLINTEND(misc-unused-parameters)

const struct gpu_variant looped_variant, unrolled_variant, fused_variant, tensor_variant;
