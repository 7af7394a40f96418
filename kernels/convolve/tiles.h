/* Cuts a task's destination into tiles, which bounds scratch memory and keeps any image within the
 * limits of a texture (131,072 x 65,536) and of a grid (65,535 high). */
#ifndef KERNELS_CONVOLVE_TILES_H
#define KERNELS_CONVOLVE_TILES_H

#include "ops/convolve/plan.h"

/* Tiles begin on a multiple of this, which keeps their rows aligned in every layout. */
enum { TILE_ALIGNMENT = 16 };

/* The first tile, which is also the largest; with its halo it has about `samples`, unless a long
 * kernel needs more. */
struct rectangle first_tile(const struct convolve_task *task, int64_t samples);

/* Moves `tile` on. False after the last. */
bool next_tile(const struct convolve_task *task, struct rectangle first, struct rectangle *tile);

#endif
