/* Passes news from any thread to the observer, one call at a time. */
#ifndef BATCH_REPORTER_H
#define BATCH_REPORTER_H

#include "batch/pipeline.h"

#include <pthread.h>

/* The hashes of the latest few. Starts zeroed. */
struct said_warnings {
    uint64_t hashes[8];
    unsigned count;
};

/* Starts zeroed but for `observer` and `lock`. */
struct reporter {
    const struct observer *observer;
    pthread_mutex_t lock;
    int64_t progress; /* PROGRESS_PER_JOB for each job done */
    int64_t frames_done;
    struct said_warnings said; /* of those that are given once in a run */
};

/* Progress is counted in integers, so that the parts of a job add up to exactly one. */
enum { PROGRESS_PER_JOB = 1 << 16 };

/* `file` may be NULL. */
void report_warning(struct reporter *reporter, const char *file, const char *message);
/* Unless it is among those `said`, which the reporter's lock guards. */
void report_warning_once(struct reporter *reporter, struct said_warnings *said, const char *file,
                         const char *message);
void report_progress(struct reporter *reporter, int progress, int frames);
void report_result(struct reporter *reporter, const struct job *job,
                   const struct job_result *result);

/* For warnings that are about no one file. */
struct warnings reporter_warnings(struct reporter *reporter);

#endif
