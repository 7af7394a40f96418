/* What a file takes over from the one that it replaces: owner, group, mode, access list and
 * extended attributes. No one gains access by the change, but the user who makes it. */
#ifndef IO_ATTRIBUTES_H
#define IO_ATTRIBUTES_H

#include "base/diagnostics.h"

#include <linux/limits.h>
#include <sys/stat.h>

struct attributes {
    uid_t owner;
    mode_t mode;
    bool group_lost, narrowed;
    int loss;                           /* errno of the first extended attribute not copied */
    char lost_name[XATTR_NAME_MAX + 1]; /* and its name */
};

/* The first two set errno when they fail. */

/* Call on the new file before it is written. `path` names the old one. */
bool attributes_copy(struct attributes *attributes, int descriptor, const char *path,
                     const struct stat *old);

/* Call once it is written, since writing clears part of a mode. */
bool attributes_finish(const struct attributes *attributes, int descriptor);

/* Tells what could not be kept. */
void attributes_warn(const struct attributes *attributes, const struct warnings *warnings);

#endif
