/* The parts of writing JPEG that lie around the pixels, for use with any codec. */
#ifndef CODEC_JPEG_JPEG_H
#define CODEC_JPEG_JPEG_H

#include "codec/codec.h"

/* The colour space, sampling and tables for an output. `picture` and `quality` are as for
 * writer_open(). Fails if the picture is too large for JPEG. */
bool jpeg_choose_coding(const struct picture *picture, int quality, struct jpeg_coding *coding,
                        struct gpufilter_error *error);

/* Whether that choice is just the `given` coding, so that its coefficients mean the same. */
bool jpeg_keeps_coding(const struct jpeg_coding *given, const struct picture *output, int quality);

/* Writes all that precedes the tables: the start of the file, its colour space and its metadata. */
bool jpeg_write_preamble(struct sink sink, const struct metadata *metadata,
                         const struct jpeg_coding *coding, const struct warnings *warnings,
                         struct gpufilter_error *error);

/* What follows the preamble of a JPEG that an encoder has made. */
struct bytes jpeg_after_preamble(struct bytes file);

#endif
