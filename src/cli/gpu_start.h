/* How the command has CUDA start. */
#ifndef CLI_GPU_START_H
#define CLI_GPU_START_H

#include "batch/job.h"

/* Asks for no more hardware queues than the jobs repay: with one instead of eight, CUDA starts
 * about a third sooner. Call it before any thread is started, since it sets the environment. */
void hasten_gpu_start(const struct job *jobs, size_t count, bool has_archives);

#endif
