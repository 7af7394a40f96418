/* Words and numbers as people type them. */
#ifndef SYNTAX_TEXT_H
#define SYNTAX_TEXT_H

#include "base/diagnostics.h"

#include <locale.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

/* Fails because of what the user wrote. */
#define REFUSE(error, ...) FAIL(error, GPUFILTER_INVALID, __VA_ARGS__)

/* Puts the calling thread, and no other, in the "C" locale, which parse_number, number_text and
 * <ctype.h> rely on: a program that uses the library may have chosen any. */
bool enter_c_locale(locale_t *previous);
void leave_c_locale(locale_t previous);

/* Ignores the case of ASCII letters, in any locale. */
bool same_word(const char *a, const char *b);

/* Cuts off any of `characters` at both ends, and returns the new start. */
char *trim(char *text, const char *characters);

char *skip_byte_order_mark(char *text);

/* Past the next LF, CR or CRLF, or else the end of `text`. */
char *next_line(char *text);

/* Turns the minus signs and spaces of typeset text into ASCII. */
void undo_typesetting(char *text);

/* These take digits, or one of `characters`, off the front of `*text`, if they are there. A count
 * stops growing far outside every image. */
bool scan_count(const char **text, int *count);
bool skip_one_of(const char **text, const char *characters);

/* Likewise a word in small letters, which `*text` may have in any case. */
bool skip_word(const char **text, const char *word);

/* Returns the end of the number at `text`, or NULL. Refuses strtod's hexadecimal, inf and nan. */
const char *scan_decimal(const char *text, double *value);

/* A decimal number, perhaps with an exponent, or a fraction of two. */
bool parse_number(const char *word, double *value, struct gpufilter_error *error);

/* Returned by value, for use as an argument of printf. */
struct phrase {
    char text[512];
};

/* As few digits as parse_number needs to give the same double. */
struct phrase number_text(double value);

/* The user's text on one line, shortened so that a message has room for the cause. */
struct phrase excerpt(const char *text);
struct phrase path_excerpt(const char *path);

/* Puts "subject: " before the error's message, and is false. */
bool blame(struct gpufilter_error *error, const char *subject);

#endif
