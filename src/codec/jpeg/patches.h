/* Between coefficients and pixels for parts of a picture, with the results that libjpeg gives for
 * the whole. A *patch* is a rectangle of MCUs, which libjpeg takes for a picture of its own. */
#ifndef CODEC_JPEG_PATCHES_H
#define CODEC_JPEG_PATCHES_H

#include "base/view.h"
#include "codec/jpeg/blocks.h"

/* In both, `rows` are as wide as the picture, and only the MCUs that `areas` touch are used. */

/* `blocks` must also hold the row of pixels above `rows` and that below, where there are such. */
bool patches_decode(const struct blocks *blocks, struct areas areas, const struct view *rows,
                    struct buffer *scratch, struct gpufilter_error *error);

/* `rows` are whole MCUs. The blocks and samples beyond the picture's edges are made anew too. */
bool patches_encode(const struct blocks *blocks, struct areas areas, const struct view *rows,
                    struct buffer *scratch, struct gpufilter_error *error);

#endif
