/* The command line as it was typed. settings.h gives it its meaning. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "base/diagnostics.h"

#include <stdio.h>

struct texts {
    const char **items;
    int count;
};

/* Borrows from argv. An option that was not given is NULL, false or empty. */
struct command {
    struct texts operands;

    struct texts kernels, regions, boxes;
    const char *border, *alpha, *unmatched, *grow;
    bool linear, gray;

    const char *output, *format, *quality, *compression, *background, *raw, *max_pixels;
    const char *page, *subsample, *range, *metadata;
    bool srgb, strip, force, preserve_date, lossless, bilevel, progressive, optimize;

    const char *output_dir, *suffix, *shard, *types;
    struct texts lists;
    bool parents, in_place, recursive, null, no_clobber, dry_run;

    const char *device, *variant, *codec, *jobs;
    bool looped, unrolled;

    const char *progress, *report;
    bool verbose, quiet;

    const char *show;
    bool list, list_variants, help, version;
};

/* Starts from a zeroed command, which needs freeing even after a failure. */
bool command_parse(struct command *command, int argc, char **argv, struct gpufilter_error *error);
void command_free(struct command *command);

/* The value of --regions, or NULL. */
const char *command_boxes(const struct command *command);

void command_print_help(FILE *stream);

#endif
