/* Finds a batch's inputs, in operands, lists and folders. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "cli/settings.h"

struct named_input {
    char *path;
    size_t own_name; /* where the part of `path` that -d keeps begins */
    int failure;     /* errno, if it is a folder that cannot be used */
};

struct inputs {
    struct named_input *items;
    size_t count, capacity;
    struct passed_over {
        size_t count;    /* of the pictures in folders that are left out for their format */
        size_t readable; /* of those */
        char *first;
    } passed_over;
    size_t archives_passed; /* in folders */
    size_t sidecars_named;  /* in operands and lists, and left out */
};

/* Adds to zeroed inputs, which need freeing even after a failure. Operands come first, then lists;
 * each folder's files are sorted by name. */
bool inputs_gather(struct inputs *inputs, const struct settings *settings,
                   const struct warnings *warnings, struct gpufilter_error *error);

/* Likewise the .txt files in and below the folder of --regions. */
bool inputs_gather_labels(struct inputs *labels, const struct command *command,
                          struct gpufilter_error *error);

void inputs_free(struct inputs *inputs);

#endif
