/* What the launchers of all kernels share. They only queue work, and keep no state. */
#ifndef KERNELS_LAUNCH_H
#define KERNELS_LAUNCH_H

#include <cuda_runtime_api.h>
#include <math.h>

#ifdef __cplusplus
#define C_LINKAGE_BEGIN extern "C" {
#define C_LINKAGE_END }
#else
#define C_LINKAGE_BEGIN
#define C_LINKAGE_END
#endif

C_LINKAGE_BEGIN

#include "ops/convolve/narrow.h"

/* Every kernel takes one parameter, a struct. */
struct kernel_entry {
    const void *function;
    int threads;
    int dynamic_shared_bytes;
};

/* Must come before a launch, or a question about occupancy, of a kernel with more than 48 KB. */
static inline cudaError_t allow_shared_memory(const struct kernel_entry *kernel)
{
    if (!kernel->dynamic_shared_bytes)
        return cudaSuccess;
    return cudaFuncSetAttribute(kernel->function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                kernel->dynamic_shared_bytes);
}

/* Each variant lists its kernels through such a function, which gives NULL after the last. */
typedef const struct kernel_entry *kernel_lister(int index);

struct queue {
    cudaStream_t stream;
    int multiprocessors;
};

/* A source image, and what lies beyond its edges. */
struct bordered_image {
    struct image image;
    enum border_mode border;
    uint32_t outside; /* the plan's, as a little-endian word */
};

static inline struct bordered_image bordered_source(const struct task *task)
{
    struct bordered_image source = {task->source, task->plan->border, 0};
    for (int i = 0; i < MAX_CHANNELS; i++)
        source.outside |= (uint32_t)task->plan->outside[i] << 8 * i;
    return source;
}

/* Any of the library's kernels, to ask the driver which build of them the device runs. */
const void *probe_kernel(void);

cudaError_t launch_reduce_to_gray(struct queue queue, const struct image *destination,
                                  const struct image *source);

/* Writes `count` taps, from offset `first` on, to device memory. They travel as parameters of a
 * kernel, since a copy from pageable memory may wait for the stream. */
cudaError_t launch_store_taps(struct queue queue, int16_t *destination, const struct taps *taps,
                              int first, int count);

C_LINKAGE_END

#endif
