/* Unpacks PackBits in parts of any size. libtiff, when it reads by rows, cuts off a run that goes
 * on into the next. */
#ifndef CODEC_TIFF_PACKBITS_H
#define CODEC_TIFF_PACKBITS_H

#include "codec/deflate/inflater.h"

/* Starts zeroed for each strile. */
struct unpacker {
    struct bytes unread;
    size_t run; /* bytes still to come of the current one */
    bool repeats;
    uint8_t repeated;
};

/* Produces exactly `size` bytes. */
bool packbits_read(struct unpacker *unpacker, struct inflater_input input, uint8_t *data,
                   size_t size, struct gpufilter_error *error);

#endif
