#include "cli/sidecar.h"

#include "io/path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIGNATURE_BYTES = 4 };

#define APPLE_DOUBLE "\0\5\x16\7"

static bool has_apple_double_name(const char *path)
{
    return strncmp(path_base(path), "._", strlen("._")) == 0;
}

static bool is_empty_or_begins_with(const char *path, const char signature[SIGNATURE_BYTES])
{
    struct stat file;
    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode))
        return false;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    char start[SIGNATURE_BYTES];
    ssize_t size = read(descriptor, start, sizeof start);
    close(descriptor);
    return size == 0 || (size == sizeof start && memcmp(start, signature, sizeof start) == 0);
}

bool is_sidecar_file(const char *path)
{
    if (strcmp(path_base(path), ".DS_Store") == 0)
        return is_empty_or_begins_with(path, "\0\0\0\1");
    bool is_named_so =
        has_apple_double_name(path) || strstr(path, ".AppleDouble/") || strstr(path, "__MACOSX/");
    return is_named_so && is_empty_or_begins_with(path, APPLE_DOUBLE);
}

bool is_sidecar_member(const char *name, struct bytes data)
{
    return (has_apple_double_name(name) && bytes_begin_with(data, LITERAL_BYTES(APPLE_DOUBLE))) ||
           strcasecmp(path_extension(name), ".xmp") == 0;
}

bool is_sidecar_folder(const char *path)
{
    return fnmatch("?(*/)@(__MACOSX|.AppleDouble)*(/)", path, FNM_EXTMATCH) == 0;
}
