/* Whether a GPU's codec is worth starting, and worth giving one more job, by what each device has
 * been seen to finish. Work is counted in the bytes of the inputs that may suit it. */
#ifndef BATCH_SHARE_H
#define BATCH_SHARE_H

#include "batch/job_state.h"

struct share {
    int threads;
    double bytes_left;     /* of the jobs that neither device has begun */
    double bytes_expected; /* of those that are still to be added */

    double cpu_bytes, cpu_seconds; /* the second is summed over the threads */
    double spared_seconds;         /* of those, had a GPU done what it can */
    double gpu_bytes, gpu_seconds; /* the second is the time in which it had any work */
};

static inline struct share share_among(int threads)
{
    return (struct share){.threads = threads};
}

void share_note_cpu_job(struct share *share, const struct job_state *job, double bytes);

bool share_repays_start(const struct share *share);

/* Whether the GPU is so much the quicker that the CPU's cores are better kept free to feed it. */
bool share_leaves_all_to_gpu(const struct share *share);

/* Whether a GPU that has `backlog` to do would end a job of `bytes` before the CPU ran out of work.
 */
bool share_favours_gpu(const struct share *share, double backlog, double bytes);

#endif
