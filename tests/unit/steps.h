/* Steps made from text, and what must hold for every one. For the parsers' tests and fuzzers. */
#ifndef TESTS_STEPS_H
#define TESTS_STEPS_H

#include "syntax/syntax.h"

/* As filter_add_step does for a file with these bytes. After a failure there is nothing to free. */
bool step_from_kernel_file(struct convolution *step, const char *bytes, size_t size, int *line,
                           struct gpufilter_error *error);

double kernel_weight(const struct kernel *kernel, int x, int y);

/* NULL if the step keeps the promises of filter.h, can be planned, and comes back bit for bit from
 * its description; or else the promise that it breaks. */
const char *convolution_broken_promise(const struct convolution *step);

/* Likewise for any kind of step. The others must have their numbers within the limits. */
const char *step_broken_promise(const struct step *step);

#endif
