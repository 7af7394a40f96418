/* The cells of a table's rows, quoted as in RFC 4180. */
#ifndef SYNTAX_CSV_H
#define SYNTAX_CSV_H

#include "syntax/text.h"

/* Starts zeroed but for `rest` and `separator`; free() its `cells`. */
struct csv {
    char *rest;     /* the text that is still to be read, and cut up */
    char separator; /* a space stands for any run of blanks */
    int lines_read;

    /* The last row. Its cells lie in the text, without their quotes and the blanks around those. */
    char **cells;
    int count, capacity;
};

bool csv_read_row(struct csv *csv, struct gpufilter_error *error);

#endif
