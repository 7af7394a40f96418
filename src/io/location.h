/* Where an output's path really leads. */
#ifndef IO_LOCATION_H
#define IO_LOCATION_H

#include "base/diagnostics.h"

#include <limits.h>

/* Either a name in a folder, or one of the process's descriptors; the other is -1. */
struct location {
    int folder; /* for the caller to close */
    char name[PATH_MAX];
    int descriptor;
};

/* Follows symbolic links, dangling ones too, if the name `may_be_link`. "-", /dev/stdout and
 * /dev/fd/N give a descriptor. */
bool location_find(struct location *location, const char *path, bool may_be_link,
                   struct gpufilter_error *error);

/* Whether the folder's listing lacks the name, so that a file which answers to it has another.
 * Reads the whole folder. */
bool location_is_spelt_otherwise(const struct location *location);

/* Creates the missing folders above `path`. */
bool make_folders_above(const char *path, struct gpufilter_error *error);

#endif
