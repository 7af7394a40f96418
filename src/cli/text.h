/* Writes and compares users' text, which is taken as UTF-8 in every locale. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* Call once, before the rest and before any thread starts. */
void text_set_up(void);

/* Without the C.UTF-8 locale, every byte beyond ASCII counts as no character. */
bool text_has_locale(void);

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

bool text_is_ascii(const char *text);
bool text_is_utf8(const char *text);

/* Whether a letter is stored in parts, as macOS has names: e and an accent for one character. */
bool text_has_combining_mark(const char *text);

enum folding {
    FOLD_CASE,    /* to small letters, without spaces */
    FOLD_ACCENTS, /* and with a ? for each letter beyond ASCII, whether whole or in parts */
};

/* Makes texts equal that a person may take for the same. The caller frees it; NULL without memory.
 */
char *text_fold(const char *text, enum folding folding);

#endif
