/* The built-in filters. */
#ifndef SYNTAX_NAMED_H
#define SYNTAX_NAMED_H

#include "syntax/draft.h"
#include "syntax/grid.h"

/* A filter that is computed from its arguments; the others are in fixed.h. */
struct computed_filter {
    const char *name;
    const char *syntax; /* what follows the name */
    const char *summary;
    int fewest_numbers, most_numbers;
    bool (*build)(struct draft *draft, struct grid *numbers, struct gpufilter_error *error);
};

extern const struct computed_filter computed_filters[];
extern const int computed_filter_count;

/* Takes NAME[:ARG,...], and cuts it up. */
bool named_filter_parse(struct draft *draft, char *text, struct gpufilter_error *error);

#endif
