/* Pixelation's cells and their means, for C and CUDA alike. */
#ifndef OPS_REDACT_CELLS_H
#define OPS_REDACT_CELLS_H

#include "ops/filter.h"

/* Cells along one axis of the stored picture. */
struct cell_axis {
    int side;
    int cut; /* what the first cell lacks, where the displayed picture begins at the other end */
};

struct pixelate_plan {
    struct cell_axis x, y;
    bool weighs_colour; /* by alpha */
    bool copies_alpha;
};

PORTABLE int cell_at(struct cell_axis axis, int position)
{
    return (position + axis.cut) / axis.side;
}

/* The part of a cell that lies from `first` on within `count` pixels. */
PORTABLE struct interval cell_within(struct cell_axis axis, int cell, int first, int count)
{
    int start = cell * axis.side - axis.cut, begin = MAX(start, first);
    struct interval part = {begin, MIN(start + axis.side, first + count) - begin};
    return part;
}

PORTABLE uint32_t rounded_mean(uint64_t sum, uint64_t count)
{
    return (uint32_t)((2 * sum + count) / (2 * count));
}

/* A word whose lowest byte is the first channel. Colour that is weighed was summed times alpha. */
PORTABLE uint32_t cell_mean(const struct pixelate_plan *plan, int channels,
                            const uint64_t sums[MAX_CHANNELS], uint64_t pixels)
{
    uint32_t last = rounded_mean(sums[channels - 1], pixels), mean = last << 8 * (channels - 1);
    for (int c = 0; c < channels - 1 && (last || !plan->weighs_colour); c++)
        mean |= rounded_mean(sums[c], plan->weighs_colour ? sums[channels - 1] : pixels) << 8 * c;
    return mean;
}

#endif
