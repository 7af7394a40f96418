/* What lies beyond the edges of an image. */
#ifndef OPS_BORDER_H
#define OPS_BORDER_H

#include "base/common.h"

enum border_mode {
    BORDER_REPLICATE,  /* aaa|abcd|ddd */
    BORDER_REFLECT,    /* cba|abcd|dcb */
    BORDER_REFLECT101, /* dcb|abcd|cba */
    BORDER_WRAP,       /* bcd|abcd|abc */
    BORDER_CONSTANT,
};

/* The index in 0..size-1 that stands for `index`, however far outside, or -1 for the constant. */
PORTABLE int border_index(enum border_mode mode, int index, int size)
{
    if (index >= 0 && index < size)
        return index;
    if (mode == BORDER_CONSTANT)
        return -1;
    if (mode == BORDER_REPLICATE || size == 1)
        return index < 0 ? 0 : size - 1;
    int period = mode == BORDER_WRAP ? size : mode == BORDER_REFLECT ? 2 * size : 2 * size - 2;
    int phase = index % period;
    if (phase < 0)
        phase += period;
    return phase < size ? phase : period - phase - (mode == BORDER_REFLECT);
}

#endif
