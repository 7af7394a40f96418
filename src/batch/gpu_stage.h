/* The scheduler's stage for jobs whose JPEG is coded on a GPU. Any of the team's threads prepares
 * such a job, which then waits. A few threads of the stage's own, which mostly sleep, each take the
 * waiting jobs through the GPU as a group. Any of the team then delivers the job, or begins it
 * afresh if it was declined on the way.
 *
 * The team's lock guards the stage. All but gpu_stage_end() need it, and those that do work release
 * it meanwhile. */
#ifndef BATCH_GPU_STAGE_H
#define BATCH_GPU_STAGE_H

#include "base/team.h"
#include "batch/gpu_job.h"
#include "batch/share.h"

/* Enough that copies, and passes that leave most of a GPU idle, overlap with other groups' work. */
enum { GPU_STREAMS = 6 };

struct gpu_job_list {
    struct gpu_job *first, *last;
    int count;
    size_t device_bytes;
};

/* Starts zeroed but for the first five. */
struct gpu_stage {
    const struct pipeline_options *options;
    struct engine *engine;
    struct reporter *reporter;
    struct team *team;
    bool lacks_descriptors; /* that CUDA would need, so `auto` does without it */

    enum { GPU_STAGE_CLOSED, GPU_STAGE_UNSTARTED, GPU_STAGE_STARTING, GPU_STAGE_OPEN } state;
    bool is_required; /* the CPU takes no share */
    struct share share;

    struct gpu_job_list waiting, done, declined;
    int job_count;  /* in those lists, or in some thread's hands */
    int feeders;    /* threads that are preparing or delivering */
    double backlog; /* the input bytes of the jobs that are waiting or on the GPU */
    struct gpu_job *spares;
    size_t spare_bytes;

    pthread_t streams[GPU_STREAMS];
    int stream_count, streams_begun, streams_busy;
    unsigned serving; /* a bit for each stream that has begun and not retired */
    pthread_cond_t has_group;
    double busy_since_ms;
    size_t group_bytes; /* of the GPU's memory; it shrinks when that runs short */
    int successes;      /* of groups, since that last changed */
    int failures;       /* of single pictures, since a group last ran */
};

void gpu_stage_begin(struct gpu_stage *stage, const struct job *jobs, size_t count);
void gpu_stage_end(struct gpu_stage *stage);

/* For the batch's next job. If neither holds, the CPU may begin it. */
bool gpu_stage_takes(const struct gpu_stage *stage, const struct job *job);
bool gpu_stage_reserves(const struct gpu_stage *stage, const struct job *job);

/* Call for each of the batch's jobs as either device begins it, and as the CPU ends it. */
void gpu_stage_note_begun(struct gpu_stage *stage, const struct job *job);
void gpu_stage_note_ended(struct gpu_stage *stage, const struct job_state *job);

/* The second follows the first, unless that has closed the stage for want of memory. */
bool gpu_stage_make_room(struct gpu_stage *stage);
void gpu_stage_prepare(struct gpu_stage *stage, const struct job *given, size_t jobs_left,
                       struct workspace *workspace);

/* These take the first job of `done` and of `declined`, which must have one. */
void gpu_stage_deliver(struct gpu_stage *stage, struct workspace *workspace);
const struct job *gpu_stage_take_declined(struct gpu_stage *stage);

/* How many of the team should rest. With every core busy, CUDA takes twice as long to start. */
int gpu_stage_resting_threads(const struct gpu_stage *stage);

/* Call when a thread turns to something else. Once all have, a group need not wait to be full. */
void gpu_stage_flush(struct gpu_stage *stage);

#endif
