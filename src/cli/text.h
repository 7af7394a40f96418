/* Writes users' text, which is taken as UTF-8 in every locale. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* Call once, before the rest and before any thread starts. Without the C.UTF-8 locale, every byte
 * beyond ASCII counts as no character. */
void text_set_up(void);

/* Control characters and bytes that are not UTF-8 become \n, \t, \r or \xHH. */
void text_write_visible(FILE *stream, const char *text);

/* Returned by value, for use as an argument of printf. */
struct brief {
    char text[840];
};

/* Cuts the middle out of a name if need be, so that a message with `names` of them has room for its
 * cause. */
struct brief text_brief(const char *name, int names);

/* As a JSON string, or null for NULL. A byte that is not UTF-8 becomes U+FFFD. */
void text_write_json(FILE *stream, const char *text);

#endif
