/* Guesses whether the shell made INPUT and OUTPUT from one pattern, which leaves no other trace. */
#ifndef CLI_PATTERN_H
#define CLI_PATTERN_H

#include <stdbool.h>

/* Whether some pattern finds just these two pictures, in this order. True in any doubt. */
bool pattern_may_give(const char *first, const char *second);

#endif
