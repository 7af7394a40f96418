/* The medians of small windows, with a sample in each byte of a vector, and the choice between
 * those methods and histograms. Each layer includes it once. */
#ifndef OPS_RANK_SIMD_MEDIAN_KERNELS_H
#define OPS_RANK_SIMD_MEDIAN_KERNELS_H

#include "median_networks.h"
#include "ops/rank/lines.h"
#include "ops/rank/simd/histogram_kernels.h"

enum {
    MAX_TILE_ROWS = 4,
    MAX_BISECTED_TAPS = 99, /* histograms are quicker from here on */
};

/* A few rows of results. */
struct median_tile {
    const uint8_t *lines[MAX_BISECTED_TAPS]; /* from the first window's corner; none is taller */
    uint8_t *out[MAX_TILE_ROWS];
    const uint8_t *upcoming[MAX_TILE_ROWS]; /* rows of the source that the next tile adds */
    int rows, length; /* of `out`, which may have fewer rows than the kernel makes */
    int channels, width, height;
};

INLINE void store_medians(const struct median_tile *tile, int row, int offset, u8v medians)
{
    if (row >= tile->rows)
        return;
    prefetch_row(tile->upcoming[row] + offset);
    prefetch_ahead(tile->out[row] + offset);
    if (offset + VECTOR_BYTES <= tile->length)
        store(tile->out[row] + offset, (i32v)medians);
    else
        store_part(tile->out[row] + offset, (i32v)medians, tile->length - offset);
}

#define TILE_SAMPLE(row, column) (u8v) load_once(tile->lines[row] + (i + (column)*channels))
#define TILE_RESULT(row, value) medians[row] = value
#define DEFINE_NETWORK(side)                                                                       \
    KERNEL void network_##side(const struct median_tile *tile)                                     \
    {                                                                                              \
        _Static_assert(MEDIAN_ROWS_##side <= MAX_TILE_ROWS, "a tile holds the network's rows");    \
        for (ptrdiff_t i = 0, channels = tile->channels; i < tile->length; i += VECTOR_BYTES) {    \
            u8v medians[MEDIAN_ROWS_##side];                                                       \
            MEDIAN_NETWORK_##side(u8v, min_bytes, max_bytes, TILE_SAMPLE, TILE_RESULT)             \
                UNROLLED for (int row = 0; row < MEDIAN_ROWS_##side; row++)                        \
                    store_medians(tile, row, (int)i, medians[row]);                                \
        }                                                                                          \
    }
// NOLINTBEGIN(readability-function-size): the statements are generated
DEFINE_NETWORK(3)
DEFINE_NETWORK(5)
DEFINE_NETWORK(7)
DEFINE_NETWORK(9)
// NOLINTEND(readability-function-size)

/* Any shape: finds the median's bits from the highest, by counting the samples above a guess. */
KERNEL void bisect(const struct median_tile *tile)
{
    enum { AT_ONCE = 4 };
    u8v samples[MAX_BISECTED_TAPS][AT_ONCE];
    int taps = tile->width * tile->height;
    for (int i = 0; i < tile->length; i += AT_ONCE * VECTOR_BYTES) {
        int offsets[AT_ONCE];
        u8v medians[AT_ONCE] = {0};
        UNROLLED
        for (int v = 0; v < AT_ONCE; v++)
            offsets[v] = i + v * VECTOR_BYTES < tile->length ? i + v * VECTOR_BYTES : i;
        for (int y = 0, tap = 0; y < tile->height; y++) {
            for (int x = 0; x < tile->width; x++, tap++) {
                UNROLLED
                for (int v = 0; v < AT_ONCE; v++)
                    samples[tap][v] = (u8v)load(tile->lines[y] + x * tile->channels + offsets[v]);
            }
        }
        for (int bit = 128; bit > 0; bit /= 2) {
            u8v counts[AT_ONCE] = {0};
            for (int tap = 0; tap < taps; tap++) {
                UNROLLED
                for (int v = 0; v < AT_ONCE; v++)
                    counts[v] = add_where_above(counts[v], samples[tap][v],
                                                medians[v] | (uint8_t)(bit - 1));
            }
            UNROLLED
            for (int v = 0; v < AT_ONCE; v++)
                medians[v] |= (u8v)(counts[v] > (uint8_t)(taps / 2)) & (uint8_t)bit;
        }
        UNROLLED
        for (int v = 0; v < AT_ONCE; v++)
            store_medians(tile, 0, offsets[v], medians[v]);
    }
}

struct median_method {
    void (*filter_tile)(const struct median_tile *tile); /* NULL stands for histograms */
    int rows;
    double picoseconds; /* a sample, apart from reading and writing it */
};

static struct median_method method_for(const struct node *node)
{
    const double comparison = 4.7, bisected_tap = 100, histogram_column = 9500; /* picoseconds */
    const struct window *window = &rank_plan_of(node)->window;
    int width = 2 * window->radius_x + 1, height = 2 * window->radius_y + 1, taps = width * height;
#define NETWORK(side)                                                                              \
    if (width == (side) && height == (side))                                                       \
    return (struct median_method){network_##side, MEDIAN_ROWS_##side,                              \
                                  comparison * MEDIAN_COMPARISONS_##side / MEDIAN_ROWS_##side}
    NETWORK(3);
    NETWORK(5);
    NETWORK(7);
    NETWORK(9);
#undef NETWORK
    if (taps <= MAX_BISECTED_TAPS)
        return (struct median_method){bisect, 1, bisected_tap * (taps + 2)};
    return (struct median_method){NULL, 1, histogram_column * histogram_columns_per_result(node)};
}

static bool run_median(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    struct median_method method = method_for(task->node);
    if (!method.filter_tile)
        return median_by_histograms(&cumulative_histograms, queue, task, error);

    const struct window *window = &rank_plan_of(task->node)->window;
    const struct image *source = &task->source.image, *destination = &task->destination.image;
    struct line_ring ring;
    if (!line_ring_init(&ring, window, task, method.rows, queue, error))
        return false;
    struct median_tile tile = {.length = image_row_bytes(destination),
                               .channels = layout_channels(destination->layout),
                               .width = 2 * window->radius_x + 1,
                               .height = 2 * window->radius_y + 1};
    for (int y = 0; y < destination->height; y += method.rows) {
        line_ring_move(&ring, y, tile.lines);
        for (int i = 0; i < ring.count; i++)
            tile.lines[i] -= window->radius_x * tile.channels;
        tile.rows = MIN(method.rows, destination->height - y);
        for (int i = 0; i < tile.rows; i++) {
            int upcoming = task_first_row(task) + y + method.rows + window->radius_y + i;
            tile.upcoming[i] = image_row(source, MIN(MAX(upcoming, 0), source->height - 1));
            tile.out[i] = image_row(destination, y + i);
        }
        method.filter_tile(&tile);
        for (int i = 0; i < tile.rows; i++)
            restore_alpha(window, task, y + i);
    }
    return true;
}

static double median_cost(const struct node *node)
{
    return (4000.0 / VECTOR_BYTES + method_for(node).picoseconds) * PICOSECONDS;
}

#endif
