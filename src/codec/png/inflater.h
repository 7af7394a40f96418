/* Inflates the zlib stream in a run of IDAT chunks, with ISA-L if the build has it. */
#ifndef CODEC_PNG_INFLATER_H
#define CODEC_PNG_INFLATER_H

#include "codec/png/chunk.h"

struct inflater;

/* `chunk` is the first IDAT, and outlives the inflater. Free it even after a failure. */
bool inflater_new(struct inflater **inflater, struct chunk *chunk, struct gpufilter_error *error);
void inflater_free(struct inflater *inflater);

/* Produces exactly `size` bytes, which is less than 4 GiB. */
bool inflater_read(struct inflater *inflater, uint8_t *data, size_t size,
                   struct gpufilter_error *error);

/* Discards the rest of the stream and verifies its checksum. A stream that stops right behind what
 * was read passes too, and sets `lacks_end`. */
bool inflater_finish(struct inflater *inflater, bool *lacks_end, struct gpufilter_error *error);

#endif
