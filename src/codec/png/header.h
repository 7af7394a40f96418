/* The IHDR chunk. */
#ifndef CODEC_PNG_HEADER_H
#define CODEC_PNG_HEADER_H

#include "codec/codec.h"
#include "codec/png/chunk.h"

/* A colour type is a sum of these. */
enum { COLOUR_TYPE_PALETTE = 1, COLOUR_TYPE_COLOUR = 2, COLOUR_TYPE_ALPHA = 4 };

enum { HEADER_SIZE = 13 };

struct header {
    int width, height, bit_depth, colour_type;
    bool interlaced;
};

/* A palette counts as colour. */
enum gpufilter_layout colour_type_layout(int colour_type);
int layout_colour_type(enum gpufilter_layout layout);

/* The bytes that the image data inflates to. */
uint64_t header_filtered_size(const struct header *header);

/* Reads the signature and the first chunk, and checks them and the limits. */
bool header_read(struct header *header, struct chunk *chunk, const struct read_options *options,
                 struct gpufilter_error *error);

/* Stores the whole chunk, and returns its end. */
uint8_t *header_frame(uint8_t *start, const struct header *header);

#endif
