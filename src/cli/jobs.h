/* Turns the command into jobs: which input goes to which output. */
#ifndef CLI_JOBS_H
#define CLI_JOBS_H

#include "cli/inputs.h"
#include "cli/regions.h"
#include "cli/settings.h"

struct job_list {
    struct inputs inputs; /* of a batch; those with a failure have no job */
    struct job *jobs;     /* owning their outputs, and borrowing their inputs */
    size_t count;
    struct regions regions;
};

/* Writes nothing. Starts from a zeroed list, which needs freeing even after a failure. */
bool job_list_init(struct job_list *list, const struct settings *settings,
                   const struct warnings *warnings, struct gpufilter_error *error);
void job_list_free(struct job_list *list);

#endif
