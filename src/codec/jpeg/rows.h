/* Rows of pixels into and out of libjpeg. These may jump, so call them under a guard. */
#ifndef CODEC_JPEG_ROWS_H
#define CODEC_JPEG_ROWS_H

#include "base/image.h"
#include "codec/jpeg/guard.h"

bool decompress_rows(j_decompress_ptr codec, const struct image *rows, struct buffer *scratch,
                     struct gpufilter_error *error);
bool compress_rows(j_compress_ptr codec, const struct image *rows, struct buffer *scratch,
                   struct gpufilter_error *error);

#endif
