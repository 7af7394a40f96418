/* Turns a page's stored samples into 8-bit pixels, with black as zero and straight alpha. */
#ifndef CODEC_TIFF_SAMPLES_H
#define CODEC_TIFF_SAMPLES_H

#include "codec/tiff/page.h"

/* Starts zeroed, and needs freeing even after a failure. */
struct sample_converter {
    const struct tiff_page *page;
    struct buffer tables; /* what each value becomes: as it is, and then in each colour channel */
    struct buffer ycbcr;  /* libtiff's tables */
};

/* The page outlives the converter. */
bool samples_start(struct sample_converter *converter, const struct tiff_page *page, TIFF *tiff,
                   struct gpufilter_error *error);

/* Converts the first pixels of a stored row, which is given for each plane that is used. `line`
 * says which row of subsampled blocks is meant. */
void samples_convert(const struct sample_converter *converter, const uint8_t *const planes[],
                     int line, uint8_t *pixels, int count);

void samples_free(struct sample_converter *converter);

#endif
