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

/* A step that is no convolution, and reads its arguments itself. */
struct plain_step {
    const char *name, *syntax, *summary;
    /* Cuts them up. NULL for overlay, which parse_overlay() reads. */
    bool (*parse)(struct step *step, char *arguments, struct gpufilter_error *error);
};

int plain_step_count(void);
const struct plain_step *plain_step_at(int index);

/* The one that NAME[:ARG,...] names, or NULL. */
const struct plain_step *plain_step_named(const char *text);

/* Takes NAME[:ARG,...] of a convolution, and cuts it up. */
bool named_filter_parse(struct draft *draft, char *text, bool allows_files,
                        struct gpufilter_error *error);

#endif
