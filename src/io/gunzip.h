/* A source's bytes, inflated if they are gzipped. libarchive can do that too, but does not verify
 * the checksum. */
#ifndef IO_GUNZIP_H
#define IO_GUNZIP_H

#include "codec/stream.h"

#include <zlib.h>

#define GZIP_SIGNATURE LITERAL_BYTES("\x1f\x8b")

struct gunzip {
    struct source *source;
    int64_t position;  /* in that */
    uint8_t *inflated; /* NULL unless it is gzipped */
    z_stream stream;
    bool is_between_streams;
};

/* It must not move afterwards, and needs gunzip_free() even after a failure. */
bool gunzip_init(struct gunzip *gunzip, struct source *source, struct gpufilter_error *error);

/* Gives some bytes that last until the next call, or none at the end. */
bool gunzip_next(struct gunzip *gunzip, struct bytes *bytes, struct gpufilter_error *error);

void gunzip_free(struct gunzip *gunzip);

#endif
