/* Makes sure, before anything is written, that no file stands in another's way. */
#ifndef CLI_COLLISIONS_H
#define CLI_COLLISIONS_H

#include "batch/job.h"
#include "cli/command.h"

/* Fails with GPUFILTER_INVALID if two outputs are one file, or an output is an input that is not
 * meant to be replaced, or a batch would replace its overlay, or the report is any file in use, or
 * a link hides which name has a job's boxes. Sets `needless[i]` for a job that repeats another and,
 * under -n, for one whose input is another's finished output. Neither result depends on the order
 * of the jobs. Also sets each job's `output.is_new` and `input.size`. */
bool collisions_check(const struct command *command, const struct filter *filter, struct job *jobs,
                      size_t count, bool *needless, struct gpufilter_error *error);

#endif
