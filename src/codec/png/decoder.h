/* The two ways from a run of IDAT chunks to 8-bit rows. Both take their bytes from an inflater,
 * which tolerates data beyond the last row and a window size that is declared too small. */
#ifndef CODEC_PNG_DECODER_H
#define CODEC_PNG_DECODER_H

#include "codec/png/chunk.h"
#include "codec/png/header.h"
#include "codec/range.h"

/* The chunks that decide the pixels. */
struct pixel_format {
    struct header header;
    uint8_t palette[3 * MAX_PALETTE_ENTRIES], transparency[MAX_PALETTE_ENTRIES];
    size_t palette_size, transparency_size;
    struct sample_map *deep_map; /* for 16 bits; it outlives the decoder */
};

struct decoder {
    /* The call that delivers the last row also checks the end of the compressed stream. */
    bool (*read)(struct decoder *decoder, const struct image *rows, struct gpufilter_error *error);
    void (*free)(struct decoder *decoder);
    enum gpufilter_layout layout;
    bool gives_indices; /* may be set for a palette before the first rows, which are then grey */
    size_t held_bytes;  /* where it must keep the whole picture */
    bool lacks_end;     /* every row was there, but not the end of the compressed stream */
};

/* `chunk` is the first IDAT, and outlives the decoder. */
typedef struct decoder *decoder_constructor(const struct pixel_format *format, struct chunk *chunk,
                                            struct gpufilter_error *error);

/* Takes any format. */
decoder_constructor libpng_decoder_new;

/* Several times faster, for files that store their rows as we want them. */
bool plain_decoder_takes(const struct pixel_format *format);
decoder_constructor plain_decoder_new;

#endif
