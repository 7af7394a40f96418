#include "syntax/cells.h"

#include <ctype.h>
#include <string.h>

static bool is_digit(char character)
{
    return isdigit((unsigned char)character);
}

static char *find_unquoted(char *text, char wanted)
{
    bool quoted = false;
    for (; *text; text++) {
        quoted ^= *text == '"';
        if (*text == wanted && !quoted)
            return text;
    }
    return NULL;
}

/* Takes the next cell off `*rest`, which becomes NULL after the last. */
static char *next_cell(char **rest, char separator)
{
    char *cell = *rest;
    char *end = find_unquoted(cell, separator);
    *rest = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return trim(cell, BLANKS "\"");
}

/* Only what stands between `first` and `last`, the outer characters of the numbers, counts: a
 * semicolon may end a row of commas, and tabs may indent or align one. */
static char choose_separator(const char *first, const char *last)
{
    bool semicolon = false, tab = false, comma = false, loose_comma = false;
    for (const char *c = first + 1; c < last; c++) {
        semicolon |= *c == ';';
        tab |= *c == '\t';
        comma |= *c == ',';
        loose_comma |= *c == ',' && !is_digit(c[1]);
    }
    return semicolon ? ';' : tab && !loose_comma ? '\t' : comma ? ',' : ' ';
}

static void note(int *first_line, int line)
{
    if (!*first_line)
        *first_line = line;
}

bool cells_has_thousands_mark(const char *cell, char mark)
{
    const char *digits = cell + strspn(cell, "+-");
    size_t whole = strspn(digits, DIGITS);
    return whole >= 1 && whole <= 3 && digits[0] != '0' && digits[whole] == mark &&
           strspn(digits + whole + 1, DIGITS) == 3 && !digits[whole + 4];
}

static void use_decimal_point(char *cell)
{
    for (char *comma = cell; (comma = strchr(comma, ','));)
        *comma = '.';
}

bool cells_has_several_marks(const char *cell)
{
    const char *comma = strchr(cell, ',');
    return comma && (strchr(comma + 1, ',') || strchr(cell, '.'));
}

void cells_note_number(struct notation *notation, char *cell, char separator)
{
    const char *comma = strchr(cell, ',');
    if (comma && separator != ';' && cells_has_thousands_mark(cell, ','))
        note(&notation->thousands_line, notation->line);
    else if (comma)
        note(&notation->comma_line, notation->line);
    else if (strchr(cell, '.'))
        note(&notation->point_line, notation->line);
    else if (cell[strspn(cell, "+-")] != '0')
        note(&notation->integer_line, notation->line);
    use_decimal_point(cell);
}

static bool add_number(struct notation *notation, struct grid *grid, char *cell, char separator,
                       struct gpufilter_error *error)
{
    if (separator == ',' && grid_open_count(grid) > 0 && cell[0] == '0' && is_digit(cell[1]))
        return REFUSE(error,
                      "'%s' looks like the end of a number with a comma in it; use decimal "
                      "points, or separate with semicolons",
                      excerpt(cell).text);
    if (cells_has_several_marks(cell))
        return REFUSE(error,
                      "'%s' is not a number; write one matrix row a line, with one kind of "
                      "separator and no thousands marks",
                      excerpt(cell).text);
    cells_note_number(notation, cell, separator);
    return grid_add(grid, cell, error);
}

static bool add_cell(struct notation *notation, struct grid *grid, char *cell, char separator,
                     struct gpufilter_error *error)
{
    if (!*cell)
        return REFUSE(error, "an empty cell follows number %d; write 0 there, or close the gap",
                      grid_open_count(grid));
    bool blanks_separate = separator == ' ' || (separator == '\t' && !strchr(cell, ','));
    if (!blanks_separate && strpbrk(cell, BLANKS))
        return REFUSE(error,
                      "'%s' is not a number; use one kind of separator, and decimal commas only "
                      "between semicolons or tabs",
                      excerpt(cell).text);
    char *rest;
    for (char *word = strtok_r(cell, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest))
        if (!add_number(notation, grid, trim(word, "\""), separator, error))
            return false;
    return true;
}

/* A sheet's table may begin in any column, but empty cells at the start of only some rows are
 * zeros that were left out, or the corner of a table with headings. */
static bool check_margin(struct notation *notation, const struct grid *grid, const char *line,
                         const char *first, char separator, struct gpufilter_error *error)
{
    bool tabs_indent = separator != '\t' && grid_open_count(grid) > 1;
    int margin = 0;
    for (; line < first; line++)
        margin += *line == ',' || *line == ';' || (*line == '\t' && !tabs_indent);
    if (grid->height == 0)
        notation->margin = margin;
    if (margin != notation->margin)
        return REFUSE(error, "this row and the first begin in different columns; write 0 in empty "
                             "cells, and remove any headings");
    return true;
}

/* The digits after the comma if `text` could be one number with a decimal comma, or else 0. */
static size_t count_comma_decimals(const char *text)
{
    text += strspn(text, "+-");
    size_t whole = strspn(text, DIGITS);
    if (whole == 0 || text[whole] != ',')
        return 0;
    const char *decimals = text + whole + 1;
    size_t count = strspn(decimals, DIGITS);
    return decimals[count + strspn(decimals + count, BLANKS ";")] ? 0 : count;
}

static bool check_lone_comma(struct notation *notation, const char *numbers,
                             struct gpufilter_error *error)
{
    size_t decimals = count_comma_decimals(numbers);
    if (decimals > 0 && strchr(numbers, ';'))
        return REFUSE(error, "'%s' could be one number or two; use a decimal point, or a space",
                      excerpt(numbers).text);
    if (decimals > 0 && numbers[strspn(numbers, "+-")] == '0') {
        notation->zero_comma_rows++;
        notation->long_zero_comma |= decimals > 1;
    }
    return true;
}

static bool counts_from_zero(const struct grid *grid)
{
    for (int i = 0; i < grid->count; i++)
        if (grid->values[i] != i)
            return false;
    return grid->count >= 3;
}

bool cells_add_row(struct notation *notation, struct grid *grid, char *line,
                   struct gpufilter_error *error)
{
    char *first = line + strspn(line, CELL_PADDING);
    char *end = first + strlen(first);
    while (end > first && strchr(CELL_PADDING, end[-1]))
        end--;
    if (end == first)
        return true;
    char separator = choose_separator(first, end - 1);
    if (first > line && first[-1] == '"')
        first--;
    if (!check_lone_comma(notation, first, error))
        return false;
    *end = '\0';

    for (char *rest = first; rest;) {
        char *cell = next_cell(&rest, separator == ' ' ? '\0' : separator);
        if (!add_cell(notation, grid, cell, separator, error))
            return false;
    }
    if (grid->height == 0)
        notation->numbered_header =
            separator == ',' && !notation->point_line && counts_from_zero(grid);
    return check_margin(notation, grid, line, first, separator, error) && grid_end_row(grid, error);
}

bool cells_add_list(struct grid *grid, char *list, struct gpufilter_error *error)
{
    list = trim(list, BLANKS ",");
    char separator = strchr(list, ',') ? ',' : ' ';
    for (char *rest = *list ? list : NULL; rest;)
        if (!add_cell(&(struct notation){0}, grid, next_cell(&rest, ','), separator, error))
            return false;
    return true;
}

const char *cells_single(char *line)
{
    char *cell = trim(line, CELL_PADDING);
    if (count_comma_decimals(cell) > 0 && !cells_has_thousands_mark(cell, ','))
        use_decimal_point(cell);
    return cell;
}

bool cells_check_marks(struct notation *notation, struct gpufilter_error *error)
{
    if (notation->comma_line && notation->point_line) {
        notation->line = MAX(notation->comma_line, notation->point_line);
        return REFUSE(error,
                      "line %d has a decimal comma and line %d a point; use one or the other",
                      notation->comma_line, notation->point_line);
    }
    if (notation->thousands_line && !notation->comma_line &&
        (notation->point_line || notation->integer_line)) {
        notation->line = notation->thousands_line;
        return REFUSE(error, "a comma before three digits could mark decimals or thousands; use a "
                             "decimal point, and no thousands marks");
    }
    return true;
}

bool cells_check(struct notation *notation, const struct grid *matrix, int first_matrix_line,
                 struct gpufilter_error *error)
{
    if (!cells_check_marks(notation, error))
        return false;
    notation->line = first_matrix_line;
    if (notation->long_zero_comma && matrix->height > 1 &&
        notation->zero_comma_rows == matrix->height)
        return REFUSE(error, "this could be one column with decimal commas, or two columns; use "
                             "decimal points, or spaces");
    if (notation->numbered_header && matrix->height == matrix->width + 1)
        return REFUSE(error, "0,1,2,... above a square looks like a heading; remove it, or write "
                             "its 0 as 0.0 if these are weights");
    return true;
}
