/* A step as it was written, and the rules that finish it: divisor, separability and gain. */
#ifndef SYNTAX_DRAFT_H
#define SYNTAX_DRAFT_H

#include "ops/filter.h"

enum modifier { MODIFIER_ABS, MODIFIER_SCALE, MODIFIER_BIAS, MODIFIER_DIVISOR, MODIFIER_COUNT };

/* Zeroed, none is given. */
struct modifiers {
    bool given[MODIFIER_COUNT];
    double values[MODIFIER_COUNT]; /* a divisor of 0 stands for "sum" */
};

/* The modifier of that name, or MODIFIER_COUNT. */
enum modifier modifier_named(const char *name);

/* `value` is empty where none was written. */
bool modifiers_set(struct modifiers *modifiers, enum modifier modifier, const char *value,
                   struct gpufilter_error *error);

/* Starts zeroed. */
struct draft {
    struct convolution step; /* without its modifiers; a matrix may be separable, and of any size */
    struct modifiers modifiers;
    bool needs_divisor; /* its one kernel is as the user wrote it */
};

/* Those that are given replace the draft's own. */
void draft_override(struct draft *draft, const struct modifiers *modifiers);

/* Makes `draft->step` all that filter.h promises. It may give one warning. */
bool draft_finish(struct draft *draft, const struct warnings *warnings,
                  struct gpufilter_error *error);

void convolution_free(struct convolution *step);
double convolution_gain(const struct convolution *step);

#endif
