/* The plan for one picture of a job: what it is, the chain that it goes through, and what it
 * becomes. Both devices work from it. */
#ifndef BATCH_TARGET_H
#define BATCH_TARGET_H

#include "batch/job_state.h"
#include "batch/profiles.h"

struct target {
    struct reader *reader;                  /* NULL for an array, and after target_end_input() */
    const struct known_profile *conversion; /* whose tables the chain has, or NULL */
    struct chain chain;
    struct resize_cache *weights; /* from which that borrows */
    struct picture picture;       /* for writer_open(); of FORMAT_NONE for an array */
    struct metadata late;         /* for writer_finish() */
    bool knows_orientation;       /* the input stated one before its pixels */
    double input_aspect;          /* of its pixels as displayed, if they are oblong; else 0 */
    bool keeps_coefficients;      /* the input's, outside any regions */
};

/* Reads the header of the job's next picture, and takes no memory for pixels. The target starts
 * zeroed, and needs target_free() even after a failure. */
bool target_open(struct target *target, struct job_state *job, struct engine *engine,
                 struct gpufilter_error *error);

/* Once the reader has finished: takes what it found on the way, and frees it. */
bool target_end_input(struct target *target, struct job_state *job, struct gpufilter_error *error);

/* For a job that encodes. Opens its output, unless an earlier picture has, and a writer. Returns
 * the side that it failed on. */
enum job_side target_open_writer(struct target *target, struct job_state *job, struct sink sink,
                                 struct writer **writer, struct gpufilter_error *error);

/* Those of its writer. They point into the target. */
struct write_options target_write_options(const struct target *target, struct job_state *job);

void target_free(struct target *target);

#endif
