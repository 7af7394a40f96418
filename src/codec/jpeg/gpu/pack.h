/* Turns a scan into what the GPU decodes: tables, pieces, and its bits alone. */
#ifndef CODEC_JPEG_GPU_PACK_H
#define CODEC_JPEG_GPU_PACK_H

#include "codec/jpeg/gpu/prepare.h"
#include "codec/jpeg/guard.h"

/* `header` has been read up to `rest`, and the frame of `decoding` is set. Moves `rest` to behind
 * the end of the image. Otherwise as jpeg_reader_pack(). */
bool pack_scan(const struct jpeg_decompress_struct *header, struct bytes *rest,
               struct jpeg_decoding *decoding, struct packed_scan *scan, struct buffer *memory);

/* For luma and chroma, DC and then AC. */
bool standard_huffman_tables(JHUFF_TBL tables[2][2], struct gpufilter_error *error);

#endif
