#include "io/path.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool path_is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path)
{
    const char *base = path_base(path), *dot = strrchr(base, '.');
    return dot && dot != base ? dot : base + strlen(base);
}

const char *path_archive_extension(const char *path)
{
    static const char *const extensions[] = {".tar", ".tar.gz", ".tgz"};
    const char *name = path_base(path), *end = name + strlen(name);
    for (int i = 0; i < COUNT_OF(extensions); i++) {
        size_t length = strlen(extensions[i]);
        if (strlen(name) > length && strcasecmp(end - length, extensions[i]) == 0)
            return end - length;
    }
    return NULL;
}

enum format path_format(const char *path)
{
    const char *extension = path_extension(path);
    return *extension ? format_from_extension(extension + 1) : FORMAT_NONE;
}

void path_confine(char *path)
{
    char *end = path, *rest;
    for (char *part = strtok_r(path, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (strcmp(part, "..") == 0) {
            while (end > path && *--end != '/')
                continue;
        } else if (strcmp(part, ".") != 0) {
            size_t length = strlen(part);
            if (end > path)
                *end++ = '/';
            memmove(end, part, length);
            end += length;
        }
    }
    *end = '\0';
}

int64_t path_file_size(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) ? file.st_size : 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
