/* The scheduler's part for jobs that go through a GPU whole, in groups. Any of the team's threads
 * prepares such a job, which then waits in the *lane* of those with the same coders. A few
 * *streams*, threads of the grouper's own that mostly sleep, each take a lane's jobs through the
 * GPU as a group. Any of the team then delivers the job, or begins it afresh in bands if it was
 * declined on the way.
 *
 * The team's lock guards the grouper. Functions that do work release it meanwhile. */
#ifndef BATCH_GROUPER_H
#define BATCH_GROUPER_H

#include "base/team.h"
#include "batch/lanes.h"
#include "batch/share.h"

struct grouper {
    struct engine *engine;
    struct reporter *reporter;
    struct team *team;

    enum { GROUPER_CLOSED, GROUPER_UNSTARTED, GROUPER_STARTING, GROUPER_OPEN } state;
    bool may_start;           /* unasked */
    const struct device *gpu; /* once some run has opened it, so that CUDA's start is paid */
    bool is_counted_on;       /* the user required the GPU, or an earlier run had opened it */
    struct share share;

    struct lanes lanes;
    struct gpu_job_list done, declined;
    int job_count;  /* in those lists, or in some thread's hands */
    int feeders;    /* threads that are preparing or delivering */
    double backlog; /* the input bytes of the jobs that are waiting or on the GPU */
    struct gpu_job *spares;
    size_t spare_bytes;
    struct depot depot;

    struct queue *queues[GPU_STREAMS]; /* which outlast the streams */
    int streams_wanted, stream_count, streams_begun, streams_busy;
    unsigned serving; /* a bit for each stream that has begun and not retired */
    pthread_cond_t has_group, is_recalled; /* retired streams wait for the second */
    pthread_cond_t is_fetched;
    int slow_groups;     /* that are running: those of wide coders */
    bool has_quick_jobs; /* in this run */
    double busy_since_ms;
    int successes; /* of groups, since their size last changed */
    int failures;  /* of single pictures, since a group last ran */
};

/* These need no lock. */
void grouper_init(struct grouper *grouper, struct engine *engine, struct reporter *reporter,
                  struct team *team);
void grouper_free(struct grouper *grouper);

/* Call as a run begins. Unless it `may_start` CUDA, `auto` does without it. */
void grouper_begin_run(struct grouper *grouper, bool may_start);

/* Declines what waits, and ends the streams. A run must end with it. */
void grouper_close(struct grouper *grouper);

/* The size of the job's input if it may suit the grouper, and else 0. */
double grouper_suited_bytes(const struct grouper *grouper, const struct job *job);

/* Call for each job of the run as it is added; as it is begun by either device, or dropped; and as
 * it ends in bands. */
void grouper_note_added(struct grouper *grouper, const struct job *job);
void grouper_note_taken(struct grouper *grouper, const struct job *job);
void grouper_note_ended(struct grouper *grouper, const struct job_state *job, double suited_bytes);

/* For the next job. If neither holds, it may begin in bands. */
bool grouper_takes(const struct grouper *grouper, const struct job *job);
bool grouper_reserves(const struct grouper *grouper, const struct job *job);

/* The second follows the first, unless that has closed the grouper for want of memory. */
bool grouper_make_room(struct grouper *grouper);
void grouper_prepare(struct grouper *grouper, const struct job *given, size_t jobs_left,
                     struct workspace *workspace);

/* These take the first job of `done` and of `declined`, which must have one. */
void grouper_deliver(struct grouper *grouper, struct workspace *workspace);
const struct job *grouper_take_declined(struct grouper *grouper);

/* How many of the team should rest. With every core busy, CUDA takes twice as long to start. */
int grouper_resting_threads(const struct grouper *grouper);

/* Call when a thread turns to something else. Once all have, a group need not wait to be full. */
void grouper_flush(struct grouper *grouper);

#endif
