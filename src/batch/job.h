/* A job from its start to its report: the two files, and the rules that hold between them, whatever
 * carries the pixels across. */
#ifndef BATCH_JOB_H
#define BATCH_JOB_H

#include "batch/reporter.h"
#include "io/input.h"
#include "io/output.h"
#include "io/remnant.h"

/* The parts of a picture's coding that are a GPU's, or would be if it had been given the job. */
struct gpu_halves {
    bool decodes, encodes;
};

/* Must not move between job_begin() and job_end(). */
struct job_state {
    const struct job *job;
    const struct pipeline_options *options;
    struct reporter *reporter;
    struct input input;
    struct output *output;
    struct file_writer *file_writer; /* may be NULL */
    struct job_result result;
    double start_ms;
    int progress; /* reported so far */
    struct said_warnings said;
    bool loses_blocks; /* for good, once the output is in place */
    struct gpu_halves halves;

    bool holds_warnings; /* of job_warn(), which then gathers them here, each ending in a 0 */
    struct byte_list held_warnings;
    size_t released_bytes;
    bool lost_warning; /* for want of memory */
};

void job_begin(struct job_state *state, const struct job *job,
               const struct pipeline_options *options, struct reporter *reporter);

/* What --no-clobber finds at the output's name; absent without that option. */
enum remnant job_earlier_output(const struct job *job, const struct pipeline_options *options);

/* Applies --no-clobber. If it is true, the job needs only job_end(). */
bool job_skip_if_done(struct job_state *state);

/* The options of the input's reader and the output's writer, with warnings that name the file. */
struct read_options job_read_options(struct job_state *state);
struct write_options job_write_options(struct job_state *state, enum format format);
struct warnings job_warnings(struct job_state *state);

/* Names the input, and does not repeat itself for each frame of a stream. */
void job_warn(struct job_state *state, const char *message);

/* Gives the warnings that had been held when `held_warnings` had the size `end`, and holds no more.
 */
void job_release_warnings(struct job_state *state, size_t end);

/* Call once the input is known to be an image, so that nothing is created for one that is not. */
bool job_open_output(struct job_state *state, enum format format, struct gpufilter_error *error);

/* Fails if what `loss` tells of would be lost for good. Needs the output open. */
bool job_allow_loss(struct job_state *state, const char *loss, struct gpufilter_error *error);

/* Likewise, but else warns of it. It may be NULL. */
bool job_accept_loss(struct job_state *state, const char *loss, struct gpufilter_error *error);

/* Takes a `drops_blocks` flag. The first job of a run to replace such an input warns as it ends.
 * Needs the output open. */
void job_note_dropped_blocks(struct job_state *state, bool drops_blocks);

/* Reports that `rows` more of a picture `height` high are written. */
void job_advance(struct job_state *state, int rows, int height, bool ends_frame);

/* Keeps the first failure. `file` is the job's input or output. */
void job_fail(struct job_state *state, const char *file, const struct gpufilter_error *error);

/* Ends and commits the output unless the job has failed, closes both files and reports the result.
 * Call it with no lock held. */
void job_end(struct job_state *state);

#endif
