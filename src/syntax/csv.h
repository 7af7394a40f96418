/* The cells of a table's rows, quoted as in RFC 4180. */
#ifndef SYNTAX_CSV_H
#define SYNTAX_CSV_H

#include "syntax/text.h"

struct csv {
    char *rest;     /* the text that is still to be read, and cut up */
    char separator; /* a space stands for any run of blanks */
    int lines_read;

    /* The last row. Its cells lie in the text, without their quotes and the blanks around those. */
    char **cells;
    int count, capacity;
};

/* Cuts `text` up as it reads. The caller frees its `cells`. */
static inline struct csv csv_over(char *text, char separator)
{
    return (struct csv){.rest = text, .separator = separator};
}

bool csv_read_row(struct csv *csv, struct gpufilter_error *error);

#endif
