/* Rows of a task's source with their border, for the CPU's filters over a window. */
#ifndef OPS_RANK_LINES_H
#define OPS_RANK_LINES_H

#include "ops/window.h"

/* From one line of scratch memory to the next: room for a vector that begins in the last byte, and
 * an odd number of cache lines, so that a column of lines spreads over the cache's sets. */
static inline size_t line_pitch(size_t bytes)
{
    return ((DIVIDE_UP(bytes, BUFFER_ALIGNMENT) + 1) | 1) * BUFFER_ALIGNMENT;
}

/* Fills `line` with `columns` of a row of `source`, or of the constant border if `row` is NULL.
 * They may reach any distance past its ends. Those inside it may already be in place. */
void extend_row(uint8_t *line, const struct window *window, const struct image *source,
                const uint8_t *row, struct interval columns);

/* The row that stands for row `y`, however far outside, or NULL for the constant border. */
static inline const uint8_t *row_or_border(const struct window *window, const struct image *source,
                                           int y)
{
    int index = border_index(window->border, y, source->height);
    return index < 0 ? NULL : image_row(source, index);
}

/* Gives a row of the destination the source's alpha, if the window copies it. */
void restore_alpha(const struct window *window, const struct task *task, int y);

/* The extended rows under the windows of a few rows of results, in the queue's scratch memory. */
struct line_ring {
    const struct window *window;
    const struct task *task;
    int count, loaded;
    uint8_t *first_line;
    size_t pitch;
};

bool line_ring_init(struct line_ring *ring, const struct window *window, const struct task *task,
                    int rows_at_once, struct queue *queue, struct gpufilter_error *error);

/* Moves down to the results from row `y` of the destination. Each of `lines`, from the top, then
 * points to the source's first column. */
void line_ring_move(struct line_ring *ring, int y, const uint8_t **lines);

#endif
