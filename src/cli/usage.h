/* Which options and operands go together. */
#ifndef CLI_USAGE_H
#define CLI_USAGE_H

#include "cli/command.h"

/* Whether outputs are named after their inputs, by -d, --suffix or --in-place. */
bool usage_is_batch(const struct command *command);

/* Whether text is wanted, from --list, --list-variants or --show, in place of a job. */
bool usage_is_query(const struct command *command);

/* Fails with GPUFILTER_INVALID unless the command is a query, a batch, or one input and one
 * output. */
bool usage_check(const struct command *command, struct gpufilter_error *error);

#endif
