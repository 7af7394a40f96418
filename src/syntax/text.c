#include "syntax/text.h"

#include "base/image.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps every sum of products of three numbers (row, column, scale) finite. */
static const double LARGEST_NUMBER = 1e100;

bool enter_c_locale(locale_t *previous)
{
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return false;
    *previous = uselocale(c_locale);
    return true;
}

void leave_c_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}

static int ascii_lower(char character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

bool same_word(const char *a, const char *b)
{
    for (; ascii_lower(*a) == ascii_lower(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

char *trim(char *text, const char *characters)
{
    text += strspn(text, characters);
    size_t length = strlen(text);
    while (length > 0 && strchr(characters, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

char *skip_byte_order_mark(char *text)
{
    static const char mark[] = "\ufeff";
    return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

char *next_line(char *text)
{
    char *end = text + strcspn(text, "\r\n");
    return end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
}

void undo_typesetting(char *text)
{
    static const struct {
        const char *typeset;
        char plain;
    } signs[] = {{"\u2212", '-'}, {"\u2013", '-'}, {"\u00a0", ' '}, {"\u2044", '/'}};

    char *kept = text;
    while (*text) {
        char character = *text;
        size_t length = 1;
        for (int i = 0; i < COUNT_OF(signs) && (character & 0x80); i++) {
            if (strncmp(text, signs[i].typeset, strlen(signs[i].typeset)) == 0) {
                character = signs[i].plain;
                length = strlen(signs[i].typeset);
            }
        }
        *kept++ = character;
        text += length;
    }
    *kept = '\0';
}

const char *scan_decimal(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    size_t length = strspn(text, DIGITS "+-.eE");
    return length > 0 && end == text + length ? end : NULL;
}

bool parse_number(const char *word, double *value, struct gpufilter_error *error)
{
    double numerator, denominator = 1;
    const char *end = scan_decimal(word, &numerator);
    if (end && *end == '/')
        end = scan_decimal(end + 1, &denominator);
    if (!end || *end)
        return REFUSE(error, "'%s' is not a number", excerpt(word).text);
    if (denominator == 0)
        return REFUSE(error, "'%s' divides by 0", excerpt(word).text);
    *value = numerator / denominator;
    if (isinf(denominator) || fabs(*value) > LARGEST_NUMBER)
        return REFUSE(error, "'%s' is too large; the limit is %g", excerpt(word).text,
                      LARGEST_NUMBER);
    return true;
}

struct phrase number_text(double value)
{
    struct phrase number = {"0"};
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++)
        if (strtod(number.text, NULL) != value)
            snprintf(number.text, sizeof number.text, "%.*g", digits, value);
    return number;
}

static struct phrase shortened(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    while (length > 0 && (text[length] & 0xc0) == 0x80) /* inside a UTF-8 character */
        length--;
    struct phrase result;
    snprintf(result.text, sizeof result.text, "%.*s%s", (int)length, text,
             text[length] ? "..." : "");
    for (char *c = result.text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = strchr("\t\r\n", *c) ? ' ' : '?';
    return result;
}

struct phrase excerpt(const char *text)
{
    return shortened(text, 60);
}

struct phrase path_excerpt(const char *path)
{
    return shortened(path, sizeof(struct phrase) - sizeof "...");
}

bool blame(struct gpufilter_error *error, const char *subject)
{
    return FAIL_WITHIN(error, "%s: ", subject);
}

bool scan_count(const char **text, int *count)
{
    enum { FAR_OUTSIDE = 1000 * MAX_IMAGE_SIDE };
    size_t length = strspn(*text, DIGITS);
    if (length == 0)
        return false;
    long value = strtol(*text, NULL, 10);
    *count = (int)MIN(value, FAR_OUTSIDE);
    *text += length;
    return true;
}

bool skip_one_of(const char **text, const char *characters)
{
    bool found = strspn(*text, characters) > 0;
    *text += found;
    return found;
}

bool skip_word(const char **text, const char *word)
{
    const char *rest = *text;
    for (; *word; word++, rest++)
        if (ascii_lower(*rest) != *word)
            return false;
    *text = rest;
    return true;
}
