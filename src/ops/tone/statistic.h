/* A statistic on the CPU, around the loops in which variants differ. */
#ifndef OPS_TONE_STATISTIC_H
#define OPS_TONE_STATISTIC_H

#include "ops/tone/tone.h"

/* What CLAHE needs for one row of results. */
struct blend_row {
    const uint32_t *cells;            /* the row of cells that it lies in */
    const int32_t *offsets, *weights; /* for each pixel: its cell's first word, and its place */
    int down;
};

struct tone_loops {
    void (*map)(const struct image *to, const struct image *from, const uint8_t levels[LEVELS],
                bool copies_alpha);
    /* tone_of() each pixel, of 3 or 4 channels, in any order. */
    void (*find_tones)(uint8_t *tones, const uint8_t *pixels, int count, int channels);
    void (*blend)(uint8_t *out, const uint8_t *in, int count, int channels, struct blend_row row);
};

/* The scalar loops, which also take the ends of a vector loop's rows. */
void find_tones_singly(uint8_t *tones, const uint8_t *pixels, int count, int channels);
void blend_singly(uint8_t *out, const uint8_t *in, int count, int channels, struct blend_row row);

/* Tasks that share memos count the picture once between them. */
bool statistic_run(const struct tone_loops *loops, struct queue *queue, const struct task *task,
                   struct gpufilter_error *error);

#endif
