/* Whatever could be read in two ways is refused, since a box in the wrong place hides nothing. */
#include "syntax/boxes.h"

#include "syntax/box_header.h"
#include "syntax/cells.h"
#include "syntax/picture_size.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TITLE_LINES = 100 };

struct reader {
    struct csv csv;
    struct box_rows *rows;
    struct notation notation;

    /* Of a table. The lines are the first of their kind, or 0. */
    struct box_header header;
    int box_line;
    int thousands_point_line; /* 1.500, where the separator suggests decimal commas */
    bool has_decimal_point;   /* 1.5 */
    bool has_pixels;          /* a value that no fraction of a picture has */
    int header_row;           /* the first of the rows below the latest header */
    struct size_tally sizes;  /* of those rows */
};

static bool add_row(struct reader *reader, struct box_row row, struct gpufilter_error *error)
{
    struct box_rows *rows = reader->rows;
    if (rows->count == MAX_BOX_ROWS)
        return REFUSE(error, "too many rows; the limit is %d", MAX_BOX_ROWS);
    if (rows->count == rows->capacity) {
        int capacity = MIN(MAX(2 * rows->capacity, 16), MAX_BOX_ROWS);
        struct box_row *items = realloc(rows->items, capacity * sizeof *items);
        if (!items)
            return FAIL_NO_MEMORY(error);
        rows->items = items;
        rows->capacity = capacity;
    }
    row.box.line = reader->notation.line;
    rows->items[rows->count++] = row;
    return true;
}

static bool has_area(struct detection box)
{
    return box.right != box.left && box.bottom != box.top;
}

static bool add_box(struct reader *reader, char *image, struct detection box,
                    struct gpufilter_error *error)
{
    if (box.right < box.left || box.bottom < box.top)
        return REFUSE(error, "the box's %s is negative", box.right < box.left ? "width" : "height");
    if (!has_area(box))
        return add_row(reader, (struct box_row){image, .lacks_area = true}, error);
    if (box.right <= 0 || box.bottom <= 0)
        return REFUSE(error, "the box lies wholly left of the picture, or above it");
    return add_row(reader, (struct box_row){image, .has_box = true, .box = box}, error);
}

static bool read_number(struct reader *reader, const char *cell, double *value,
                        struct gpufilter_error *error)
{
    char copy[128];
    size_t length = strlen(cell);
    if (length >= sizeof copy)
        return REFUSE(error, "'%s' is not a number", excerpt(cell).text);
    undo_typesetting(memcpy(copy, cell, length + 1));
    char *number = trim(copy, BLANKS);
    if (strchr(number, '.')) {
        if (reader->csv.separator == ',' || !cells_has_thousands_mark(number, '.'))
            reader->has_decimal_point = true;
        else if (!reader->thousands_point_line)
            reader->thousands_point_line = reader->notation.line;
    }
    if (cells_has_several_marks(number))
        return REFUSE(error, "'%s' is not a number; write it without thousands marks",
                      excerpt(cell).text);
    cells_note_number(&reader->notation, number, reader->csv.separator);
    /* 3/4 is more likely what a spreadsheet took for a date. */
    return (!strchr(number, '/') && parse_number(number, value, error)) ||
           REFUSE(error, "'%s' is not a number", excerpt(cell).text);
}

/* A detector's fractions may pass the picture's edges a little. */
static bool could_be_fraction(double value)
{
    return value > -1 && value < 2;
}

/* Up to the last that holds anything. */
static int count_cells(const struct csv *csv)
{
    int count = csv->count;
    while (count > 0 && !*csv->cells[count - 1])
        count--;
    return count;
}

/* As programs write the coordinates for an image in which nothing was found. */
static bool is_missing(const char *cell)
{
    static const char *const words[] = {"", "NA", "<NA>", "NaN", "-NaN", "None", "null"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (same_word(cell, words[i]))
            return true;
    return false;
}

/* ---- Tables */

static bool refuse_fractions(struct gpufilter_error *error)
{
    return REFUSE(error, "these look like fractions of the picture; a table takes pixels, and a "
                         "folder of YOLO labels takes fractions");
}

static bool add_table_box(struct reader *reader, char *image, struct gpufilter_error *error)
{
    const struct box_header *header = &reader->header;
    double values[BOX_VALUES];
    bool has_pixels = false, has_decimals = false, are_all_above_one = true;
    for (int i = 0; i < BOX_VALUES; i++) {
        const char *cell = reader->csv.cells[header->values[i]];
        if (!*cell)
            return REFUSE(error, "%s is empty", header->headings[i]);
        if (!read_number(reader, cell, &values[i], error))
            return blame(error, header->headings[i]);
        has_pixels |= !could_be_fraction(values[i]);
        are_all_above_one &= values[i] >= 1;
        has_decimals |= values[i] != floor(values[i]);
    }
    if (!*image)
        return REFUSE(error, "the image's name is empty; every row needs one");
    if (has_decimals && !has_pixels && are_all_above_one)
        return REFUSE(error, "every value is between 1 and 2; write them without thousands marks");
    if (has_decimals && !has_pixels)
        return refuse_fractions(error);
    struct detection box = {values[0], values[1], .right = values[2], .bottom = values[3]};
    if (!header->has_corners) {
        box.right += box.left;
        box.bottom += box.top;
    }
    reader->has_pixels |= has_pixels;
    if (!reader->box_line && has_area(box))
        reader->box_line = reader->notation.line;
    if (header->picture_width >= 0 && has_area(box))
        picture_size_read(&box, reader->csv.cells[header->picture_width],
                          reader->csv.cells[header->picture_height], &reader->sizes);
    return add_box(reader, image, box, error);
}

static bool lacks_box(const struct reader *reader)
{
    for (int i = 0; i < BOX_VALUES; i++)
        if (!is_missing(reader->csv.cells[reader->header.values[i]]))
            return false;
    return true;
}

/* Ends the rows below a header, which have now shown what its width and height are. */
static void settle_picture_sizes(struct reader *reader)
{
    if (reader->header.size_may_be_the_boxs && !size_tally_shows_pictures(reader->sizes)) {
        for (int i = reader->header_row; i < reader->rows->count; i++) {
            struct detection *box = &reader->rows->items[i].box;
            box->picture_width = box->picture_height = 0;
        }
    }
    reader->header_row = reader->rows->count;
    reader->sizes = (struct size_tally){0};
}

/* Two stray quotes in a column, such as ditto marks, make one cell of the rows between them. That
 * cell's last line is then the start of a row, and its first the end of one. */
static bool has_row_in_quotes(const struct reader *reader)
{
    int columns = reader->header.column_count;
    for (int column = 0; column < reader->csv.count; column++) {
        int first_line = -1, separators = 0;
        for (const char *c = reader->csv.cells[column];; c++) {
            separators += *c == reader->csv.separator;
            if (*c && *c != '\r' && *c != '\n')
                continue;
            if (first_line < 0)
                first_line = separators;
            else if (separators == columns - 1 ||
                     (!*c && separators == column && first_line >= columns - 1 - column))
                return true;
            if (!*c)
                break;
            separators = 0;
        }
    }
    return false;
}

static bool add_table_row(struct reader *reader, struct gpufilter_error *error)
{
    const struct csv *csv = &reader->csv;
    int filled = count_cells(csv), expected = reader->header.column_count;
    if (filled == 0 || (filled == 1 && *csv->cells[0] == '#'))
        return true;
    if (filled > expected)
        return REFUSE(error,
                      "this row has %d cells, and the header %d; put quotes round a name or number "
                      "that holds the separator",
                      filled, expected);
    if (csv->count < expected)
        return REFUSE(error, "this row has %d of the header's %d cells", csv->count, expected);
    if (csv->lines_read > reader->notation.line && has_row_in_quotes(reader))
        return REFUSE(error, "a quote on this line takes in the next row; remove or close it");
    char *image = csv->cells[reader->header.image];
    if (!lacks_box(reader))
        return add_table_box(reader, image, error);
    return !*image || add_row(reader, (struct box_row){.image = image}, error);
}

/* Tables that were joined repeat their header, perhaps in another order. */
static bool read_table_row(struct reader *reader, struct gpufilter_error *error)
{
    reader->notation.line = reader->csv.lines_read + 1;
    if (!csv_read_row(&reader->csv, error))
        return false;
    struct notation before = reader->notation;
    if (add_table_row(reader, error))
        return true;
    reader->notation = before;
    struct gpufilter_error no_header;
    struct box_header header;
    if (box_header_read(&header, &reader->csv, &no_header) != HEADER_FOUND)
        return false;
    settle_picture_sizes(reader);
    reader->header = header;
    return true;
}

static bool looks_like_box(const struct csv *csv)
{
    int numbers = 0;
    for (int i = 0; i < csv->count; i++) {
        const char *cell = csv->cells[i];
        numbers += strpbrk(cell, DIGITS) && !cell[strspn(cell, DIGITS "+-.,eE")];
    }
    return numbers >= BOX_VALUES;
}

/* What the lines at the top of a table have shown, under any separator. */
struct header_search {
    enum header_verdict best;
    struct gpufilter_error cause; /* of the best verdict */
    int line;                     /* likewise */
    int box_lines[UINT8_MAX];     /* by separator: the first that looks like a box, or 0 */
};

/* Reads a copy of the next line. Fails only for want of memory. */
static bool try_separator(struct reader *reader, struct header_search *search, char separator,
                          struct gpufilter_error *error)
{
    char *copy = strndup(reader->csv.rest, strcspn(reader->csv.rest, "\r\n"));
    if (!copy)
        return FAIL_NO_MEMORY(error);
    struct csv csv = csv_over(copy, separator);
    if (separator == ' ' && strncmp(copy, "# ", strlen("# ")) == 0)
        csv.rest++; /* numpy's mark of a header is no column */
    bool is_row = csv_read_row(&csv, error);
    if (is_row) {
        enum header_verdict verdict = box_header_read(&reader->header, &csv, error);
        if (verdict > search->best || !search->line) {
            search->best = verdict;
            search->cause = *error;
            search->line = reader->csv.lines_read + 1;
            reader->csv.separator = separator;
        }
        if (!search->box_lines[(int)separator] && looks_like_box(&csv))
            search->box_lines[(int)separator] = reader->csv.lines_read + 1;
    }
    free(csv.cells);
    free(copy);
    return is_row || error->status == GPUFILTER_INVALID;
}

/* The header decides the separator. What stands above it is a title, or Excel's "sep=;". */
static bool find_header(struct reader *reader, struct gpufilter_error *error)
{
    struct csv *csv = &reader->csv;
    struct header_search search = {0};
    (void)FAIL(&search.cause, GPUFILTER_INVALID, "no header");
    do {
        for (const char *each = ",;\t "; *each && search.best < HEADER_AMBIGUOUS; each++)
            if (!try_separator(reader, &search, *each, error))
                return false;
        csv->rest = next_line(csv->rest);
    } while (++csv->lines_read <= MAX_TITLE_LINES && *csv->rest && search.best < HEADER_AMBIGUOUS);

    if (search.best != HEADER_FOUND) {
        reader->notation.line = MAX(search.line, 1);
        *error = search.cause;
        return false;
    }
    int box_line = search.box_lines[(int)csv->separator];
    if (!box_line || box_line == search.line)
        return true;
    reader->notation.line = box_line;
    return REFUSE(error, "this looks like a box, but the header is below it, on line %d",
                  search.line);
}

static bool check_table(struct reader *reader, struct gpufilter_error *error)
{
    struct notation *notation = &reader->notation;
    if (!cells_check_marks(notation, error))
        return false;
    notation->line = reader->thousands_point_line;
    if (reader->thousands_point_line && !reader->has_decimal_point && notation->integer_line)
        return REFUSE(error, "a point before three digits could mark decimals or thousands; use no "
                             "thousands marks, or separate with commas");
    notation->line = reader->box_line;
    return !reader->box_line || reader->has_pixels || refuse_fractions(error);
}

bool box_table_parse(struct box_rows *rows, char *text, int *line, struct gpufilter_error *error)
{
    struct reader reader = {.csv = csv_over(text, ','), .rows = rows, .header_row = rows->count};
    bool ok = find_header(&reader, error);
    while (ok && *reader.csv.rest)
        ok = read_table_row(&reader, error);
    settle_picture_sizes(&reader);
    ok = ok && check_table(&reader, error);
    *line = reader.notation.line;
    free(reader.csv.cells);
    return ok;
}

/* ---- Labels */

/* Written with decimals, 0 and 1 are more likely the last coordinate of a triangle. */
static bool is_track_number(struct reader *reader, const char *cell)
{
    double number;
    return read_number(reader, cell, &number, &(struct gpufilter_error){0}) &&
           number == floor(number) && (fabs(number) > 1 || !strpbrk(cell, ".,"));
}

/* Longer lines cannot be told apart: a box with keypoints has as many numbers as some polygon. */
static bool add_label(struct reader *reader, struct gpufilter_error *error)
{
    static const char *const names[] = {"centre-x", "centre-y", "width", "height", "confidence"};
    char **cells = reader->csv.cells;
    int count = count_cells(&reader->csv) - 1;
    if (count < 0 || *cells[0] == '#')
        return true;
    if (count == COUNT_OF(names) + 1 && is_track_number(reader, cells[count]))
        count--;
    if (count < BOX_VALUES || count > COUNT_OF(names))
        return REFUSE(error,
                      "a label is 'class centre-x centre-y width height' and perhaps a confidence "
                      "and a whole track number, parted by spaces%s",
                      count < BOX_VALUES ? "" : "; turn a polygon or keypoints into a box");
    if (is_missing(cells[1]) && is_missing(cells[2]) && is_missing(cells[3]) &&
        is_missing(cells[4]))
        return true;
    double class, values[COUNT_OF(names)];
    if (read_number(reader, cells[0], &class, error) && class != floor(class))
        return REFUSE(error, "'%s' is not a class; a label begins with a whole number or a name",
                      excerpt(cells[0]).text);
    for (int i = 0; i < count; i++) {
        if (!read_number(reader, cells[i + 1], &values[i], error))
            return blame(error, names[i]);
        if (i < BOX_VALUES && !could_be_fraction(values[i]))
            return REFUSE(error, "%s: '%s' is not a fraction of the picture; pixels go in a table",
                          names[i], excerpt(cells[i + 1]).text);
    }
    struct detection box = {.left = values[0] - values[2] / 2,
                            .top = values[1] - values[3] / 2,
                            .right = values[0] + values[2] / 2,
                            .bottom = values[1] + values[3] / 2};
    if (has_area(box) && (box.left >= 1 || box.top >= 1))
        return REFUSE(error, "the box lies wholly right of the picture, or below it");
    return add_box(reader, NULL, box, error);
}

bool box_labels_parse(struct box_rows *rows, char *text, int *line, struct gpufilter_error *error)
{
    struct reader reader = {.csv = csv_over(text, ' '), .rows = rows};
    bool ok = true;
    while (ok && *reader.csv.rest) {
        reader.notation.line = reader.csv.lines_read + 1;
        ok = csv_read_row(&reader.csv, error) &&
             (reader.csv.lines_read == reader.notation.line ||
              REFUSE(error, "a quote on this line takes in the next; remove or close it")) &&
             add_label(&reader, error);
    }
    *line = reader.notation.line;
    free(reader.csv.cells);
    return ok;
}
