/* Which columns of a table hold the boxes. */
#ifndef SYNTAX_BOX_HEADER_H
#define SYNTAX_BOX_HEADER_H

#include "syntax/csv.h"

enum { BOX_VALUES = 4 };

struct box_header {
    int column_count; /* up to the last that has a heading */
    int image;
    int values[BOX_VALUES]; /* left, top, and then width and height or right and bottom */
    const char *headings[BOX_VALUES];
    bool has_corners;
    int picture_width, picture_height; /* both -1 unless there are both */
    bool size_may_be_the_boxs;         /* those are headed just width and height */
};

enum header_verdict {
    HEADER_ABSENT,
    HEADER_PARTIAL, /* it names the image or the box, but not both */
    HEADER_AMBIGUOUS,
    HEADER_FOUND,
};

/* Looks at the last row read. Sets the header if it is found, and else the error. */
enum header_verdict box_header_read(struct box_header *header, const struct csv *csv,
                                    struct gpufilter_error *error);

#endif
