#include "cli/text.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { LONGEST_CHARACTER = 4, LAST_CODE_POINT = 0x10ffff };

struct character {
    size_t size;
    wint_t code; /* WEOF for a byte that begins no character */
};

static struct character next_character(const char *text)
{
    wchar_t code;
    size_t size = mbrtowc(&code, text, strnlen(text, LONGEST_CHARACTER), &(mbstate_t){0});
    if (size > LONGEST_CHARACTER || code > LAST_CODE_POINT)
        return (struct character){1, WEOF};
    return (struct character){size, code};
}

/* Writes the escape that C and JSON share, if there is one. */
static bool write_short_escape(FILE *stream, wint_t code)
{
    const char *escape = code == '\n' ? "\\n" : code == '\t' ? "\\t" : code == '\r' ? "\\r" : NULL;
    if (escape)
        fputs(escape, stream);
    return escape != NULL;
}

void text_set_up(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

void text_write_visible(FILE *stream, const char *text)
{
    while (*text) {
        struct character next = next_character(text);
        if (next.code != WEOF && !iswcntrl(next.code))
            fwrite(text, 1, next.size, stream);
        else if (!write_short_escape(stream, next.code))
            for (size_t i = 0; i < next.size; i++)
                fprintf(stream, "\\x%02x", (unsigned char)text[i]);
        text += next.size;
    }
}

static bool is_inside_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

struct brief text_brief(const char *name, int names)
{
    struct brief brief;
    size_t room = sizeof brief.text / names, length = strlen(name);
    if (length < room) {
        memcpy(brief.text, name, length + 1);
        return brief;
    }
    size_t head = room / 4, tail = length - (room - head - sizeof "...");
    for (int i = 1; i < LONGEST_CHARACTER; i++) {
        head -= is_inside_character(name[head]);
        tail += is_inside_character(name[tail]);
    }
    snprintf(brief.text, sizeof brief.text, "%.*s...%s", (int)head, name, name + tail);
    return brief;
}

void text_write_json(FILE *stream, const char *text)
{
    if (!text) {
        fputs("null", stream);
        return;
    }
    fputc('"', stream);
    while (*text) {
        struct character next = next_character(text);
        if (next.code == WEOF)
            fputs("\uFFFD", stream);
        else if (next.code == '"' || next.code == '\\')
            fprintf(stream, "\\%c", *text);
        else if (!iswcntrl(next.code))
            fwrite(text, 1, next.size, stream);
        else if (!write_short_escape(stream, next.code))
            fprintf(stream, "\\u%04x", next.code);
        text += next.size;
    }
    fputc('"', stream);
}
