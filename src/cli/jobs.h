/* Turns the command into jobs: which input goes to which output. */
#ifndef CLI_JOBS_H
#define CLI_JOBS_H

#include "batch/archives.h"
#include "cli/inputs.h"
#include "cli/regions.h"
#include "cli/settings.h"

struct job_list {
    struct inputs inputs;        /* of a batch; those with a failure have no job */
    struct job *jobs;            /* owning their outputs, and borrowing their inputs */
    size_t count, archive_count; /* the last so many are archives, by their names */
    struct regions regions;
};

/* Writes nothing. Starts from a zeroed list, which needs freeing even after a failure. */
bool job_list_init(struct job_list *list, const struct settings *settings,
                   const struct warnings *warnings, struct gpufilter_error *error);
void job_list_free(struct job_list *list);

/* Fails if an option does not go with archives. */
bool check_archive_options(const struct command *command, struct gpufilter_error *error);

/* For a member_planner whose context is the settings. */
bool plan_archive_member(const void *context, const char *name, struct bytes data,
                         struct member_plan *plan);

#endif
