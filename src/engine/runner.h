/* Runs a chain over one band on one device: regions, --gray, and the images between steps. */
#ifndef ENGINE_RUNNER_H
#define ENGINE_RUNNER_H

#include "engine/variants.h"

/* Zeroed, it runs on the CPU with the quickest variants. For one thread at a time. */
struct runner {
    const struct variant *forced;
    const struct gpu_device *device; /* these two are set to run on a GPU */
    struct gpu_context *gpu;
    bool band_is_on_device; /* the band's pixels are in the GPU's memory; nothing is waited for */
    variant_set ran;
    struct buffer scratch, slots[GPU_IMAGE_SLOTS];
};

/* On a GPU, call it between gpu_enter() and gpu_leave(). */
bool runner_filter_band(struct runner *runner, const struct chain *chain, const struct band *band,
                        struct gpufilter_error *error);

/* Frees the GPU context too. */
void runner_free(struct runner *runner);

#endif
