/* The boxes that a detector found, before they are rounded to regions. */
#ifndef BASE_DETECTION_H
#define BASE_DETECTION_H

#include "base/image.h"

/* Of the displayed picture. It is not empty, and `right` and `bottom` are above 0. */
struct detection {
    double left, top, right, bottom;
    int line;                          /* of the file that states it */
    int picture_width, picture_height; /* of the one in which it was found; 0 if not stated */
};

/* Those of one input. Owns nothing. */
struct detections {
    struct detection *items;
    int count;
    bool are_fractions; /* of the picture's sides, and not pixels */
    const char *file;
};

/* Moves each side out by `growth` times the box's width or height, and then to a whole pixel. The
 * result is not empty and not clipped, but no field is further than 2^29 from 0. */
struct rectangle detection_region(struct detection box, double growth);

/* Fills a region for each. Fails if a box was found in a picture of another size, or misses this
 * one, which suggests as much. */
bool detections_place(const struct detections *boxes, double growth, struct shape displayed,
                      struct rectangle *regions, struct gpufilter_error *error);

#endif
