/* What the values of the options mean. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "batch/pipeline.h"
#include "cli/command.h"
#include "cli/progress.h"

struct settings {
    const struct command *command;
    struct filter filter;
    struct pipeline_options pipeline;
    enum format format;           /* from --format, else FORMAT_NONE */
    unsigned types;               /* a bit for each format whose extensions -r takes */
    int shard_index, shard_count; /* the index is from 0 */
    enum progress_mode progress;
};

/* Reads kernel files and the environment too. The settings point into themselves, so they cannot be
 * moved, and need freeing even after a failure. */
bool settings_init(struct settings *settings, const struct command *command,
                   const struct warnings *warnings, struct gpufilter_error *error);
void settings_free(struct settings *settings);

#endif
