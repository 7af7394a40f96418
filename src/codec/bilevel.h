/* Grey rows as one bit a pixel. */
#ifndef CODEC_BILEVEL_H
#define CODEC_BILEVEL_H

#include "base/image.h"

/* What a set bit stands for. */
enum bit_meaning { ONE_IS_WHITE, ONE_IS_BLACK };

/* The size of the packed rows, in which each byte passes for a pixel. It has no memory. */
struct image bilevel_rows(const struct image *gray);

/* White is from 128 up. The first pixel is a byte's highest bit, and rows end with zeros. */
struct image bilevel_pack(const struct image *gray, enum bit_meaning meaning, uint8_t *memory);

#endif
