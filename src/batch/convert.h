/* The changes to pixels that formats need before and after the chain. Images must not overlap. */
#ifndef BATCH_CONVERT_H
#define BATCH_CONVERT_H

#include "base/image.h"

/* CMYK to RGB. */
void convert_ink(const struct image *destination, const struct image *source);

/* From grey, grey+alpha or RGBA to grey or RGB, with alpha flattened on `background`. */
void convert_to_opaque(const struct image *destination, const struct image *source,
                       const uint8_t background[3]);

/* Copies stored `rows`, which begin at row `top`, to where they are displayed in `upright`. */
void convert_upright(const struct image *upright, const struct image *rows, int top,
                     struct orientation orientation);

#endif
