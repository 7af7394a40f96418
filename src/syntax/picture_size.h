/* The size that a table's row states for the picture in which its box was found. Columns headed
 * width and height may instead repeat the size of the box, which only their values show. */
#ifndef SYNTAX_PICTURE_SIZE_H
#define SYNTAX_PICTURE_SIZE_H

#include "base/detection.h"

/* How many rows speak for each meaning of the columns. Starts zeroed. */
struct size_tally {
    int of_boxes, of_pictures;
};

/* Sets the picture's size in `box`, unless the cells hold none that a picture could have. Needs the
 * "C" locale. */
void picture_size_read(struct detection *box, const char *width, const char *height,
                       struct size_tally *tally);

/* Most rows decide, since a box that was clipped may keep its former size beside its corners.
 * If none speaks, a stated size is checked. */
static inline bool size_tally_shows_pictures(struct size_tally tally)
{
    return tally.of_pictures > tally.of_boxes || tally.of_boxes == 0;
}

#endif
