/* Timing work on the GPU, with CUDA events on the default stream. */
#ifndef BENCH_GPU_TIMER_H
#define BENCH_GPU_TIMER_H

#include "kernels/convolve/convolve.h"

C_LINKAGE_BEGIN

/* Ends the program unless `status` is success. */
void require_cuda(cudaError_t status);

/* The median microseconds of `work`, which queues one run. */
double time_on_gpu(void (*work)(const void *argument), const void *argument);

C_LINKAGE_END

#endif
