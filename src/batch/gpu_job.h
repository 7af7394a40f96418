/* The CPU's part in a job whose JPEG is coded on the GPU: all before the picture's group runs, and
 * all after. Until it is delivered, such a job says nothing, writes nothing and holds no
 * descriptor, so the ordinary path can begin it afresh at any point. */
#ifndef BATCH_GPU_JOB_H
#define BATCH_GPU_JOB_H

#include "batch/frame.h"
#include "batch/gpu_group.h"

/* What the ordinary path would have had to say by some point of the input. */
struct remarks {
    size_t warnings_end; /* in the job's held warnings */
    const char *loss;
};

/* Starts zeroed, and serves one job after another so that its picture's memory is used again. */
struct gpu_job {
    struct job_state state;
    struct target target;
    struct gpu_picture picture;
    size_t device_bytes;
    struct metadata late;
    struct remarks on_header, on_pixels, on_trailer;
    bool drops_blocks;
    struct gpu_job *next; /* its owner's to use */
};

/* Judging by its names and its input's size alone. */
bool gpu_job_may_suit(const struct job *job, const struct pipeline_options *options);

/* Which halves of a picture's coding the GPU would be given, with `jobs_left` to do. Sets
 * `encoding`, which starts zeroed, if that is one. */
struct gpu_halves gpu_job_halves(const struct pipeline_options *options, struct reader *reader,
                                 const struct target *target, size_t jobs_left,
                                 struct jpeg_encoding *encoding);

/* After job_begin(). False if the job is the CPU's. */
bool gpu_job_prepare(struct gpu_job *job, size_t jobs_left, struct workspace *workspace);

/* Once its picture is done: writes the output and ends the job. */
void gpu_job_deliver(struct gpu_job *job, struct workspace *workspace);

/* Keeps the picture's memory. */
void gpu_job_clear(struct gpu_job *job);

#endif
