/* Hidden names for unfinished outputs, recorded so that a signal handler can remove them. */
#ifndef IO_TEMPORARY_H
#define IO_TEMPORARY_H

#include <stdbool.h>
#include <sys/stat.h>

/* Starts zeroed, and must not move while it has a name. */
struct temporary {
    bool named;
    int folder; /* a descriptor that it does not own */
    char name[48];
    struct temporary *next;
};

/* These return -1 and set errno on failure, as the system calls behind them do. */

/* Returns the descriptor of a new file. */
int temporary_create(struct temporary *temporary, int folder, mode_t mode);

/* Gives a name to the file that the symbolic link `path` leads to. */
int temporary_link(struct temporary *temporary, int folder, const char *path);

/* Unless `replace`, fails with EEXIST rather than take the place of a file. */
int temporary_rename(struct temporary *temporary, const char *name, bool replace);

/* Takes the place of `name` only if that is still the file `expected`, with its size and date; else
 * fails with ESTALE. Where the file system cannot exchange two names, it takes the place of any. */
int temporary_supplant(struct temporary *temporary, const char *name, const struct stat *expected);

/* Within a folder, for any file. Fails with EEXIST rather than take the place of another. */
int rename_if_free(int folder, const char *from, const char *to);

/* Does nothing if it has no name. */
void temporary_remove(struct temporary *temporary);

/* Removes the files of all unfinished outputs. Safe in a signal handler, which must then end the
 * process. */
void temporary_abandon_all(void);

#endif
