/* The CPU's part in a job that goes through a GPU in a group: all before the group runs, and all
 * after. Until it is delivered, such a job says nothing, writes no file and holds no descriptor, so
 * at any point it can begin afresh, in bands.
 *
 * Large inputs and results cross the bus here, while they are in this thread's cache, and on as
 * many threads as there are. Small ones cross with their group. */
#ifndef BATCH_GPU_JOB_H
#define BATCH_GPU_JOB_H

#include "batch/depot.h"
#include "batch/frame.h"
#include "batch/gpu_group.h"

/* Starts zeroed, and serves one job after another so that its picture's memory is used again. */
struct gpu_job {
    struct job_state state;
    struct target target;
    struct gpu_picture picture;
    size_t device_bytes;
    const struct device *gpu; /* its owner sets these two; NULL if no courier may send to it */
    struct depot *depot;
    struct gpu_job *next; /* these are its owner's to use */
    int *unfetched;
};

/* Without opening a file. */
bool gpu_job_may_suit(const struct job *job);

/* Which halves of a picture's way the GPU would be given, if it `is_busy` with many more. */
struct gpu_halves gpu_job_halves(struct job_state *job, const struct target *target, bool is_busy);

/* After job_begin(). False if the job must go in bands. */
bool gpu_job_prepare(struct gpu_job *job, bool is_busy, struct workspace *workspace);

/* For a result that was left on the GPU. False if the job must go in bands. */
bool gpu_job_fetch(struct gpu_job *job, struct workspace *workspace);

/* Once its picture is done, and any such result is in this workspace: writes the output and ends
 * the job. */
void gpu_job_deliver(struct gpu_job *job, struct workspace *workspace);

/* For a job that has ended or was abandoned. Keeps the picture's memory. */
void gpu_job_clear(struct gpu_job *job);

#endif
