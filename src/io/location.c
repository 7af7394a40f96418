#include "io/location.h"

#include "base/common.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* as many as Linux follows */

/* The descriptor that `path` stands for, or -1. /dev/stdout is a link to one of these. */
static int descriptor_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (int i = 0; i < COUNT_OF(folders); i++) {
        size_t length = strlen(folders[i]);
        if (strncmp(path, folders[i], length) != 0)
            continue;
        char *end;
        unsigned long number = strtoul(path + length, &end, 10);
        if (end > path + length && *end == '\0' && number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

static void leave_folder(struct location *location)
{
    if (location->folder >= 0)
        close(location->folder);
    location->folder = -1;
}

/* Moves to `path`, which is relative to the present folder, if any, and is overwritten. */
static bool step_to(struct location *location, char *path)
{
    char *slash = strrchr(path, '/');
    char *name = slash ? slash + 1 : path;
    memcpy(location->name, name, strlen(name) + 1);
    *name = '\0';
    int folder = openat(location->folder >= 0 ? location->folder : AT_FDCWD, slash ? path : ".",
                        O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    leave_folder(location);
    location->folder = folder;
    return true;
}

/* Returns 0 or an errno value. */
static int follow(struct location *location, char path[PATH_MAX], bool may_be_link)
{
    for (int links = 0; links <= MAX_LINKS; links++) {
        location->descriptor = descriptor_named(path);
        if (location->descriptor >= 0) {
            leave_folder(location);
            return 0;
        }
        if (!step_to(location, path))
            return errno;
        if (!may_be_link)
            return 0;
        ssize_t length = readlinkat(location->folder, location->name, path, PATH_MAX - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : errno;
        path[length] = '\0';
    }
    return ELOOP;
}

static bool copy_path(char copy[PATH_MAX], const char *path, struct gpufilter_error *error)
{
    return memccpy(copy, path, '\0', PATH_MAX) ||
           FAIL_SYSTEM(error, ENAMETOOLONG, "cannot write: ");
}

bool location_find(struct location *location, const char *path, bool may_be_link,
                   struct gpufilter_error *error)
{
    location->folder = location->descriptor = -1;
    if (strcmp(path, "-") == 0) {
        location->descriptor = STDOUT_FILENO;
        return true;
    }
    char copy[PATH_MAX];
    if (!copy_path(copy, path, error))
        return false;
    int cause = follow(location, copy, may_be_link);
    if (cause == 0)
        return true;
    leave_folder(location);
    return cause == ENOENT
               ? FAIL_SYSTEM_AS(error, ENOENT, "cannot write: its folder does not exist")
               : FAIL_SYSTEM(error, cause, "cannot write: ");
}

bool location_is_spelt_otherwise(const struct location *location)
{
    struct dirent **entries;
    int count = scandirat(location->folder, ".", &entries, NULL, NULL);
    if (count < 0)
        return false;
    bool listed = false;
    for (int i = 0; i < count; i++) {
        listed |= strcmp(entries[i]->d_name, location->name) == 0;
        free(entries[i]);
    }
    free(entries);
    return !listed;
}

bool make_folders_above(const char *path, struct gpufilter_error *error)
{
    char folder[PATH_MAX];
    if (!copy_path(folder, path, error))
        return false;
    char *last_slash = strrchr(folder, '/');
    if (!last_slash)
        return true;
    last_slash[1] = '\0';
    for (char *slash = strchr(folder + strspn(folder, "/"), '/'); slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(folder, F_OK) < 0 && mkdir(folder, 0777) < 0 && errno != EEXIST)
            return FAIL_SYSTEM(error, errno, "cannot create its folder: ");
        *slash = '/';
    }
    return true;
}
