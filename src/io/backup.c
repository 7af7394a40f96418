#include "io/backup.h"

#include "codec/codec.h"
#include "io/path.h"
#include "io/temporary.h"

#include <errno.h>
#include <stdio.h>

bool backup_is_needed(const char *path, const struct digest *replacement)
{
    struct mark mark;
    if (mark_find(&mark, path) && mark.recipe_count == 0)
        return false;
    struct digest old;
    if (!digest_of_file(&old, path))
        return true;
    mark = mark_for(&old);
    /* Under a name that is none of ours it may be a raw file or a video, of any signature. */
    struct bytes start = {old.start, MIN(old.size, sizeof old.start)};
    return (path_format(path) == FORMAT_NONE ? old.size > 0 : file_may_be_picture(start)) &&
           !mark_fits(&mark, replacement);
}

bool backup_make(struct backup *backup, const struct location *file)
{
    enum { LONGEST_STEM = NAME_MAX - sizeof ".~4294967295~" };
    for (unsigned number = 1;; number++) {
        snprintf(backup->name, sizeof backup->name, "%.*s.~%u~", LONGEST_STEM, file->name, number);
        if (rename_if_free(file->folder, file->name, backup->name) == 0)
            return true;
        if (errno != EEXIST)
            return false;
    }
}

void backup_undo(const struct backup *backup, const struct location *file)
{
    int cause = errno;
    rename_if_free(file->folder, backup->name, file->name);
    errno = cause;
}
