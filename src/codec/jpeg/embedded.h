/* A JPEG inside another format. The reader of JPEG files decodes it, and so judges it alike. */
#ifndef CODEC_JPEG_EMBEDDED_H
#define CODEC_JPEG_EMBEDDED_H

#include "codec/jpeg/guard.h"
#include "codec/jpeg/trailer.h"

/* What the other format says of it. */
struct jpeg_embedding {
    struct bytes tables; /* a JPEG with nothing but those, or empty */
    int components, bits;
    bool is_ycbcr,
        is_rgb; /* in either case the samples are given as RGB; else as they are stored */
    struct warnings warnings;
};

/* Starts zeroed, must not move, and needs closing even after a failure. */
struct embedded_jpeg {
    struct jpeg_file file;
    /* Its picture has a size and `reader_bytes`. It fills rows, whatever layout they name, with
     * interleaved samples: bytes, or past 8 bits a uint16_t each. */
    struct reader *reader;
};

/* Closes the one before. `bytes` and `embedding` outlive the reader. The caller limits the size. */
bool embedded_jpeg_open(struct embedded_jpeg *jpeg, struct bytes bytes,
                        const struct jpeg_embedding *embedding, struct gpufilter_error *error);
void embedded_jpeg_close(struct embedded_jpeg *jpeg);

/* For the reader, once libjpeg has read the header: checks that, and chooses the colours. */
bool jpeg_embedding_apply(const struct jpeg_embedding *embedding, j_decompress_ptr codec,
                          struct gpufilter_error *error);

#endif
