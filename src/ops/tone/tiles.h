/* The tiles that CLAHE counts, and how it blends their tables, for C and CUDA alike. Tiles are
 * numbered as the picture is displayed, and the last ones reach into its reflection. A *cell* lies
 * between the centres of four tiles, and has a word for each level: a byte of each tile's table. */
#ifndef OPS_TONE_TILES_H
#define OPS_TONE_TILES_H

#include "ops/tone/histogram.h"

enum { BLEND_UNIT = 256 };

/* One axis of the stored picture. */
struct tile_axis {
    int size, side; /* of the picture and of a tile */
    bool is_mirrored;
};

/* From a stored position to a displayed one, or back. */
PORTABLE int mirrored_on(struct tile_axis axis, int position)
{
    return axis.is_mirrored ? axis.size - 1 - position : position;
}

/* The stored pixels of a tile, of which there may be none. */
PORTABLE struct interval tile_span(struct tile_axis axis, int tile)
{
    int first = MIN(tile * axis.side, axis.size), count = MIN(axis.side, axis.size - first);
    struct interval span = {axis.is_mirrored ? axis.size - first - count : first, count};
    return span;
}

/* The pixels of a tile that lie beyond the picture: those beside it, and then those below. */
struct fringe {
    struct tile_axis x, y;
    int left, top;     /* of the tile */
    int width, height; /* of its part inside */
    int beside, count;
};

PORTABLE struct fringe fringe_of(struct tile_axis x, struct tile_axis y, int column, int row)
{
    int width = tile_span(x, column).count, height = tile_span(y, row).count;
    int beside = (x.side - width) * y.side;
    struct fringe fringe = {x,     y,      column * x.side, row * y.side,
                            width, height, beside,          beside + width * (y.side - height)};
    return fringe;
}

PORTABLE int fringe_tone(const struct fringe *fringe, const uint8_t *pixels, ptrdiff_t stride,
                         int channels, int index)
{
    bool is_beside = index < fringe->beside;
    int across = is_beside ? fringe->x.side - fringe->width : fringe->width;
    index -= is_beside ? 0 : fringe->beside;
    int x = fringe->left + (is_beside ? fringe->width : 0) + index % across;
    int y = fringe->top + (is_beside ? 0 : fringe->height) + index / across;
    x = mirrored_on(fringe->x, border_index(BORDER_REFLECT101, x, fringe->x.size));
    y = mirrored_on(fringe->y, border_index(BORDER_REFLECT101, y, fringe->y.size));
    return tone_of(pixels + y * stride + x * channels, channels);
}

PORTABLE size_t cell_words(int tiles)
{
    return (size_t)(tiles + 1) * (tiles + 1) * LEVELS;
}

/* Gives an entry of a tile's table to the cells around its centre. At the picture's edges it also
 * stands for the tiles that are missing, so every byte is written by just one tile. */
PORTABLE void cells_set(uint32_t *cells, int tiles, int column, int row, int level, int result)
{
    /* Along an axis, place 2 c is the first corner of cell c, and 2 c + 1 its second. */
    for (int y = 2 * row + (row > 0); y <= 2 * row + 2 + (row == tiles - 1); y++) {
        for (int x = 2 * column + (column > 0); x <= 2 * column + 2 + (column == tiles - 1); x++) {
            uint32_t *word = cells + (y / 2 * (tiles + 1) + x / 2) * LEVELS + level;
            ((uint8_t *)word)[y % 2 * 2 + x % 2] = (uint8_t)result;
        }
    }
}

struct cell_place {
    int cell;
    int weight; /* of its second tile, up to BLEND_UNIT */
};

PORTABLE struct cell_place cell_place_of(struct tile_axis axis, int position)
{
    int halves = 2 * mirrored_on(axis, position) + axis.side, period = 2 * axis.side;
    struct cell_place place = {halves / period,
                               (halves % period * BLEND_UNIT + axis.side) / period};
    return place;
}

/* Exact until its one rounding, so the axes may be taken in either order. */
PORTABLE int blend_corners(const uint8_t corners[4], int across, int down)
{
    int top = corners[0] * (BLEND_UNIT - across) + corners[1] * across;
    int bottom = corners[2] * (BLEND_UNIT - across) + corners[3] * across;
    return (top * (BLEND_UNIT - down) + bottom * down + (1 << 15)) >> 16;
}

#endif
