/* The numbers on one line of a kernel file, whichever way a person or a spreadsheet parted them.
 * Tables of boxes share the rules for decimal marks. */
#ifndef SYNTAX_CELLS_H
#define SYNTAX_CELLS_H

#include "syntax/grid.h"
#include "syntax/text.h"

/* What may stand in a line that holds nothing. */
#define CELL_PADDING BLANKS ",;\""

/* What the lines so far show about how the file writes numbers. Starts zeroed. */
struct notation {
    int line; /* the one being read, kept by the caller */

    /* The first line with each kind of number, or 0. */
    int point_line;     /* 1.5 */
    int comma_line;     /* 1,5 */
    int thousands_line; /* 1,500, where no semicolon says that the comma is decimal */
    int integer_line;   /* 15 */

    int zero_comma_rows;  /* like 0,5: two cells, or one number */
    bool long_zero_comma; /* one of them is like 0,25 */
    int margin;           /* the empty cells before a matrix's first column */
    bool numbered_header; /* the matrix begins with 0,1,2,... */
};

/* 1,500 might be fifteen hundred; 0,500 and 1,50 cannot be. */
bool cells_has_thousands_mark(const char *cell, char mark);

/* 1,500.5 or 1,500,000 */
bool cells_has_several_marks(const char *cell);

/* Notes which decimal mark the number has, and makes it a point. */
void cells_note_number(struct notation *notation, char *cell, char separator);

/* These cut `line` up. */
bool cells_add_row(struct notation *notation, struct grid *grid, char *line,
                   struct gpufilter_error *error);

/* Adds to the current row, where a comma always separates. */
bool cells_add_list(struct grid *grid, char *list, struct gpufilter_error *error);

/* Returns the one value on a line, with a decimal point. */
const char *cells_single(char *line);

/* These refuse a file that could be read in two ways, and set notation->line to where that shows.
 * The second includes the first. */
bool cells_check_marks(struct notation *notation, struct gpufilter_error *error);
bool cells_check(struct notation *notation, const struct grid *matrix, int first_matrix_line,
                 struct gpufilter_error *error);

#endif
