/* The pixels of a HEIF's picture. libheif decodes it whole and joins its tiles, and it is cropped
 * and turned as its rows are copied out. */
#ifndef CODEC_HEIF_PIXELS_H
#define CODEC_HEIF_PIXELS_H

#include "codec/backend.h"
#include "codec/heif/library.h"

/* A channel of the picture as it is shown. */
struct shown_plane {
    const uint8_t *corner;
    ptrdiff_t across, down;
};

/* The reader fills in all before `decoded`, and releases that. */
struct heif_pixels {
    struct rectangle shown; /* of the decoded picture */
    struct orientation turn;
    enum gpufilter_layout layout;
    int bits;
    bool is_monochrome, is_premultiplied;
    bool needs_widening; /* of its range, which libheif does only where it makes RGB */
    struct heif_image *decoded;
    struct shown_plane planes[MAX_CHANNELS];
};

struct heif_error heif_pixels_decode(struct heif_pixels *pixels,
                                     const struct heif_image_handle *handle);

/* `map` serves samples of more than 8 bits. */
void heif_pixels_copy(const struct heif_pixels *pixels, struct sample_map *map,
                      const struct image *rows, int top);

#endif
