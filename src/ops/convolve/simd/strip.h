/* Column strips, which keep a path's rows in cache however wide the image is, and the lines of
 * samples that a strip reads. */
#ifndef OPS_CONVOLVE_SIMD_STRIP_H
#define OPS_CONVOLVE_SIMD_STRIP_H

#include "ops/convolve/simd/paths.h"

/* The columns x to x + width - 1 of a task, and the margins that the row taps add. */
struct column_strip {
    const struct convolve_task *task;
    int x, width;
    int left;   /* offset of the first pixel that a tap reads */
    int spread; /* of the last from the first */
};

/* The offsets of the outermost taps. */
struct extent {
    int left, right, top, bottom;
};

struct extent plan_extent(const struct convolve_plan *plan);

/* The first of a task's strips, for a path that keeps `rows` rows of 32-bit lanes in cache. */
struct column_strip strip_first(const struct convolve_task *task, struct extent extent, int rows);

/* Moves right; false after the last. */
bool strip_next(struct column_strip *strip);

/* Without the margins. */
int strip_samples(const struct column_strip *strip);

/* The strip's part of the source row nearest to `y`. */
const uint8_t *strip_nearest_row(const struct column_strip *strip, int y);

/* `y` counts from the top of the destination. */
struct result_rows strip_target(const struct column_strip *strip, int y, int rows);

/* The strip and its margins in source row `y`, which may lie beyond the border. They are copied to
 * `spare`, unless the image has them all and `overread` bytes after them. */
const uint8_t *strip_line(const struct column_strip *strip, int y, int overread, uint8_t *spare);

/* Hands out parts of `memory`. Without any, it only adds up their sizes. */
struct arena {
    char *memory;
    size_t used;
};

void *arena_take(struct arena *arena, size_t count, size_t size);

/* Makes paired lines, for the first strip and any after it. */
struct pairer {
    const struct simd_kernels *kernels;
    size_t capacity; /* lanes in a paired line */
    uint8_t *bytes;
    uint16_t *words;
    bool makes_quads; /* instead of pairs; set by the path that wants them */
};

struct pairer pairer_place(const struct simd_kernels *kernels, const struct column_strip *strip,
                           struct arena *arena);
void pairer_load(const struct pairer *pairer, const struct column_strip *strip, int y,
                 sample_pair *line);

/* The taps at `offset` and after it. */
sample_pair tap_pair(const struct taps *taps, int offset);

struct row_taps row_taps_place(const struct taps *taps, const struct column_strip *strip,
                               struct arena *arena);

/* Whether lines of quads can serve this plan, and are quicker. */
bool plan_suits_quads(const struct convolve_plan *plan);
struct row_taps row_quads_place(const struct taps *taps, const struct column_strip *strip,
                                struct arena *arena);

#endif
