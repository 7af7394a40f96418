/* Rows of pixels into and out of libjpeg. These may jump, so call them under a guard. */
#ifndef CODEC_JPEG_ROWS_H
#define CODEC_JPEG_ROWS_H

#include "codec/jpeg/guard.h"
#include "codec/range.h"

/* One row as it is stored: bytes, or past 8 bits a uint16_t for each sample. */
void decompress_samples(j_decompress_ptr codec, void *row);

/* Only samples of other than 8 bits need `map` and `scratch`. */
bool decompress_rows(j_decompress_ptr codec, const struct image *rows, struct sample_map *map,
                     struct buffer *scratch, struct gpufilter_error *error);
bool compress_rows(j_compress_ptr codec, const struct image *rows, struct buffer *scratch,
                   struct gpufilter_error *error);

#endif
