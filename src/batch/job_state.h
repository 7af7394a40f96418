/* A job from its start to its report: its input and output, and the rules that hold between them,
 * whichever device carries the pixels across. */
#ifndef BATCH_JOB_STATE_H
#define BATCH_JOB_STATE_H

#include "batch/reporter.h"
#include "io/input.h"
#include "io/output.h"
#include "io/remnant.h"

/* The ends of a picture's way that are a GPU's, or would be if it had been given the job. */
struct gpu_halves {
    bool decodes, encodes;
};

/* Must not move between job_begin() and job_end() or job_abandon(). */
struct job_state {
    const struct job *job;
    const struct job_options *options; /* the job's */
    struct reporter *reporter;
    struct input input;
    struct file_reader *file;        /* NULL for an array */
    struct output *output;           /* likewise */
    struct file_writer *file_writer; /* may be NULL */
    struct job_result result;
    double start_ms;
    int progress; /* reported so far */
    struct warning_list warnings;
    const char *loss;        /* the first thing that the output will lack */
    bool drops_private_data; /* of the input's metadata */
    struct gpu_halves halves;
};

void job_begin(struct job_state *state, const struct job *job, struct reporter *reporter);

/* What the option "no-clobber" finds at the output's name; absent without that option. A job that
 * `resumes` finds only its own result. */
enum remnant job_earlier_output(const struct job *job);

/* Applies that option. If it is true, the job needs only job_end(). */
bool job_skip_if_done(struct job_state *state);

/* Whether the output is a file, named or in memory. */
bool job_encodes(const struct job *job);

/* Of the metadata; else what is left out is no loss. */
bool job_carries_all(const struct job *job);

/* Opens `input` alone, for a job from MEDIUM_FILE. */
bool job_open_file(struct job_state *state, struct gpufilter_error *error);

enum { MAX_LOADED_BYTES = 64 << 20 };

/* If `room` is given, a file up to that size that a GPU may decode is brought into it. */
bool job_open_input(struct job_state *state, struct buffer *room, struct gpufilter_error *error);

/* After a picture's last row: whether the input has another for the output. */
bool job_seek_picture(struct job_state *state, bool *found, struct gpufilter_error *error);

/* What is known of the input file stays. */
void job_close_input(struct job_state *state);

/* Call once the input is known to be an image, so that nothing is created for one that is not. An
 * archive has FORMAT_NONE. */
bool job_open_output(struct job_state *state, enum format format, struct gpufilter_error *error);

struct write_options job_write_options(struct job_state *state, enum format format);

/* Of reading and planning. Nothing is said before job_advance() or job_end(). */
struct warnings job_warnings(struct job_state *state);

/* Warns of what the output will lack; `loss` may be NULL. Then as job_check_loss(). */
bool job_accept_loss(struct job_state *state, const char *loss, struct gpufilter_error *error);

/* Fails if the output is open, and something would be lost for good since it replaces the input. */
bool job_check_loss(const struct job_state *state, struct gpufilter_error *error);

/* Reports that `rows` more of a picture `height` high are written. */
void job_advance(struct job_state *state, int rows, int height, bool ends_frame);

/* Keeps the first failure. */
void job_fail(struct job_state *state, enum job_side side, const struct gpufilter_error *error);

/* Ends and commits the output unless the job has failed or its input has changed, closes both ends,
 * and reports the warnings and the result. Call it with no lock held. */
void job_end(struct job_state *state);

/* For a job that has no output yet, and is to begin again: closes it without a word. */
void job_abandon(struct job_state *state);

#endif
