/* A GPU as the engine sees it. No CUDA type appears here, and absent.c stands in for all of it in a
 * build without CUDA. */
#ifndef GPU_GPU_H
#define GPU_GPU_H

#include "ops/convolve/plan.h"

/* Device images that a variant reads or writes begin each row on a multiple of this. */
enum { GPU_ROW_ALIGNMENT = 16 };

struct gpu_device {
    int index;
    int capability; /* 90 for sm_90 */
    int multiprocessors;
    bool is_present; /* after a failure to open: there is a GPU, though it cannot be used */
    char name[256];
};

/* Starts CUDA, which takes some tenths of a second. Fails with GPUFILTER_UNAVAILABLE. */
bool gpu_open(struct gpu_device *device, int index, struct gpufilter_error *error);

/* Scratch memory and a stream, for one thread at a time. Scratch only grows, and growing waits for
 * the device; all else is queued on the stream. */
struct gpu_context;

struct gpu_context *gpu_context_new(const struct gpu_device *device, struct gpufilter_error *error);
void gpu_context_free(struct gpu_context *context);

/* The calls below come between these two, which make the device current and then restore the
 * thread's former one. `stream` points to a cudaStream_t, or is NULL for the context's own. */
bool gpu_enter(struct gpu_context *context, void *const *stream, struct gpufilter_error *error);
void gpu_leave(struct gpu_context *context);

/* Waits for all the device's streams. */
bool gpu_wait(struct gpufilter_error *error);

/* False if kernels would fault at `address`, which would end CUDA for the whole process. */
bool gpu_reaches(const struct gpu_context *context, const void *address);

enum { GPU_IMAGE_SLOTS = 2 };

/* Points `image`, whose size and layout are set, at aligned rows in one of the context's slots. */
bool gpu_place(struct gpu_context *context, int slot, struct image *image,
               struct gpufilter_error *error);

/* Between images of one size, at any alignment. The host's memory need not be pinned, and is done
 * with on return. */
bool gpu_upload(struct gpu_context *context, const struct image *device, const struct image *host,
                struct gpufilter_error *error);
bool gpu_download(struct gpu_context *context, const struct image *host, const struct image *device,
                  struct gpufilter_error *error);
bool gpu_copy(struct gpu_context *context, const struct image *destination,
              const struct image *source, struct gpufilter_error *error);
bool gpu_reduce_to_gray(struct gpu_context *context, const struct image *destination,
                        const struct image *source, struct gpufilter_error *error);

/* What the driver says of a variant's kernels. */
struct gpu_resources {
    int kernels;
    struct range {
        int least, most;
    } registers, local_bytes, shared_bytes, occupancy_percent;
};

struct gpu_variant {
    int least_capability;
    bool (*takes)(const struct plan *plan);
    bool (*run)(struct gpu_context *context, const struct task *task,
                struct gpufilter_error *error);
    const struct kernel_entry *(*kernel_at)(int index); /* NULL after the last */
};

extern const struct gpu_variant looped_variant, unrolled_variant, fused_variant, tensor_variant;

bool gpu_variant_resources(const struct gpu_device *device, const struct gpu_variant *variant,
                           struct gpu_resources *resources, struct gpufilter_error *error);

#endif
