#include "io/identity.h"

#include "io/path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* as many as Linux follows */

static void leave_folder(char *resolved)
{
    char *slash = strrchr(resolved, '/');
    if (slash)
        *slash = '\0';
}

/* Follows `name` from the folder `resolved`, in which the root is "". Unlike realpath(), takes what
 * is missing as a folder to come. Fails for a name that loops or grows too long. */
static bool follow(char resolved[PATH_MAX], const char *name)
{
    char pending[PATH_MAX], target[PATH_MAX], *rest = pending;
    if (snprintf(pending, PATH_MAX, "%s", name) >= PATH_MAX)
        return false;
    for (int links = 0; rest;) {
        const char *part = strsep(&rest, "/");
        if (strcmp(part, "..") == 0)
            leave_folder(resolved);
        if (!*part || strcmp(part, ".") == 0 || strcmp(part, "..") == 0)
            continue;
        int used = (int)strlen(resolved);
        if (snprintf(resolved + used, PATH_MAX - used, "/%s", part) >= PATH_MAX - used)
            return false;

        int size = (int)readlink(resolved, target, PATH_MAX - 1);
        if (size <= 0)
            continue;
        if (++links > MAX_LINKS ||
            snprintf(target + size, PATH_MAX - size, "/%s", rest ? rest : "") >= PATH_MAX - size)
            return false;
        resolved[*target == '/' ? 0 : used] = '\0';
        rest = memcpy(pending, target, strlen(target) + 1);
    }
    return true;
}

static bool enter_folder_of(struct resolver *resolver, const char *name)
{
    int length = (int)(path_base(name) - name);
    if (length >= PATH_MAX)
        return false;
    if (resolver->has_folder && !resolver->folder[length] &&
        strncmp(resolver->folder, name, length) == 0)
        return true;
    resolver->has_folder = false;
    snprintf(resolver->folder, PATH_MAX, "%.*s", length, name);
    if (*name != '/' && !getcwd(resolver->resolved, PATH_MAX))
        return false;
    if (*name == '/' || strcmp(resolver->resolved, "/") == 0)
        *resolver->resolved = '\0';
    resolver->has_folder = follow(resolver->resolved, resolver->folder);
    resolver->is_reachable = access(length ? resolver->folder : ".", F_OK) == 0;
    resolver->is_missing =
        !resolver->is_reachable && *resolver->resolved && access(resolver->resolved, F_OK) != 0;
    return resolver->has_folder;
}

/* Most names are plainly a file or nothing, which one system call tells. Then this completes
 * `resolved`, and leaves the mode 0 for nothing. */
static bool look_directly(const struct resolver *resolver, const char *name,
                          char resolved[PATH_MAX], struct stat *status)
{
    const char *base = path_base(name);
    if (!*base || strcmp(base, ".") == 0 || strcmp(base, "..") == 0 ||
        snprintf(resolved, PATH_MAX, "%s/%s", resolver->resolved, base) >= PATH_MAX)
        return false;
    if (!resolver->is_reachable)
        return resolver->is_missing;
    return lstat(name, status) == 0 ? !S_ISLNK(status->st_mode) : errno == ENOENT;
}

bool identity_find(struct resolver *resolver, const char *name, struct identity *identity,
                   struct gpufilter_error *error)
{
    char resolved[PATH_MAX];
    struct stat status = {0};
    bool has_folder = enter_folder_of(resolver, name);
    bool is_plain = has_folder && look_directly(resolver, name, resolved, &status);
    bool followed =
        is_plain ||
        (has_folder && follow(memcpy(resolved, resolver->resolved, strlen(resolver->resolved) + 1),
                              path_base(name)));
    /* A name that cannot be followed stands for itself. */
    *identity = (struct identity){.path = strdup(followed ? resolved : name),
                                  .is_vacant = is_plain && status.st_mode == 0};
    if (!identity->path)
        return FAIL_NO_MEMORY(error);
    if (is_plain ? status.st_mode != 0
                 : stat(identity->path, &status) == 0 || stat(name, &status) == 0) {
        identity->exists = true;
        identity->is_device = S_ISCHR(status.st_mode);
        identity->has_one_link = S_ISREG(status.st_mode) && status.st_nlink == 1;
        identity->device = status.st_dev;
        identity->inode = status.st_ino;
        identity->size = S_ISREG(status.st_mode) ? status.st_size : 0;
    }
    return true;
}

int identity_compare(const struct identity *a, const struct identity *b)
{
    if (a->exists != b->exists)
        return a->exists ? -1 : 1;
    if (!a->exists)
        return strcmp(a->path, b->path);
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

bool identity_confirm(const struct identity *a, const struct identity *b)
{
    struct stat first, second;
    if (strcmp(a->path, b->path) == 0 || stat(a->path, &first) != 0 || stat(b->path, &second) != 0)
        return true;
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool identity_is_one_link(const struct identity *a, const struct identity *b)
{
    return a->has_one_link && b->has_one_link && identity_compare(a, b) == 0 &&
           identity_confirm(a, b);
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool file_is_same_version(const struct stat *before, const struct stat *after)
{
    return before->st_dev == after->st_dev && before->st_ino == after->st_ino &&
           before->st_size == after->st_size && is_same_time(before->st_mtim, after->st_mtim);
}

bool file_is_untouched(const struct stat *before, const struct stat *after)
{
    /* Replacing another of its links, as a batch may, moves that time on too. */
    bool has_one_name = before->st_nlink == 1 && after->st_nlink == 1;
    return file_is_same_version(before, after) &&
           (!has_one_name || is_same_time(before->st_ctim, after->st_ctim));
}
