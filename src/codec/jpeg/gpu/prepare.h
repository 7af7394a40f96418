/* The host's part of coding JPEG on the GPU: what the passes need to know of one picture. */
#ifndef CODEC_JPEG_GPU_PREPARE_H
#define CODEC_JPEG_GPU_PREPARE_H

#include "codec/gpu.h"
#include "codec/jpeg/gpu/passes.h"

extern const struct gpu_decoder jpeg_gpu_decoder;
/* With the standard tables; and with tables of its own, progressive or not. */
extern const struct gpu_encoder jpeg_gpu_encoder, jpeg_gpu_optimising_encoder;

/* Whether the libjpeg that is loaded computes what the passes do. If not, they must not run. */
bool libjpeg_agrees_with_passes(void);

/* Likewise for the tables that it makes, and for its progressive scans. */
bool libjpeg_agrees_on_scans(void);

/* False unless the passes take this coding: grey or YCbCr, sampled by factors of 1 and 2. */
bool jpeg_frame_init(struct jpeg_frame *frame, int width, int height,
                     const struct jpeg_coding *coding);

/* Whether the reader's picture is a JPEG of one sequential Huffman scan that the passes take.
 * After reader_finish() it also knows of what they would have met on the way. */
bool jpeg_reader_can_pack(const struct reader *reader);

/* For such a reader of a file in memory, in place of reader_read() and reader_finish(). Sets all of
 * `decoding` but its pointers. False for a file that is in any way unusual, with no verdict. */
bool jpeg_reader_pack(struct reader *reader, struct jpeg_decoding *decoding,
                      struct packed_scan *scan, struct buffer *memory);

/* Whether a file is joined from rows of blocks with the standard codes. */
bool jpeg_is_joined(const struct write_options *options);

/* Sets all of a zeroed `encoding` that does not depend on its group, for the bytes that
 * writer_open() with these arguments would give. False if the passes cannot. */
bool jpeg_encoding_init(struct jpeg_encoding *encoding, const struct picture *picture,
                        const struct write_options *options);

/* The standard codes for luma and chroma, which all joined files have. NULL for want of memory,
 * but not once it has given them. */
const struct huffman_codes *jpeg_standard_codes(void);

/* On the writer of a JPEG, in place of all its strips. Scans with tables of their own bring those,
 * and their headers. */
bool jpeg_writer_put_scans(struct writer *writer, struct bytes scans,
                           struct gpufilter_error *error);

#endif
