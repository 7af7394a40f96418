/* Gives each job the boxes that --regions has for its input. */
#ifndef CLI_REGIONS_H
#define CLI_REGIONS_H

#include "cli/inputs.h"
#include "cli/name_index.h"

/* What the jobs' boxes point into. Starts zeroed, and needs freeing even after a failure. */
struct regions {
    struct detection *boxes;
    struct name_index label_files;
};

/* Reads and checks the table or the labels, and writes nothing. Give it the jobs of every shard,
 * finished or not, in the order of `inputs`, which are empty for a single job: a row that is for
 * none of them is refused, unless --unmatched says otherwise. */
bool regions_assign(struct regions *regions, const struct command *command,
                    const struct inputs *inputs, struct job *jobs, size_t job_count,
                    const struct warnings *warnings, struct gpufilter_error *error);

void regions_warn_of_jobs_without(const struct command *command, const struct job *jobs,
                                  size_t job_count, const struct warnings *warnings);

void regions_free(struct regions *regions);

#endif
