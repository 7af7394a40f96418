/* --codec=gpu: takes JPEGs through the GPU in groups. */
#ifndef BATCH_GPU_BATCH_H
#define BATCH_GPU_BATCH_H

#include "batch/reporter.h"

/* The jobs that were not begun, as far as anyone can tell, in their order. */
struct leftovers {
    struct job *jobs; /* to be freed, unlike their names */
    size_t count;
    struct gpufilter_error refusal; /* what nvJPEG did with the first that it was given, if any */
    bool gpu_gave_out;              /* and that has been warned of */
};

/* Fails, having done nothing, without memory, a GPU or nvJPEG. */
bool gpu_batch_run(const struct pipeline_options *options, const struct job *jobs, size_t job_count,
                   struct reporter *reporter, struct leftovers *leftovers,
                   struct gpufilter_error *error);

#endif
