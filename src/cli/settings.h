/* What the values of the options mean. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "batch/job.h"
#include "cli/command.h"
#include "cli/progress.h"

struct settings {
    const struct command *command;
    struct filter filter;
    struct job_options options;
    struct engine_options engine;
    unsigned types; /* as types_read() gives them */
    int threads;
    int shard_index, shard_count; /* the index is from 0 */
    enum progress_mode progress;
};

/* Reads kernel files and the environment too. The settings need freeing even after a failure. */
bool settings_init(struct settings *settings, const struct command *command,
                   const struct warnings *warnings, struct gpufilter_error *error);
void settings_free(struct settings *settings);

#endif
