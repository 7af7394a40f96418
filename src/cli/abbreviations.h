/* What abbreviations of long options meant in earlier releases, so that a new option breaks no
 * script. */
#ifndef CLI_ABBREVIATIONS_H
#define CLI_ABBREVIATIONS_H

#include <stdbool.h>

/* Whether the first `length` letters of the option `name` stood for it alone in some release. */
bool abbreviation_is_released(const char *name, int length);

#endif
