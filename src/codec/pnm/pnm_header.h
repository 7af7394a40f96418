/* The text in a PNM file: headers, and the samples of the plain formats. */
#ifndef CODEC_PNM_HEADER_H
#define CODEC_PNM_HEADER_H

#include "codec/codec.h"

enum pnm_encoding {
    PNM_BINARY,      /* one byte a sample, or two where maxval is over 255 */
    PNM_BINARY_BITS, /* 1 is black */
    PNM_PLAIN,
    PNM_PLAIN_BITS,
};

struct pnm_header {
    enum format format;
    enum pnm_encoding encoding;
    enum gpufilter_layout layout;
    int64_t width, height, maxval;
};

/* Leaves the source at the first sample. The size is not yet checked. */
bool pnm_read_header(struct source *source, struct pnm_header *header,
                     struct gpufilter_error *error);

/* The next decimal number, after white space and comments. With `one_digit` it waits for
 * no byte behind that. `what` names it in messages. */
bool pnm_read_number(struct source *source, const char *what, bool one_digit, int64_t *number,
                     struct gpufilter_error *error);

/* Skips what may lie between frames, and fails if anything but a frame or the end follows. */
bool pnm_seek_frame(struct source *source, struct gpufilter_error *error);

/* Whether the first three bytes are those of a header. */
bool pnm_recognise(struct bytes start);

/* PAM's TUPLTYPE for a layout. */
const char *pnm_tuple_type(enum gpufilter_layout layout);

#endif
