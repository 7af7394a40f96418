/* The passes in which a PNG holds its pixels. */
#ifndef CODEC_ADAM7_H
#define CODEC_ADAM7_H

#include <stdbool.h>

struct interlace_pass {
    int x, y;         /* of its first pixel */
    int across, down; /* from each to the next */
};

/* The list ends with zeros. */
static inline const struct interlace_pass *interlace_passes(bool is_adam7)
{
    static const struct interlace_pass whole[] = {{0, 0, 1, 1}, {0}};
    static const struct interlace_pass adam7[] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8},
                                                  {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2},
                                                  {0, 1, 1, 2}, {0}};
    return is_adam7 ? adam7 : whole;
}

#endif
