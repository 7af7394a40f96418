#include "codec/pnm/pnm_header.h"

#include "codec/backend.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { END = -1, WORD_BYTES = 32, DOS_END_OF_FILE = 0x1a };

/* The next byte, or END, without consuming it. */
static bool look(struct source *source, int *next, struct gpufilter_error *error)
{
    struct bytes bytes;
    if (!source_peek(source, 1, &bytes, error))
        return false;
    *next = bytes.size ? bytes.data[0] : END;
    return true;
}

/* Consumes the byte that was looked at, and looks at the one behind it. */
static bool advance(struct source *source, int *next, struct gpufilter_error *error)
{
    source_consume(source, 1);
    return look(source, next, error);
}

/* Stops at the line's end, which is not consumed. */
static bool skip_line(struct source *source, int *next, struct gpufilter_error *error)
{
    while (*next != '\n' && *next != '\r' && *next != END)
        if (!advance(source, next, error))
            return false;
    return true;
}

/* Skips white space and comments. */
static bool skip_blanks(struct source *source, int *next, struct gpufilter_error *error)
{
    if (!look(source, next, error))
        return false;
    while (isspace(*next) || *next == '#')
        if (!(*next == '#' ? skip_line(source, next, error) : advance(source, next, error)))
            return false;
    return true;
}

/* The usual case in a plain file, done without a call for each byte: a short number lies between
 * white space in the buffer. Returns the bytes to consume, or 0 for any other case. */
static size_t parse_buffered_number(struct bytes text, int64_t *number)
{
    enum { MOST_BYTES = 16 };
    size_t size = MIN(text.size, MOST_BYTES), at = 0;
    while (at < size && isspace(text.data[at]))
        at++;
    int64_t value = 0;
    for (; at < size && isdigit(text.data[at]); at++)
        value = value * 10 + (text.data[at] - '0');
    *number = value;
    return at < size && isspace(text.data[at]) ? at : 0;
}

bool pnm_read_number(struct source *source, const char *what, bool one_digit, int64_t *number,
                     struct gpufilter_error *error)
{
    struct bytes text;
    if (!source_peek(source, 1, &text, error))
        return false;
    size_t parsed = one_digit ? 0 : parse_buffered_number(text, number);
    source_consume(source, parsed);
    if (parsed > 0)
        return true;
    int next;
    if (!skip_blanks(source, &next, error))
        return false;
    if (next == END)
        return FAIL_TRUNCATED(error);
    *number = 0;
    while (isdigit(next)) {
        if (*number > (INT64_MAX - 9) / 10)
            return FAIL(error, GPUFILTER_FAILED, "corrupt PNM: %s is far past any limit", what);
        *number = *number * 10 + (next - '0');
        source_consume(source, 1);
        if (one_digit)
            return true;
        if (!look(source, &next, error))
            return false;
    }
    return isspace(next) || next == '#' || next == END ||
           FAIL(error, GPUFILTER_FAILED, "corrupt PNM: %s is not a whole number", what);
}

static bool read_field(struct source *source, const char *what, int64_t *number,
                       struct gpufilter_error *error)
{
    return pnm_read_number(source, what, false, number, error);
}

/* Binary samples begin after one byte of white space, or a comment. After a carriage return a line
 * feed could be a sample, so it ends the header only if the first line ended that way too. */
static bool end_header(struct source *source, bool dos_lines, struct gpufilter_error *error)
{
    int next;
    if (!look(source, &next, error) || (next == '#' && !skip_line(source, &next, error)))
        return false;
    if (next == END)
        return FAIL_TRUNCATED(error);
    source_consume(source, 1);
    if (next != '\r' || !dos_lines)
        return true;
    if (!look(source, &next, error))
        return false;
    source_consume(source, next == '\n');
    return true;
}

/* A long word is cut, and what could not be shown in a message becomes '?'. */
static bool read_word(struct source *source, char word[WORD_BYTES], struct gpufilter_error *error)
{
    int next, length = 0;
    if (!look(source, &next, error))
        return false;
    while (!isspace(next) && next != '#' && next != END && length < WORD_BYTES - 1) {
        word[length++] = next > ' ' && next <= '~' ? next : '?';
        if (!advance(source, &next, error))
            return false;
    }
    word[length] = '\0';
    return next != END || FAIL_TRUNCATED(error);
}

/* The first word of the rest of the line, which may be empty. */
static bool read_tuple_type(struct source *source, char type[WORD_BYTES],
                            struct gpufilter_error *error)
{
    int next;
    if (!look(source, &next, error))
        return false;
    while (isblank(next))
        if (!advance(source, &next, error))
            return false;
    return read_word(source, type, error) && look(source, &next, error) &&
           skip_line(source, &next, error);
}

const char *pnm_tuple_type(enum gpufilter_layout layout)
{
    static const char *const types[] = {"GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA", "CMYK"};
    return types[layout];
}

/* One channel is grey whatever it is called, and without a type the depth decides. */
static bool choose_layout(const char *type, int64_t depth, enum gpufilter_layout *layout,
                          struct gpufilter_error *error)
{
    if (strcasecmp(type, "BLACKANDWHITE_ALPHA") == 0)
        type = pnm_tuple_type(GPUFILTER_GRAY_ALPHA);
    for (*layout = GPUFILTER_GRAY; *layout <= GPUFILTER_CMYK; ++*layout)
        if (depth == layout_channels(*layout) &&
            (depth == 1 || !*type || strcasecmp(type, pnm_tuple_type(*layout)) == 0))
            return true;
    return FAIL(error, GPUFILTER_FAILED,
                "PAM with DEPTH %" PRId64 " and TUPLTYPE '%s' cannot be read; only grey and RGB, "
                "with or without alpha, and CMYK can",
                depth, type);
}

static bool read_pam_fields(struct source *source, struct pnm_header *header,
                            struct gpufilter_error *error)
{
    static const char *const names[] = {"WIDTH", "HEIGHT", "DEPTH", "MAXVAL"};
    int64_t values[] = {-1, -1, -1, -1};
    char word[WORD_BYTES], type[WORD_BYTES] = "";
    int next;
    for (;;) {
        if (!skip_blanks(source, &next, error) || !read_word(source, word, error))
            return false;
        if (strcmp(word, "ENDHDR") == 0)
            break;
        int field = 0;
        while (field < COUNT_OF(names) && strcmp(word, names[field]) != 0)
            field++;
        if (field == COUNT_OF(names) && strcmp(word, "TUPLTYPE") != 0)
            return FAIL(error, GPUFILTER_FAILED, "corrupt PAM: unknown header line '%s'", word);
        if (field < COUNT_OF(names) ? !read_field(source, word, &values[field], error)
                                    : !read_tuple_type(source, type, error))
            return false;
    }
    for (int field = 0; field < COUNT_OF(names); field++)
        if (values[field] < 0)
            return FAIL(error, GPUFILTER_FAILED, "corrupt PAM: the header has no %s", names[field]);
    *header = (struct pnm_header){FORMAT_PAM, PNM_BINARY, .width = values[0], .height = values[1],
                                  .maxval = values[3]};
    return choose_layout(type, values[2], &header->layout, error) && look(source, &next, error) &&
           skip_line(source, &next, error);
}

/* `kind` is the digit of P1 to P6. */
static bool read_pnm_fields(struct source *source, int kind, struct pnm_header *header,
                            struct gpufilter_error *error)
{
    static const enum pnm_encoding encodings[] = {PNM_PLAIN_BITS,  PNM_PLAIN,  PNM_PLAIN,
                                                  PNM_BINARY_BITS, PNM_BINARY, PNM_BINARY};
    bool bits = kind % 3 == 1, colour = kind % 3 == 0;
    *header = (struct pnm_header){FORMAT_PNM, encodings[kind - 1],
                                  colour ? GPUFILTER_RGB : GPUFILTER_GRAY, .maxval = 1};
    return read_field(source, "the width", &header->width, error) &&
           read_field(source, "the height", &header->height, error) &&
           (bits || read_field(source, "the maxval", &header->maxval, error));
}

#define FAIL_SURPLUS(error)                                                                        \
    FAIL(error, GPUFILTER_FAILED, "corrupt PNM: it holds more data than its header describes")

bool pnm_recognise(struct bytes start)
{
    return start.size >= 3 && start.data[0] == 'P' && start.data[1] >= '1' &&
           start.data[1] <= '7' && (isspace(start.data[2]) || start.data[2] == '#');
}

bool pnm_read_header(struct source *source, struct pnm_header *header,
                     struct gpufilter_error *error)
{
    struct bytes start;
    if (!source_peek(source, 4, &start, error))
        return false;
    if (!pnm_recognise(start))
        return start.size < 3 ? FAIL_TRUNCATED(error) : FAIL_SURPLUS(error);
    int kind = start.data[1] - '0';
    bool dos_lines = start.size >= 4 && memcmp(start.data + 2, "\r\n", 2) == 0;
    source_consume(source, 2);
    if (kind == 7 ? !read_pam_fields(source, header, error)
                  : !read_pnm_fields(source, kind, header, error))
        return false;
    if (header->maxval < 1 || header->maxval > UINT16_MAX)
        return FAIL(error, GPUFILTER_FAILED, "corrupt PNM: maxval %" PRId64 " is not 1 to 65535",
                    header->maxval);
    return end_header(source, dos_lines, error);
}

bool pnm_seek_frame(struct source *source, struct gpufilter_error *error)
{
    for (int next;; source_consume(source, 1)) {
        if (!skip_blanks(source, &next, error))
            return false;
        if (next == 'P' || next == END)
            return true;
        if (next != '\0' && next != DOS_END_OF_FILE)
            return FAIL_SURPLUS(error);
    }
}
