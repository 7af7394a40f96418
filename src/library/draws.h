/* A loader's random choices. Each follows from the seed, the epoch and a file's index alone, so no
 * number of threads, ranks or batches changes it. */
#ifndef LIBRARY_DRAWS_H
#define LIBRARY_DRAWS_H

#include "base/image.h"

/* Fails with GPUFILTER_INVALID unless the choices can be drawn. */
bool draws_check(const struct gpufilter_loading *how, struct gpufilter_error *error);

/* How many files each rank gets. */
size_t draws_per_rank(const struct gpufilter_loading *how);

/* Gives this rank's indices at the start of `order`, which has room for all files. */
void draw_order(const struct gpufilter_loading *how, uint64_t epoch, size_t *order);

/* Inside a picture of that size; all of it without random crops. */
struct rectangle draw_crop(const struct gpufilter_loading *how, uint64_t epoch, size_t file,
                           int width, int height);

bool draw_flip(const struct gpufilter_loading *how, uint64_t epoch, size_t file);

#endif
