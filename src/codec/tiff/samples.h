/* Turns a page's stored samples into 8-bit pixels, with black as zero and straight alpha. */
#ifndef CODEC_TIFF_SAMPLES_H
#define CODEC_TIFF_SAMPLES_H

#include "codec/icc/icc.h"
#include "codec/tiff/page.h"

/* Starts zeroed, and needs freeing even after a failure. */
struct sample_converter {
    const struct tiff_page *page;
    struct sample_range range; /* all that a page of numbers needs */
    struct sample_map *map;
    struct sample_map own_map; /* for a page without levels */
    struct buffer tables; /* what each value becomes in each colour channel, unless the map says */
    struct buffer ycbcr;  /* libtiff's tables */
    struct icc_transform *from_lab;
};

/* Makes and uses `map` if the page has levels, but no numbers. That and the page outlive the
 * converter, which may be started again with another range. */
bool samples_start(struct sample_converter *converter, const struct tiff_page *page, TIFF *tiff,
                   struct sample_range range, struct sample_map *map,
                   struct gpufilter_error *error);

/* Converts the first pixels of a stored row, which is given for each plane that is used. `line`
 * says which row of subsampled blocks is meant. */
void samples_convert(const struct sample_converter *converter, const uint8_t *const planes[],
                     int line, uint8_t *pixels, int count);

void samples_free(struct sample_converter *converter);

#endif
