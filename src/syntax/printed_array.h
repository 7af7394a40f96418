/* A matrix in brackets, as numpy, PyTorch, MATLAB, OpenCV and JSON write one. */
#ifndef SYNTAX_PRINTED_ARRAY_H
#define SYNTAX_PRINTED_ARRAY_H

#include "syntax/grid.h"

/* Starts zeroed. */
struct printed_array {
    int depth;    /* of the brackets that are open */
    bool in_call; /* inside "array(" */
};

bool printed_array_takes(const struct printed_array *array, const char *line);

/* Cuts `line` up. A row may go on in the next line. */
bool printed_array_add_line(struct printed_array *array, struct grid *grid, char *line,
                            struct gpufilter_error *error);

#endif
