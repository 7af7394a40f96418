/* RANGE_AUTO for a reader that cannot go through its picture twice: holds all of it, with its
 * samples as they were stored, and maps them once their range is known. */
#ifndef CODEC_STRETCH_H
#define CODEC_STRETCH_H

#include "codec/range.h"

/* Starts zeroed. */
struct stretcher {
    struct image whole; /* without pixels until the first rows are read */
    int next_row;
    struct buffer memory;
};

/* The most that it holds. */
size_t stretch_bytes(const struct reader *reader);

/* As reader_read(). */
bool stretch_read(struct reader *reader, const struct image *rows, struct gpufilter_error *error);

#endif
