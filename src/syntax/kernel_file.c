#include "syntax/kernel_file.h"

#include "syntax/cells.h"
#include "syntax/encoding.h"
#include "syntax/printed_array.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct parser {
    struct grid matrix, row, column;
    int first_matrix_line;
    struct notation notation;
    struct printed_array array;
    struct modifiers *modifiers;
};

static bool parse_taps(struct parser *parser, struct grid *taps, const char *keyword, char *text,
                       struct gpufilter_error *error)
{
    if (taps->count > 0)
        return REFUSE(error, "a second %s line; the rows of a matrix take no keyword", keyword);
    if (!cells_add_row(&parser->notation, taps, trim(text, BLANKS "[]"), error))
        return false;
    return taps->count > 0 || REFUSE(error, "%s needs its taps on the same line", keyword);
}

/* `text` begins with a letter. */
static bool parse_keyword_line(struct parser *parser, char *text, struct gpufilter_error *error)
{
    char keyword[16];
    size_t length = strcspn(text, CELL_PADDING "=:");
    snprintf(keyword, sizeof keyword, "%.*s", (int)length, text);
    char *rest = text + length;
    rest += *rest == '"';
    rest += strspn(rest, BLANKS);
    rest += *rest == '=' || *rest == ':';

    enum modifier modifier = modifier_named(keyword);
    if (modifier != MODIFIER_COUNT)
        return modifiers_set(parser->modifiers, modifier, cells_single(rest), error);
    if (same_word(keyword, "row"))
        return parse_taps(parser, &parser->row, "row", rest, error);
    if (same_word(keyword, "column"))
        return parse_taps(parser, &parser->column, "column", rest, error);
    if (same_word(keyword, "sep") && !*cells_single(rest)) /* Excel's "sep=;" */
        return true;
    text[length] = '\0';
    return REFUSE(error,
                  "'%s' is not a number, nor row, column, divisor, scale, bias or abs; put # "
                  "before a title or heading",
                  excerpt(text).text);
}

static bool names_an_axis(const char *text)
{
    return strncasecmp(text, "row", strlen("row")) == 0 ||
           strncasecmp(text, "column", strlen("column")) == 0;
}

/* A cell like #DIV/0! or #N/A would pass for a comment, and take its row away unnoticed. */
static bool cut_comment(char *line, struct gpufilter_error *error)
{
    char *comment = strchr(line, '#');
    if (!comment)
        return true;
    int length = (int)strcspn(comment, CELL_PADDING);
    int capitals = (int)strspn(comment + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    bool is_exclaimed = capitals > 0 && capitals + 2 == length && strchr("!?", comment[length - 1]);
    if (is_exclaimed || strncmp(comment, "#N/A", strlen("#N/A")) == 0) {
        comment[length] = '\0';
        return REFUSE(error, "'%s' is a spreadsheet's error, not a number", excerpt(comment).text);
    }
    *comment = '\0';
    return true;
}

static bool parse_line(struct parser *parser, char *line, struct gpufilter_error *error)
{
    if (!cut_comment(line, error))
        return false;
    char *start = line + strspn(line, CELL_PADDING);
    bool parsed;
    if (printed_array_takes(&parser->array, line) && !names_an_axis(start))
        parsed = printed_array_add_line(&parser->array, &parser->matrix, line, error);
    else if (isalpha((unsigned char)*start))
        parsed = parse_keyword_line(parser, start, error);
    else
        parsed = cells_add_row(&parser->notation, &parser->matrix, line, error);
    if (!parsed)
        return false;

    if (parser->matrix.count > 0 && !parser->first_matrix_line)
        parser->first_matrix_line = parser->notation.line;
    if (parser->matrix.count > 0 && (parser->row.count > 0 || parser->column.count > 0))
        return REFUSE(error, "a file has a matrix, or row and column lines, but not both");
    return true;
}

static bool parse_lines(struct parser *parser, char *text, struct gpufilter_error *error)
{
    text = skip_byte_order_mark(text);
    undo_typesetting(text);
    while (*text) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = next_line(end);
        *end = '\0';
        parser->notation.line++;
        if (!parse_line(parser, line, error))
            return false;
    }
    if (parser->array.depth > 0)
        return REFUSE(error, "the file ends inside brackets");
    return cells_check(&parser->notation, &parser->matrix, parser->first_matrix_line, error);
}

static bool take_kernel(struct parser *parser, struct kernel *kernel, struct gpufilter_error *error)
{
    if (parser->row.count > 0 || parser->column.count > 0)
        return grids_to_kernel(&parser->row, &parser->column, kernel, error);
    if (parser->matrix.count == 0)
        return REFUSE(error, "the file holds no weights");
    grid_to_matrix(&parser->matrix, kernel);
    return true;
}

bool kernel_file_parse(struct draft *draft, const char *bytes, size_t size, int *line,
                       struct gpufilter_error *error)
{
    *line = 0;
    char *text = decode_text(bytes, size, error);
    if (!text)
        return false;

    struct parser parser = {.modifiers = &draft->modifiers};
    bool parsed = parse_lines(&parser, text, error);
    if (!parsed)
        *line = parser.notation.line;
    draft->needs_divisor = true;
    draft->step.kernel_count = 1;
    parsed = parsed && take_kernel(&parser, &draft->step.kernels[0], error);

    grid_free(&parser.matrix);
    grid_free(&parser.row);
    grid_free(&parser.column);
    free(text);
    return parsed;
}

bool kernel_file_read(struct draft *draft, FILE *file, int *line, struct gpufilter_error *error)
{
    *line = 0;
    char *bytes = malloc(MAX_KERNEL_FILE_BYTES + 1);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    size_t size = fread(bytes, 1, MAX_KERNEL_FILE_BYTES + 1, file);
    bool parsed;
    if (ferror(file))
        parsed = REFUSE(error, "cannot read the kernel file: %s", strerror(errno));
    else if (size > MAX_KERNEL_FILE_BYTES)
        parsed = REFUSE(error, "too large for a kernel file; the limit is %d MiB",
                        MAX_KERNEL_FILE_BYTES >> 20);
    else
        parsed = kernel_file_parse(draft, bytes, size, line, error);
    free(bytes);
    return parsed;
}
