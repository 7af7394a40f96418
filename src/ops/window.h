/* What operations share whose result at a pixel depends on a window of the input around it. */
#ifndef OPS_WINDOW_H
#define OPS_WINDOW_H

#include "ops/operation.h"

/* In the stored layout. */
struct window {
    int radius_x, radius_y;
    enum border_mode border;
    uint8_t outside[MAX_CHANNELS]; /* the pixel beyond a constant border, repeated to fill this */
    bool copies_alpha;             /* the layout has alpha, and it passes unfiltered */
};

/* Of `width` x `height` in the displayed picture, for pixels of `shape`. */
struct window window_for(const struct filter *filter, struct shape shape, int width, int height);

/* Fills `outside` as in struct window. */
void pixel_beyond_border(const struct filter *filter, enum gpufilter_layout layout,
                         uint8_t outside[MAX_CHANNELS]);

/* The part of an axis that `results` depend on. With `wraps` it may reach past the ends. */
struct interval with_halo(struct interval results, int radius, int size, bool wraps);

/* The `needs` of a shift-invariant operation. It widens `area` to the columns that are needed, so
 * a task's two views have one width, and the source can be filtered as if it were a picture of its
 * own: what its false edges spoil lies in columns that the next node does not need, and in rows
 * that are not computed. Only the radii and the border count. */
struct rectangle window_needs(const struct window *window, struct shape input,
                              struct rectangle *area);

/* The source's row that the first of such a task's results replaces. */
static inline int task_first_row(const struct task *task)
{
    return task->destination.top - task->source.top;
}

#endif
