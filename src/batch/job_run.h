/* A job as a series of tasks that any thread may take. Everything here but task_perform() is called
 * with the scheduler's lock held, and task_perform() touches only what its task has claimed. */
#ifndef BATCH_JOB_RUN_H
#define BATCH_JOB_RUN_H

#include "batch/frame.h"

enum task_kind {
    TASK_NONE,
    TASK_OPEN,   /* the next frame's header, and for the first the two files */
    TASK_READ,   /* the next band; one thread at a time opens or reads */
    TASK_FILTER, /* filter and encode a band */
    TASK_GATHER, /* the oldest early band, for the final stage */
    TASK_CUT,    /* a final band from those; one thread at a time gathers or cuts */
    TASK_WRITE,  /* the oldest final band; one thread at a time */
    TASK_CLOSE,  /* commit and report, once no other task is left */
};

/* The bands of a stage that are in flight, oldest first. No filter has begun on those from
 * `unfiltered` on. */
struct band_queue {
    struct queued_band *first, *last, *unfiltered;
    int count;
    bool is_emptied; /* a thread is gathering, cutting or writing */
};

/* Starts zeroed, and serves one job after another so that its memory is used again. */
struct job_run {
    bool active;
    struct job_state job;
    size_t jobs_left;         /* counting this one */
    struct file_reader *file; /* the reading thread's; NULL until the input is open */
    /* A frame belongs to one of these, and after that to its last band. */
    struct frame *frame;    /* being read */
    struct frame *gathered; /* of two stages, until the final one has ended */
    size_t peak_bytes;      /* what the first frame takes with one band */

    bool reading;     /* a thread is doing so */
    bool input_ended; /* well or not; the bands already read are still written */
    bool stopped;     /* they are not */
    int tasks_claimed;

    struct band_queue queues[STAGES];
    struct queued_band *spare_bands[STAGES]; /* apart, lest all grow to the larger kind */
    struct frame *spare_frames;
};

struct job_task {
    enum task_kind kind;
    struct job_run *run;
    struct queued_band *band;
    struct frame *frame;
    bool input_ended;
    const char *error_file; /* NULL unless it failed */
    struct gpufilter_error error;
    double decode_ms, filter_ms, encode_ms;
};

void run_start(struct job_run *run, const struct job *job, size_t jobs_left,
               const struct pipeline_options *options, struct reporter *reporter);

/* The most urgent task. Finishing bands comes before reading more, so memory stays small, a band
 * stays in its thread's cache, and a thread that waits for input leaves nothing undone. */
enum task_kind run_next_task(const struct job_run *run);

/* TASK_OPEN or TASK_READ if that could begin now, however urgent the rest; else TASK_NONE. */
enum task_kind run_next_input_task(const struct job_run *run);

void task_claim(struct job_task *task, struct job_run *run, enum task_kind kind);
void task_perform(struct job_task *task, struct workspace *workspace);
void task_settle(struct job_task *task);

/* Of a run that is not active. */
void run_free(struct job_run *run);

#endif
