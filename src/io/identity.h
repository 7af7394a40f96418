/* Which file a name stands for, even through folders that do not exist yet. */
#ifndef IO_IDENTITY_H
#define IO_IDENTITY_H

#include "base/diagnostics.h"

#include <limits.h>
#include <sys/stat.h>

struct identity {
    char *path; /* absolute, and without links, "." or ".."; the caller frees it */
    bool exists;
    bool is_vacant; /* plainly so: not even a dangling link has the name */
    bool is_device; /* such as /dev/null or a terminal, which has no contents to lose */
    bool has_one_link;
    dev_t device;
    ino_t inode;
    off_t size; /* of a regular file, else 0 */
};

/* Remembers the last folder, since a batch's names come in runs. Starts zeroed. */
struct resolver {
    bool has_folder;
    bool is_reachable, is_missing; /* as it is named; and both so and resolved */
    char folder[PATH_MAX], resolved[PATH_MAX];
};

bool identity_find(struct resolver *resolver, const char *name, struct identity *identity,
                   struct gpufilter_error *error);

/* An order in which the names of one file, hard links among them, are equal. */
int identity_compare(const struct identity *a, const struct identity *b);

/* Looks again at two that compared equal. While another shard replaces files, one file's inode
 * number may have passed to another between the two looks. */
bool identity_confirm(const struct identity *a, const struct identity *b);

/* Whether two names lead to one entry of one folder, as opposed to two hard links. */
bool identity_is_one_link(const struct identity *a, const struct identity *b);

/* Whether two looks found one file with one size and date of modification. */
bool file_is_same_version(const struct stat *before, const struct stat *after);

/* Also sees a writer that restores the date, but takes a new name or mode for a change too. */
bool file_is_untouched(const struct stat *before, const struct stat *after);

#define FAIL_INPUT_CHANGED(error, how)                                                             \
    FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_INPUT_CHANGED,                               \
             "was %s while it was in work, so nothing is written", how)

#endif
