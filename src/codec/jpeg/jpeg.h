/* The parts of reading and writing JPEG that lie around the pixels, for use with any codec. */
#ifndef CODEC_JPEG_JPEG_H
#define CODEC_JPEG_JPEG_H

#include "codec/codec.h"

/* In place of reader_read() and reader_finish(), on the reader of a JPEG: checks without decoding
 * that every scan and the end are there, and completes the picture's `loss`. */
bool jpeg_reader_skip_pixels(struct reader *reader, struct gpufilter_error *error);

/* After that: whether the file is one that any decoder reads as we do. It is grey or plainly YCbCr,
 * has 8-bit Huffman coding and its height in its header, and keeps no metadata behind its first
 * scan. */
bool jpeg_reader_is_common(const struct reader *reader);

/* Makes a tiny 4:4:4 JPEG of `size` bytes with the luma and chroma tables of `coding`, for an
 * encoder that takes its tables from a file. */
bool jpeg_make_model(const struct jpeg_coding *coding, struct buffer *file, size_t *size,
                     struct gpufilter_error *error);

/* The colour space, sampling and tables for an output. `picture` and `quality` are as for
 * writer_open(). Fails if the picture is too large for JPEG. */
bool jpeg_choose_coding(const struct picture *picture, int quality, struct jpeg_coding *coding,
                        struct gpufilter_error *error);

/* Writes all that precedes the tables: the start of the file, its colour space and its metadata. */
bool jpeg_write_preamble(struct sink sink, const struct metadata *metadata,
                         const struct jpeg_coding *coding, const struct warnings *warnings,
                         struct gpufilter_error *error);

/* What follows the preamble of a JPEG that an encoder has made. */
struct bytes jpeg_after_preamble(struct bytes file);

#endif
