/* A job whose pixels stay on the GPU: what the host does before and after. Until it is ended it has
 * printed and written nothing, so it can be handed back to the ordinary pipeline, which also has
 * the last word on every file that looks bad. */
#ifndef BATCH_GPU_JOB_H
#define BATCH_GPU_JOB_H

#include "batch/target.h"
#include "gpu/jpeg.h"

/* Starts zeroed, and serves one job after another. */
struct gpu_job {
    struct job_state state;
    struct target target;
    struct jpeg_coding coding; /* of the output */
    struct gpu_jpeg_picture picture;
    const char *loss;
    struct byte_list warnings; /* held back, each with its terminator */
    bool lost_warning;
};

/* After job_begin(): reads and checks the input. False if the job must be handed back. */
bool gpu_job_prepare(struct gpu_job *job, struct engine *engine);

/* Whether the GPU has made an output, and compressed it as the CPU would. */
bool gpu_job_has_output(const struct gpu_job *job, struct gpufilter_error *why_not);

/* Needs job_end() next. */
void gpu_job_write(struct gpu_job *job);

/* After each job, however far it got. */
void gpu_job_clear(struct gpu_job *job);
void gpu_job_free(struct gpu_job *job);

#endif
