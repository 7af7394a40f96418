/* Has libjpeg compress rows or coefficients into a whole file in memory. */
#ifndef CODEC_JPEG_ENCODER_H
#define CODEC_JPEG_ENCODER_H

#include "base/view.h"
#include "codec/jpeg/blocks.h"

enum jpeg_scans {
    JPEG_RESTARTS,  /* one, with the standard codes and a restart after each row of blocks */
    JPEG_OPTIMIZED, /* one, with codes of its own */
    JPEG_PROGRESSIVE,
};

/* Must not move. */
struct jpeg_encoder {
    struct jpeg_compress_struct codec;
    struct jpeg_destination_mgr destination;
    struct guard guard;
    const struct jpeg_coding *coding;
    enum jpeg_scans scans;
    struct image whole; /* its pixels play no part */
    struct buffer *file;
    size_t size;              /* of the file, after the last row */
    const struct image *rows; /* during jpeg_encoder_add(), as is the next */
    struct buffer *scratch;
    struct block_loan loan; /* during jpeg_encoder_add_blocks() */
};

/* Takes no memory. `coding` and `file` outlive the encoder. */
void jpeg_encoder_init(struct jpeg_encoder *encoder, const struct jpeg_coding *coding,
                       enum jpeg_scans scans, struct image whole, struct buffer *file);

/* The next rows. Rows without pixels give the headers alone. */
bool jpeg_encoder_add(struct jpeg_encoder *encoder, const struct image *rows,
                      struct buffer *scratch, struct gpufilter_error *error);

/* In place of all the rows: those of `blocks` from the row of pixels `top`. */
bool jpeg_encoder_add_blocks(struct jpeg_encoder *encoder, const struct blocks *blocks, int top,
                             struct gpufilter_error *error);

/* It may also be zeroed. */
void jpeg_encoder_free(struct jpeg_encoder *encoder);

/* Sets the coefficients of `pixels`, which are whole MCUs, to those that an encoder would write. */
bool jpeg_quantise(const struct blocks *blocks, const struct view *pixels, struct buffer *scratch,
                   struct gpufilter_error *error);

#endif
