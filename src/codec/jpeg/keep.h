/* From a JPEG to a JPEG without loss outside some areas. Each strip takes its coefficients from the
 * reader to the writer, which makes anew only the MCUs that write_options.changed touches. */
#ifndef CODEC_JPEG_KEEP_H
#define CODEC_JPEG_KEEP_H

#include "codec/codec.h"

/* Whether `output` has the size of `input`, and would be coded exactly as that is. A range changes
 * every pixel, and rules that out. */
bool jpeg_can_keep_blocks(const struct picture *input, const struct picture *output, int quality);

/* For the reader of such an input, before its first rows. reader_read() will then set only the
 * pixels in the MCUs that `wanted` touches, and may be up to `lead` rows beyond the top of the next
 * strip. `wanted` and `memory` outlive the reader. Adds to the picture's `reader_bytes`. */
bool jpeg_reader_keep_blocks(struct reader *reader, struct areas wanted, int lead,
                             struct buffer *memory, struct gpufilter_error *error);

/* Gives the next strip its `blocks`, once its `rows` have been read. */
bool jpeg_reader_take_blocks(struct reader *reader, struct interval rows, struct buffer *blocks,
                             struct gpufilter_error *error);

/* What the `blocks` of a strip of so many rows take. */
size_t jpeg_reader_strip_bytes(const struct reader *reader, int rows);

/* For a writer that keeps blocks: the least part of a strip that holds all the pixels that it will
 * use. It has a width of 0 if there are none. */
struct rectangle jpeg_writer_changed_part(const struct writer *writer, struct rectangle strip);

#endif
