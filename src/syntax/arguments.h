/* What follows the colon of a FILTER: rows of numbers, then modifiers. */
#ifndef SYNTAX_ARGUMENTS_H
#define SYNTAX_ARGUMENTS_H

#include "syntax/draft.h"
#include "syntax/grid.h"

/* Starts zeroed. The caller frees `numbers`, also after a failure. */
struct arguments {
    struct grid numbers;
    struct modifiers modifiers;
};

/* Cuts `text` up. */
bool arguments_parse(struct arguments *arguments, char *text, struct gpufilter_error *error);

#define COLOUR_SPELLINGS "#RRGGBB, #RGB, white, gray or black"

/* Six digits need no sign. */
bool parse_colour(const char *text, uint8_t colour[3]);

#endif
