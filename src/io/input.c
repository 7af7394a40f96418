#include "io/input.h"

#include "codec/formats.h"
#include "io/gunzip.h"
#include "io/identity.h"
#include "io/pipe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static bool open_descriptors(struct input *input, const char *path)
{
    input->descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (input->descriptor < 0 || fstat(input->descriptor, &input->file) < 0)
        return false;
    input->may_block = !S_ISREG(input->file.st_mode);
    if (!input->may_block)
        return true;
    enlarge_pipe(input->descriptor);
    input->interruption = eventfd(0, EFD_CLOEXEC);
    return input->interruption >= 0;
}

static void close_descriptors(const struct input *input)
{
    if (input->descriptor >= 0)
        close(input->descriptor);
    if (input->interruption >= 0)
        close(input->interruption);
}

bool input_open(struct input *input, const char *path, struct gpufilter_error *error)
{
    *input = (struct input){.interruption = -1};
    if (open_descriptors(input, path))
        input->source = source_new(input->descriptor, error);
    else
        (void)FAIL_SYSTEM(error, errno, "%s", "");
    if (!input->source) {
        close_descriptors(input);
        return false;
    }
    if (input->may_block)
        source_stop_on(input->source, input->interruption);
    return true;
}

bool input_open_bytes(struct input *input, struct bytes bytes, struct gpufilter_error *error)
{
    *input = (struct input){source_from_memory(bytes, error), .descriptor = -1, .interruption = -1};
    return input->source;
}

bool input_load(struct input *input, struct buffer *room, struct gpufilter_error *error)
{
    size_t size = input->file.st_size;
    if (!buffer_reserve(room, size, error) || !source_read(input->source, room->data, size, error))
        return false;
    struct source *loaded = source_from_memory((struct bytes){room->data, size}, error);
    if (loaded) {
        source_free(input->source);
        input->source = loaded;
    }
    return loaded;
}

enum { TAR_HEADER_BYTES = 512 };

/* The oldest kind has no magic, but all have a sum of their bytes, in octal. */
static bool begins_with_tar_header(struct bytes start)
{
    enum { SUM_AT = 148, SUM_BYTES = 8 };
    if (start.size < TAR_HEADER_BYTES)
        return false;
    char stated[SUM_BYTES + 1] = "";
    memcpy(stated, start.data + SUM_AT, SUM_BYTES);
    long sum = 0;
    for (int i = 0; i < TAR_HEADER_BYTES; i++)
        sum += i >= SUM_AT && i < SUM_AT + SUM_BYTES ? ' ' : start.data[i];
    return strtol(stated, NULL, 8) == sum;
}

bool input_holds_archive(const struct input *input, bool *holds, struct gpufilter_error *error)
{
    struct bytes start = {0};
    do {
        if (!source_peek(input->source, start.size + 1, &start, error))
            return false;
    } while (start.size < TAR_HEADER_BYTES && !source_has_ended(input->source) &&
             format_with_signature(start) == FORMAT_NONE);
    *holds = bytes_begin_with(start, GZIP_SIGNATURE) || begins_with_tar_header(start);
    return true;
}

bool input_check_unchanged(const struct input *input, const char *path,
                           struct gpufilter_error *error)
{
    struct stat now;
    if (!S_ISREG(input->file.st_mode))
        return true;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &now) : fstatat(AT_FDCWD, path, &now, 0)) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ESTALE
                   ? FAIL_INPUT_CHANGED(error, "removed")
                   : FAIL_SYSTEM(error, errno, "cannot tell whether it has changed: ");
    return file_is_untouched(&input->file, &now) ||
           FAIL_INPUT_CHANGED(error, now.st_ino == input->file.st_ino ? "changed" : "replaced");
}

void input_interrupt(const struct input *input)
{
    if (input->source && input->may_block)
        eventfd_write(input->interruption, 1);
}

void input_close(struct input *input)
{
    if (!input->source)
        return;
    source_free(input->source);
    input->source = NULL;
    close_descriptors(input);
}
