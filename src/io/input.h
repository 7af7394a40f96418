/* An input: a file, a pipe, standard input or bytes in memory. */
#ifndef IO_INPUT_H
#define IO_INPUT_H

#include "base/buffer.h"
#include "codec/stream.h"

#include <sys/stat.h>

struct input {
    struct source *source; /* NULL unless it is open */
    struct stat file;
    bool may_block; /* a read may wait on another process */
    int descriptor;
    int interruption; /* an eventfd where a read may wait without end, else -1 */
};

/* "-" is standard input. */
bool input_open(struct input *input, const char *path, struct gpufilter_error *error);

/* The bytes outlive it. */
bool input_open_bytes(struct input *input, struct bytes bytes, struct gpufilter_error *error);

/* Brings all of a regular file, of which nothing has been consumed, into `room`, and reads that. */
bool input_load(struct input *input, struct buffer *room, struct gpufilter_error *error);

/* Whether it begins as a tar archive does, or is gzipped. It consumes nothing, and on a pipe waits
 * for no more than tells that from a picture. */
bool input_holds_archive(const struct input *input, bool *holds, struct gpufilter_error *error);

/* Open or closed: fails if it is a regular file, and `path` no longer leads to it as it was. */
bool input_check_unchanged(const struct input *input, const char *path,
                           struct gpufilter_error *error);

/* Makes a read that is waiting on another thread fail, and later ones too. */
void input_interrupt(const struct input *input);

/* Does nothing unless it is open. */
void input_close(struct input *input);

#endif
