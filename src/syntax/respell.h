/* Guesses at a size that is written as other tools take it. */
#ifndef SYNTAX_RESPELL_H
#define SYNTAX_RESPELL_H

#include "syntax/text.h"

/* The step that `name` with these arguments probably stands for, such as fit:800x600 for
 * resize:800x600>. Empty if that is in doubt. The guess need not be valid. */
struct phrase respell_size(const char *name, const char *arguments);

#endif
