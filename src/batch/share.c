#include "batch/share.h"

/* About twice what starting and ending CUDA take, during most of which the CPU goes on working. */
static const double LEAST_SAVING_SECONDS = 0.6;

/* Opening and closing a job's files, and the like, which a GPU does not spare. */
static const double JOB_SECONDS = 0.15e-3;

void share_note_cpu_job(struct share *share, const struct job_state *job, double bytes)
{
    const struct job_result *result = &job->result;
    struct gpu_halves halves = job->halves;
    if (result->status == JOB_SKIPPED) /* else a resumed batch makes the CPU seem quick */
        return;
    share->cpu_bytes += bytes;
    share->cpu_seconds += (result->decode_ms + result->filter_ms + result->encode_ms) / 1e3;
    if (result->status != JOB_OK || result->frames > 1 || (!halves.decodes && !halves.encodes))
        return;
    double ms = result->filter_ms + (halves.decodes ? result->decode_ms : 0) +
                (halves.encodes ? result->encode_ms : 0);
    /* With one half, copying the pixels takes back about half of the saving. */
    share->spared_seconds +=
        MAX(ms / 1e3 - JOB_SECONDS, 0) / (halves.decodes == halves.encodes ? 1 : 2);
}

static double bytes_to_come(const struct share *share)
{
    return share->bytes_left + share->bytes_expected;
}

bool share_repays_start(const struct share *share)
{
    return share->spared_seconds * bytes_to_come(share) >
           LEAST_SAVING_SECONDS * share->threads * share->cpu_bytes;
}

bool share_leaves_all_to_gpu(const struct share *share)
{
    /* Busy cores delay the threads that drive the GPU, which costs about a fifth of its rate. */
    enum { LEAD = 4 };
    return share->gpu_bytes * share->cpu_seconds >
           LEAD * share->threads * share->cpu_bytes * share->gpu_seconds;
}

bool share_favours_gpu(const struct share *share, double backlog, double bytes)
{
    if (share->gpu_bytes == 0)
        return true;
    double on_gpu = (backlog + bytes) * share->gpu_seconds / share->gpu_bytes;
    double on_cpu =
        MAX(bytes_to_come(share) / share->threads, bytes) * share->cpu_seconds / share->cpu_bytes;
    return on_gpu <= on_cpu;
}
