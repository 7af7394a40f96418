/* How a HEIF's primary picture is cropped and turned. */
#ifndef CODEC_HEIF_TRANSFORMS_H
#define CODEC_HEIF_TRANSFORMS_H

#include "base/image.h"

struct heif_transforms {
    struct orientation turn;
    const uint8_t *aperture; /* in the file, or NULL */
};

/* Also unlinks any cropping and turning from all of the file's pictures, so that libheif does none.
 * It would leave out the alpha, which many writers give no such properties of its own. */
struct heif_transforms heif_take_transforms(uint8_t *file, size_t size);

/* The part of a decoded picture that is shown. It has a width of 0 if the aperture is unsound. */
struct rectangle heif_shown_area(const struct heif_transforms *transforms, int width, int height);

#endif
