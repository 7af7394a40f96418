/* Filters and deflates some rows, without sight of those around them. */
#ifndef CODEC_PNG_PIECE_H
#define CODEC_PNG_PIECE_H

#include "base/image.h"
#include "codec/deflate/levels.h"

struct piece {
    struct image rows;
    int level;        /* zlib's, or -1 for the fast encoder */
    bool holds_codes; /* bits or indices, which no predictor suits */
    bool is_last;
    uint8_t *output; /* has room for deflated_bound(), and is moved past what is written */
    uint32_t adler;  /* is set, to that of the filtered rows */
};

static inline size_t filtered_size(const struct image *rows)
{
    return (size_t)rows->height * (1 + image_row_bytes(rows));
}

bool piece_compress(struct piece *piece, struct buffer *scratch, struct gpufilter_error *error);

#endif
