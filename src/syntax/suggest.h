/* Advice for a FILTER that is not quite right. */
#ifndef SYNTAX_SUGGEST_H
#define SYNTAX_SUGGEST_H

#include "syntax/text.h"

/* The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other.
 * `known` is in lower case. */
int edit_distance(const char *typed, const char *known);

/* Whether a text that is no step seems meant for a chain of them. */
bool joins_steps(const char *text);

/* These are empty where there is no advice. */

/* What to do about an unknown name. */
struct phrase suggest_filter(const char *name, bool allows_files);

/* Ends a message with "; ..." if `text` is a built-in name and arguments without the colon, or
 * weights with no name. */
struct phrase suggest_colon(const char *text);

/* Ends a message with "; ..." about an argument that is neither a number nor a modifier. */
const char *suggest_for_word(bool has_value);

/* Ends a message with "; ..." if a fixed filter has a relative that takes numbers. */
const char *suggest_adjustable(const char *name);

/* A whole message, if the arguments begin with AxB, as ImageMagick's do. */
struct phrase suggest_for_geometry(const char *name, const char *arguments);

#endif
