/* Some phones write their trailer right behind the last scan, with no EOI. Its bytes may then look
 * like any marker. */
#ifndef CODEC_JPEG_ENDING_H
#define CODEC_JPEG_ENDING_H

#include "codec/stream.h"

/* Judges what lies `offset` bytes into the source and further, and consumes nothing. It is regular
 * if segments that suit a JPEG lead to EOI, or with no stray bytes to the end of the image. It
 * waits for no byte behind the marker that ends that. */
bool ending_is_regular(struct source *source, size_t offset, bool *is_regular,
                       struct gpufilter_error *error);

#endif
