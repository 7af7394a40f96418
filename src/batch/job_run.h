/* A job as a series of actions that any thread may take. Everything here but action_perform() is
 * called with the scheduler's lock held, and action_perform() touches only what its action has
 * claimed. */
#ifndef BATCH_JOB_RUN_H
#define BATCH_JOB_RUN_H

#include "batch/frame.h"

enum action_kind {
    ACTION_NONE,
    ACTION_OPEN,   /* the next frame's header, and for the first the two files */
    ACTION_READ,   /* the next band; one thread at a time opens or reads */
    ACTION_FILTER, /* filter and encode a band */
    ACTION_GATHER, /* the oldest early band, for the final stage */
    ACTION_CUT,    /* a final band from those; one thread at a time gathers or cuts */
    ACTION_WRITE,  /* the oldest final band; one thread at a time */
    ACTION_CLOSE,  /* commit and report, once no other action is left */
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
    struct outlook outlook; /* as the job began */
    bool is_open;           /* its input; the reading thread's */
    /* A frame belongs to one of these, and after that to its last band. */
    struct frame *frame;    /* being read */
    struct frame *gathered; /* of two stages, until the final one has ended */
    size_t peak_bytes;      /* what the first frame takes with one band */

    bool reading;     /* a thread is doing so */
    bool input_ended; /* well or not; the bands already read are still written */
    bool stopped;     /* they are not */
    int actions_claimed;

    struct band_queue queues[STAGES];
    struct queued_band *spare_bands[STAGES]; /* apart, lest all grow to the larger kind */
    struct frame *spare_frames;
};

struct action {
    enum action_kind kind;
    struct job_run *run;
    struct queued_band *band;
    struct frame *frame;
    bool input_ended;
    enum job_side failed;
    struct gpufilter_error error;
    double decode_ms, filter_ms, encode_ms;
};

void run_start(struct job_run *run, const struct job *job, struct outlook outlook,
               struct reporter *reporter);

/* The most urgent action. Finishing bands comes before reading more, so memory stays small, a band
 * stays in its thread's cache, and a thread that waits for input leaves nothing undone. */
enum action_kind run_next_action(const struct job_run *run);

/* ACTION_OPEN or ACTION_READ if that could begin now, however urgent the rest; else ACTION_NONE. */
enum action_kind run_next_input_action(const struct job_run *run);

void action_claim(struct action *action, struct job_run *run, enum action_kind kind);
void action_perform(struct action *action, struct workspace *workspace);
void action_settle(struct action *action);

/* Of a run that is not active. */
void run_free(struct job_run *run);

#endif
