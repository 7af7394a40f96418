/* ImageMagick's way to keep binary metadata in a text chunk: a line with the type, a line with the
 * length, and lines of hexadecimal. */
#ifndef CODEC_PNG_RAW_PROFILE_H
#define CODEC_PNG_RAW_PROFILE_H

#include "base/buffer.h"

#include <stdint.h>

/* The type follows this in the keyword. */
#define RAW_PROFILE_KEYWORD "Raw profile type "

/* Replaces the text with its bytes, and updates the size. False if it is malformed. */
bool raw_profile_decode(uint8_t *text, size_t *size);

/* Replaces `size` with that of the text. */
bool raw_profile_encode(struct buffer *text, const char *type, const uint8_t *data, size_t *size,
                        struct gpufilter_error *error);

#endif
