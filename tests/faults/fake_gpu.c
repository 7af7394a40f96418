/* gpu.h in host memory, with the CPU's code for kernels. */
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "tests/faults/gpu_faults.h"

#include <stdlib.h>
#include <string.h>

struct gpu_context {
    struct buffer slots[GPU_IMAGE_SLOTS], scratch;
    bool entered;
};

bool gpu_open(struct gpu_device *device, int index, struct gpufilter_error *error)
{
    (void)error;
    *device = (struct gpu_device){.index = index, .capability = 90, .is_present = true};
    return true;
}

struct gpu_context *gpu_context_new(const struct gpu_device *device, struct gpufilter_error *error)
{
    (void)device;
    if (!fake_call(error))
        return NULL;
    struct gpu_context *context = calloc(1, sizeof *context);
    if (!context)
        (void)FAIL_NO_MEMORY(error);
    return context;
}

void gpu_context_free(struct gpu_context *context)
{
    if (!context)
        return;
    for (int slot = 0; slot < GPU_IMAGE_SLOTS; slot++)
        buffer_free(&context->slots[slot]);
    buffer_free(&context->scratch);
    free(context);
}

bool gpu_enter(struct gpu_context *context, void *const *stream, struct gpufilter_error *error)
{
    (void)stream;
    if (context->entered)
        abort();
    context->entered = fake_call(error);
    return context->entered;
}

void gpu_leave(struct gpu_context *context)
{
    context->entered = false;
}

bool gpu_wait(struct gpufilter_error *error)
{
    return fake_call(error);
}

bool gpu_reaches(const struct gpu_context *context, const void *address)
{
    (void)address;
    return context->entered;
}

static bool call_within(const struct gpu_context *context, struct gpufilter_error *error)
{
    if (!context->entered)
        abort();
    return fake_call(error);
}

/* A call that fails may have written anything. */
static bool may_write(const struct gpu_context *context, const struct image *image,
                      struct gpufilter_error *error)
{
    if (call_within(context, error))
        return true;
    for (int y = 0; y < image->height; y++)
        memset(image_row(image, y), y, image_row_bytes(image));
    return false;
}

bool gpu_place(struct gpu_context *context, int slot, struct image *image,
               struct gpufilter_error *error)
{
    return call_within(context, error) && image_place(image, &context->slots[slot], error);
}

bool gpu_copy(struct gpu_context *context, const struct image *destination,
              const struct image *source, struct gpufilter_error *error)
{
    if (!may_write(context, destination, error))
        return false;
    image_copy(destination, source);
    return true;
}

bool gpu_upload(struct gpu_context *context, const struct image *device, const struct image *host,
                struct gpufilter_error *error)
{
    return gpu_copy(context, device, host, error);
}

bool gpu_download(struct gpu_context *context, const struct image *host, const struct image *device,
                  struct gpufilter_error *error)
{
    return gpu_copy(context, host, device, error);
}

bool gpu_reduce_to_gray(struct gpu_context *context, const struct image *destination,
                        const struct image *source, struct gpufilter_error *error)
{
    if (!may_write(context, destination, error))
        return false;
    cpu_reduce_to_gray(destination, source);
    return true;
}

bool gpu_variant_resources(const struct gpu_device *device, const struct gpu_variant *variant,
                           struct gpu_resources *resources, struct gpufilter_error *error)
{
    (void)device, (void)variant, (void)resources;
    return FAIL(error, GPUFILTER_FAILED, "a fake has no kernels");
}

static bool takes_any(const struct plan *plan)
{
    (void)plan;
    return true;
}

static bool run(struct gpu_context *context, const struct task *task, struct gpufilter_error *error)
{
    return may_write(context, &task->destination, error) &&
           (avx2_unusable() ? scalar_run : avx2_run)(&context->scratch, task, error);
}

const struct gpu_variant looped_variant = {.takes = takes_any, .run = run},
                         unrolled_variant = {.takes = takes_any, .run = run},
                         fused_variant = {.takes = takes_any, .run = run},
                         tensor_variant = {.takes = takes_any, .run = run};
