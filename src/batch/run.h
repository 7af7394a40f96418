/* A job as a series of tasks that any thread may take. Everything here but task_perform() is called
 * with the scheduler's lock held, and task_perform() touches only what its task has claimed. */
#ifndef BATCH_RUN_H
#define BATCH_RUN_H

#include "batch/frame.h"

enum task_kind {
    TASK_NONE,
    TASK_OPEN,   /* the next frame's header, and for the first the two files */
    TASK_READ,   /* the next band; one thread at a time opens or reads */
    TASK_FILTER, /* filter and encode a band */
    TASK_WRITE,  /* the oldest band; one thread at a time */
    TASK_CLOSE,  /* commit and report, once no other task is left */
};

struct queued_band;

/* Starts zeroed, and serves one job after another so that its memory is used again. */
struct run {
    bool active;
    struct job_state job;
    size_t jobs_left;         /* counting this one */
    struct file_reader *file; /* the reading thread's; NULL until the input is open */
    struct frame *frame;      /* being read; after that it belongs to its last band */
    size_t peak_bytes;        /* what the first frame takes with one band */

    bool reading, writing; /* a thread is doing so */
    bool input_ended;      /* well or not; the bands already read are still written */
    bool stopped;          /* they are not */
    int tasks_claimed;

    /* The bands in flight, oldest first. No filter has begun on those from `unfiltered` on. */
    struct queued_band *first, *last, *unfiltered;
    int band_count;

    struct queued_band *spare_bands;
    struct frame *spare_frames;
};

struct run_task {
    enum task_kind kind;
    struct run *run;
    struct queued_band *band;
    struct frame *frame;
    bool input_ended;
    const char *error_file; /* NULL unless it failed */
    struct gpufilter_error error;
    variant_set variants;
    double decode_ms, filter_ms, encode_ms;
};

void run_start(struct run *run, const struct job *job, size_t jobs_left,
               const struct pipeline_options *options, struct reporter *reporter);

/* The most urgent task. Finishing bands comes before reading more, so memory stays small, a band
 * stays in its thread's cache, and a thread that waits for input leaves nothing undone. */
enum task_kind run_next_task(const struct run *run);

/* TASK_OPEN or TASK_READ if that could begin now, however urgent the rest; else TASK_NONE. */
enum task_kind run_next_input_task(const struct run *run);

void task_claim(struct run_task *task, struct run *run, enum task_kind kind);
void task_perform(struct run_task *task, struct workspace *workspace);
void task_settle(struct run_task *task);

/* Of a run that is not active. */
void run_free(struct run *run);

#endif
