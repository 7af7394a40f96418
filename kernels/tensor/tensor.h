/* The launchers of `tensor`, which runs each pass as a banded matrix product on the int8 tensor
 * cores. Short kernels take one launch; the rest go through memory between the passes. */
#ifndef KERNELS_TENSOR_TENSOR_H
#define KERNELS_TENSOR_TENSOR_H

#include "kernels/convolve/convolve.h"

C_LINKAGE_BEGIN

enum { TENSOR_MAX_TERMS = 2 };

/* A part of a task's destination, whose x is a multiple of 16. */
struct tensor_tile {
    const struct convolve_task *task;
    struct rectangle area;
    const struct srgb_tables *tables;
    void *scratch;
};

/* One term, up to radius 56, or less with weighted alpha, linear light or unsharp. It takes what an
 * implementation's `run_group` does, at any alignment. */
bool tensor_short_takes(const struct convolve_plan *plan);
cudaError_t launch_tensor_short(struct launch_queue queue, const struct task *tasks, int count,
                                const struct srgb_tables *tables);

/* Any sum of up to TENSOR_MAX_TERMS terms, or unsharp. */
size_t tensor_long_scratch_bytes(const struct tensor_tile *tile);
cudaError_t launch_tensor_long(struct launch_queue queue, const struct tensor_tile *tile);

kernel_lister tensor_short_kernel_at, tensor_long_kernel_at;

C_LINKAGE_END

#endif
