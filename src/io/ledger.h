/* The files that a run has written, so that it never replaces one. Only the file system knows which
 * names it takes for the same, so they are told by inode number. For any thread. */
#ifndef IO_LEDGER_H
#define IO_LEDGER_H

#include <stddef.h>
#include <sys/stat.h>

struct ledger;

/* With room for `most` files. NULL without memory. */
struct ledger *ledger_new(size_t most);
void ledger_free(struct ledger *ledger);

/* Call before `file` takes the name `path`, which is borrowed. */
void ledger_add(struct ledger *ledger, const struct stat *file, const char *path);

/* The name under which the file at `path` was written, or NULL if it is not the run's. */
const char *ledger_find(struct ledger *ledger, const char *path);

#endif
