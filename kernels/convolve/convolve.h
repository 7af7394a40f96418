/* What the host code of the four convolution variants shares. */
#ifndef KERNELS_CONVOLVE_CONVOLVE_H
#define KERNELS_CONVOLVE_CONVOLVE_H

#include "kernels/launch.h"

C_LINKAGE_BEGIN

#include "ops/convolve/convolve.h"
#include "ops/convolve/narrow.h"

static inline struct bordered_image bordered_source(const struct convolve_task *task)
{
    return with_border(task->source, task->plan->border, task->plan->outside);
}

/* Writes `count` taps, from offset `first` on, to device memory. They travel as parameters of a
 * kernel, since a copy from pageable memory may wait for the stream. */
cudaError_t launch_store_taps(struct launch_queue queue, int16_t *destination,
                              const struct taps *taps, int first, int count);

C_LINKAGE_END

#endif
