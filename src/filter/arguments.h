/* What follows the colon of a FILTER: rows of numbers, then modifiers. */
#ifndef FILTER_ARGUMENTS_H
#define FILTER_ARGUMENTS_H

#include "filter/draft.h"
#include "filter/grid.h"

/* Starts zeroed. The caller frees `numbers`, also after a failure. */
struct arguments {
    struct grid numbers;
    struct modifiers modifiers;
};

/* Cuts `text` up. */
bool arguments_parse(struct arguments *arguments, char *text, struct gpufilter_error *error);

#endif
