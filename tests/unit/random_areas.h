/* The changed areas of a trial that keeps coefficients. */
#ifndef TESTS_RANDOM_AREAS_H
#define TESTS_RANDOM_AREAS_H

#include "codec/codec.h"
#include "tests/unit/tap.h"

enum { MOST_AREAS = 300 };

/* Often at an edge; sometimes none, and sometimes more than a thread block has threads. */
static inline struct areas random_areas(struct rectangle *areas, int width, int height)
{
    int count = random_between(0, 9) ? random_between(0, 3) : MOST_AREAS;
    int most = count == MOST_AREAS ? 2 : 1 << random_between(0, 8);
    for (int i = 0; i < count; i++) {
        int across = random_between(1, MIN(most, width)),
            down = random_between(1, MIN(most, height));
        int x = random_between(-width / 4, width + width / 4),
            y = random_between(-height / 4, height + height / 4);
        areas[i] = (struct rectangle){MAX(0, MIN(x, width - across)), MAX(0, MIN(y, height - down)),
                                      across, down};
    }
    return (struct areas){areas, count};
}

#endif
