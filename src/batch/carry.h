/* Takes a picture's metadata from its reader to its target, as the job's options and steps say. */
#ifndef BATCH_CARRY_H
#define BATCH_CARRY_H

#include "batch/target.h"

/* For a planned target: moves what precedes the pixels to its picture, and adds what is missed to
 * the input's loss. Both fail if the metadata casts doubt on the place of what is to be hidden. */
bool carry_metadata(struct target *target, struct job_state *job, struct picture *input,
                    struct gpufilter_error *error);

/* Once the reader has finished: moves what it found on the way to the target's `late`. */
bool carry_late_metadata(struct target *target, struct job_state *job, struct picture *input,
                         struct gpufilter_error *error);

#endif
