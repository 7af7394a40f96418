#include "io/input.h"

#include "io/pipe.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static bool open_descriptors(struct input *input, const char *path)
{
    input->descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (input->descriptor < 0 || fstat(input->descriptor, &input->file) < 0)
        return false;
    if (!input_may_block(input))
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
    if (input_may_block(input))
        source_stop_on(input->source, input->interruption);
    return true;
}

bool input_may_block(const struct input *input)
{
    return !S_ISREG(input->file.st_mode);
}

void input_interrupt(const struct input *input)
{
    if (input->source && input_may_block(input))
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
