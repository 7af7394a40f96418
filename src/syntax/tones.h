/* The steps that are a table of levels. */
#ifndef SYNTAX_TONES_H
#define SYNTAX_TONES_H

#include "syntax/named.h"

extern const struct plain_step tone_steps[];
extern const int tone_step_count;

#endif
