/* The values of options, as text. */
#ifndef BASE_VALUES_H
#define BASE_VALUES_H

#include "base/diagnostics.h"

#include <stdint.h>

/* Consumes digits alone: no space, sign or exponent. */
bool scan_number(const char **text, int64_t lowest, int64_t highest, int64_t *number);

/* Consumes one of `characters`. */
bool scan_separator(const char **text, const char *characters);

/* The index of `text`, in any case, in `words`, which end with NULL; else -1. */
int find_word(const char *text, const char *const *words);

/* Fails with GPUFILTER_INVALID, and a message that begins with `option`. */
bool refuse_value(const char *option, const char *text, const char *expected,
                  struct gpufilter_error *error);

#endif
