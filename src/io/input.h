/* An input file, pipe or standard input. */
#ifndef IO_INPUT_H
#define IO_INPUT_H

#include "codec/stream.h"

#include <sys/stat.h>

struct input {
    struct source *source; /* NULL unless it is open */
    struct stat file;
    int descriptor;
    int interruption; /* an eventfd where a read may wait without end, else -1 */
};

/* "-" is standard input. */
bool input_open(struct input *input, const char *path, struct gpufilter_error *error);

/* Whether a read may wait on another process. */
bool input_may_block(const struct input *input);

/* Makes a read that is waiting on another thread fail, and later ones too. */
void input_interrupt(const struct input *input);

/* Does nothing unless it is open. */
void input_close(struct input *input);

#endif
