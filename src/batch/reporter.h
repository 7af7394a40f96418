/* Passes news from any thread to the observer, one call at a time. */
#ifndef BATCH_REPORTER_H
#define BATCH_REPORTER_H

#include "batch/job.h"

#include <pthread.h>

struct reporter {
    const struct observer *observer;
    pthread_mutex_t lock;
    int64_t progress; /* PROGRESS_PER_JOB for each job done */
    int64_t frames_done;
    _Atomic bool has_told_of_private_data; /* which is done once in a run */
};

struct reporter reporter_for(const struct observer *observer);

/* Progress is counted in integers, so that the parts of a job add up to exactly one. */
enum { PROGRESS_PER_JOB = 1 << 16 };

void report_warning(struct reporter *reporter, const struct job *job, enum job_side side,
                    const char *message);
void report_progress(struct reporter *reporter, int progress, int frames);
void report_result(struct reporter *reporter, const struct job *job,
                   const struct job_result *result);

/* A job's warnings, each once. The reporter's lock guards it. Starts zeroed; free() its `texts`. */
struct warning_list {
    struct byte_list texts; /* each is a byte for its phase, and a string */
    size_t reported;        /* of those bytes */
    bool is_incomplete;     /* for want of memory */
};

/* One thread at a time reads a job and one writes it, so only within a phase is there an order. */
enum warning_phase { PHASE_READING, PHASE_WRITING, PHASES };

void warning_list_add(struct reporter *reporter, struct warning_list *list,
                      enum warning_phase phase, const char *message);

/* Reports those that are new, phase by phase, as being about the job's input. */
void report_warning_list(struct reporter *reporter, const struct job *job,
                         struct warning_list *list);

#endif
