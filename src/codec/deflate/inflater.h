/* Inflates a picture's zlib stream, with ISA-L if the build has it. */
#ifndef CODEC_DEFLATE_INFLATER_H
#define CODEC_DEFLATE_INFLATER_H

#include "codec/bytes.h"

/* Where the stream comes from. */
struct inflater_input {
    const char *format; /* for messages */
    /* Gives the next 1 to `most` bytes, or none at their end. `is_cut` tells of a failure that it
     * came from the end of the file. */
    bool (*take)(void *context, size_t most, struct bytes *bytes, bool *is_cut,
                 struct gpufilter_error *error);
    void *context;
};

struct inflater;

/* Begins a stream. `inflater` points to NULL, or to one that is used again. Free it even after a
 * failure. */
bool inflater_start(struct inflater **inflater, struct inflater_input input,
                    struct gpufilter_error *error);
void inflater_free(struct inflater *inflater);

/* Produces exactly `size` bytes, which is less than 4 GiB. */
bool inflater_read(struct inflater *inflater, uint8_t *data, size_t size,
                   struct gpufilter_error *error);

/* Discards the rest of the stream and verifies its checksum. A stream that stops right behind what
 * was read passes too, and sets `lacks_end`. */
bool inflater_finish(struct inflater *inflater, bool *lacks_end, struct gpufilter_error *error);

#endif
