#include "kernels/convolve/tiles.h"

enum {
    LONGEST_SIDE = 16384,
    LEAST_WIDTH = 1024,
    HALOS_PER_TILE = 16, /* the halo's rows, filtered twice, then add an eighth to the row pass */
};

/* Equal parts of at most about `limit`, so that no sliver is left over. */
static int even_share(int length, int64_t limit)
{
    int parts = (int)DIVIDE_UP(length, MIN(limit, LONGEST_SIDE));
    return MIN(ROUND_UP(DIVIDE_UP(length, parts), TILE_ALIGNMENT), length);
}

struct rectangle first_tile(const struct convolve_task *task, int64_t samples)
{
    const struct image *image = &task->destination;
    int halo = task->plan->radius_y;
    int64_t pixels = samples / task->plan->rule.channels;
    int64_t rows = pixels / MIN(image->width, LONGEST_SIDE);
    int height = even_share(image->height, MAX(rows, HALOS_PER_TILE * (halo + 1)));
    int64_t columns = 9 * pixels / 8 / (height + 2 * halo);
    return (struct rectangle){0, 0, even_share(image->width, MAX(columns, LEAST_WIDTH)), height};
}

bool next_tile(const struct convolve_task *task, struct rectangle first, struct rectangle *tile)
{
    const struct image *image = &task->destination;
    struct rectangle next = {tile->x + first.width, tile->y, first.width, first.height};
    if (next.x >= image->width) {
        next.x = 0;
        next.y += first.height;
    }
    *tile = rectangle_intersection(next, (struct rectangle){0, 0, image->width, image->height});
    return tile->width > 0;
}
