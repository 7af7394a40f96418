/* Whether sound arrays share memory. */
#ifndef LIBRARY_OVERLAP_H
#define LIBRARY_OVERLAP_H

#include "base/diagnostics.h"

/* Fails if a destination shares a byte with a source, another destination or itself, and sets
 * `culprit` to its index. There are `count` of each, and of the destinations' `sample_sizes`
 * unless that is NULL for bytes. */
bool check_apart(const struct gpufilter_array *sources, const struct gpufilter_array *destinations,
                 const int *sample_sizes, size_t count, size_t *culprit,
                 struct gpufilter_error *error);

#endif
