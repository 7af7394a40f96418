/* The files of --regions: a table of boxes for many images, or the YOLO labels of one. */
#ifndef SYNTAX_BOXES_H
#define SYNTAX_BOXES_H

#include "base/detection.h"

enum { MAX_BOX_ROWS = 10000000, MAX_BOX_FILE_BYTES = 1 << 30 };

struct box_row {
    char *image; /* in the table's text; NULL in labels */
    bool has_box;
    bool lacks_area;      /* it states a box, but one that holds nothing */
    struct detection box; /* its line is set in any case */
};

/* Starts zeroed; free() its items, even after a failure. */
struct box_rows {
    struct box_row *items;
    int count, capacity;
};

/* These add to `rows`, cut `text` up, and need the "C" locale for numbers. After a failure `*line`
 * is where it shows. A table's boxes are in pixels, and those of labels in fractions. */
bool box_table_parse(struct box_rows *rows, char *text, int *line, struct gpufilter_error *error);
bool box_labels_parse(struct box_rows *rows, char *text, int *line, struct gpufilter_error *error);

#endif
