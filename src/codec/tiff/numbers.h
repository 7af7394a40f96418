/* Samples as real numbers: for those that no table can map, since they are signed, floating-point
 * or deeper than 16 bits, and to find the range of any. `planes` are as for samples_convert(). */
#ifndef CODEC_TIFF_NUMBERS_H
#define CODEC_TIFF_NUMBERS_H

#include "codec/tiff/page.h"

/* Widens `extent` to the finite colour samples among the first pixels of a stored row. */
void numbers_measure(const struct tiff_page *page, const uint8_t *const planes[], int count,
                     struct sample_range *extent);

/* Unless `range` is RANGE_GIVEN it is the type's, which for floating point is 0 to 1. */
void numbers_convert(const struct tiff_page *page, struct sample_range range,
                     const uint8_t *const planes[], uint8_t *pixels, int count);

#endif
