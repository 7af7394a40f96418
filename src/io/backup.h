/* Keeps a picture that an output would take the place of, under a name that nothing else has. */
#ifndef IO_BACKUP_H
#define IO_BACKUP_H

#include "io/location.h"
#include "io/mark.h"

/* Whether the file at `path` may be the only one of some picture: it is neither a copy that we made
 * of another file, nor just what is to replace it. */
bool backup_is_needed(const char *path, const struct digest *replacement);

struct backup {
    char name[NAME_MAX + 1];
};

/* Renames the file to NAME.~N~, which a pattern for its extension does not find. Sets errno when it
 * fails. */
bool backup_make(struct backup *backup, const struct location *file);

/* Gives it its name again, unless that has been taken. Leaves errno alone. */
void backup_undo(const struct backup *backup, const struct location *file);

#endif
