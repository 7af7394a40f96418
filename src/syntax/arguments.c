#include "syntax/arguments.h"

#include "syntax/suggest.h"
#include "syntax/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A FILTER may be spread over the lines of a script. */
#define SPACES BLANKS "\r\n"

static bool has_modifier(const struct modifiers *modifiers)
{
    for (int i = 0; i < MODIFIER_COUNT; i++)
        if (modifiers->given[i])
            return true;
    return false;
}

static bool parse_modifier(struct modifiers *modifiers, char *word, struct gpufilter_error *error)
{
    const char *name = trim(strsep(&word, "="), SPACES);
    enum modifier modifier = modifier_named(name);
    if (modifier == MODIFIER_COUNT)
        return REFUSE(error, "'%s' is not a number, nor abs, scale=S, bias=B or divisor=D%s",
                      excerpt(name).text, suggest_for_word(word != NULL));
    return modifiers_set(modifiers, modifier, word ? trim(word, SPACES) : "", error);
}

static bool parse_word(struct arguments *arguments, char *word, struct gpufilter_error *error)
{
    if (!*word)
        return REFUSE(error, "a number is missing before a comma");
    if (isalpha((unsigned char)*word))
        return parse_modifier(&arguments->modifiers, word, error);
    if (has_modifier(&arguments->modifiers))
        return REFUSE(error,
                      "'%s' follows a modifier; numbers come first, and decimals take a point",
                      excerpt(word).text);
    if (strpbrk(word, SPACES))
        return REFUSE(error, "'%s' is not a number; separate numbers with commas",
                      excerpt(word).text);
    return grid_add(&arguments->numbers, word, error);
}

bool arguments_parse(struct arguments *arguments, char *text, struct gpufilter_error *error)
{
    undo_typesetting(text);
    while (text) {
        char *row = strsep(&text, ";");
        while (row) {
            char *word = trim(strsep(&row, ","), SPACES);
            if ((*word || row) && !parse_word(arguments, word, error))
                return false;
        }
        if (!grid_end_row(&arguments->numbers, error))
            return false;
    }
    return true;
}

bool parse_colour(const char *text, uint8_t colour[3])
{
    static const struct {
        const char *name, *digits;
    } names[] = {{"white", "#fff"}, {"gray", "#808080"}, {"grey", "#808080"}, {"black", "#000"}};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (same_word(text, names[i].name))
            text = names[i].digits;
    const char *digits = text + (*text == '#');
    size_t count = strspn(digits, DIGITS "abcdefABCDEF");
    bool is_short = count == 3 && *text == '#';
    if (digits[count] || (count != 6 && !is_short))
        return false;
    unsigned long value = strtoul(digits, NULL, 16);
    for (int i = 0; i < 3; i++)
        colour[i] = (uint8_t)(is_short ? (value >> (8 - 4 * i) & 15) * 17 : value >> (16 - 8 * i));
    return true;
}
