/* A filter planned for one picture. Immutable once made, so threads may share it. */
#ifndef ENGINE_CHAIN_H
#define ENGINE_CHAIN_H

#include "ops/convolve/plan.h"

/* A picture's pixels as stored. */
struct shape {
    int width, height;
    enum gpufilter_layout layout;
    struct orientation orientation;
};

struct chain {
    struct shape shape;
    enum gpufilter_layout output_layout; /* differs from the shape's under --gray */
    int halo_x, halo_y;                  /* how far a result depends on its neighbours */
    bool wraps;                          /* the top rows depend on the bottom ones */
    int plan_count;
    struct plan *plans;
    int region_count;          /* 0 stands for the whole picture */
    struct rectangle *regions; /* clipped, in the stored layout */
};

/* Fails if a region misses the picture. After a failure there is nothing to free. */
bool chain_init(struct chain *chain, const struct filter *filter, struct shape shape,
                struct gpufilter_error *error);
void chain_free(struct chain *chain);

#endif
