/* What a picture becomes on its way from a reader to a writer. */
#ifndef BATCH_TARGET_H
#define BATCH_TARGET_H

#include "batch/job.h"

struct target {
    struct chain chain;
    struct picture picture; /* for writer_open() */
    bool knows_orientation; /* the input stated one before its pixels */
    bool keeps_blocks;      /* of a JPEG, outside the regions */
};

/* Takes the metadata out of `input`, so that what its reader adds later can be told from it, and
 * adds to its `loss`. The target starts zeroed, and needs target_free() even after a failure. */
bool target_init(struct target *target, struct job_state *job, struct picture *input,
                 struct gpufilter_error *error);

/* Moves what the reader has found since the last call to `metadata`, corrected for the output.
 * After reader_finish(), that is what writer_finish() needs. */
bool target_take_metadata(const struct target *target, struct job_state *job, struct picture *input,
                          struct metadata *metadata, struct gpufilter_error *error);

void target_free(struct target *target);

#endif
