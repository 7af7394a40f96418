/* The little of a HEIF's boxes that libheif does not tell, or gets wrong. */
#ifndef CODEC_HEIF_BOXES_H
#define CODEC_HEIF_BOXES_H

#include "base/image.h"
#include "codec/bytes.h"

/* A box is its size, its type, a size of 64 bits if the first is 1, and its contents. */
enum { BOX_HEADER_BYTES = 8, LONG_BOX_HEADER_BYTES = 16 };

/* These take a box's first bytes. The size is 0 if it is no box, and SIZE_MAX if it reaches to the
 * end of the file. */
bool box_is(struct bytes box, const char *type);
size_t box_size(struct bytes box);

/* What is to be done to the primary picture once it is decoded. */
struct heif_properties {
    struct orientation turn;
    const uint8_t *aperture; /* in the file, or NULL */
    bool is_monochrome;
};

/* Also unlinks any cropping and turning from all of the file's pictures, so that libheif does none.
 * It would leave out the alpha, which many writers give no such properties of its own. Damage is
 * left for libheif to find. */
struct heif_properties heif_take_properties(uint8_t *file, size_t size);

/* The part of a decoded picture that is shown. It has a width of 0 if the aperture is unsound. */
struct rectangle heif_shown_area(const struct heif_properties *properties, int width, int height);

#endif
