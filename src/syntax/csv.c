#include "syntax/csv.h"

#include "base/common.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 1 << 16 };

static bool add_cell(struct csv *csv, char *cell, struct gpufilter_error *error)
{
    if (csv->count == MAX_COLUMNS)
        return REFUSE(error, "too many columns; the limit is %d", MAX_COLUMNS);
    if (csv->count == csv->capacity) {
        int capacity = MAX(2 * csv->capacity, 16);
        char **cells = realloc(csv->cells, capacity * sizeof *cells);
        if (!cells)
            return FAIL_NO_MEMORY(error);
        csv->cells = cells;
        csv->capacity = capacity;
    }
    csv->cells[csv->count++] = cell;
    return true;
}

static bool is_padding(const struct csv *csv, char character)
{
    return character == ' ' || (character == '\t' && csv->separator != '\t');
}

static void skip_padding(struct csv *csv)
{
    while (is_padding(csv, *csv->rest))
        csv->rest++;
}

static bool ends_line(char character)
{
    return character == '\0' || character == '\r' || character == '\n';
}

static bool ends_cell(const struct csv *csv, char character)
{
    return ends_line(character) || character == csv->separator ||
           (csv->separator == ' ' && character == '\t');
}

/* These return the end of the cell's text, which now begins where the cell did. */
static char *take_plain(struct csv *csv)
{
    char *end = csv->rest;
    for (; !ends_cell(csv, *csv->rest); csv->rest++)
        if (!is_padding(csv, *csv->rest))
            end = csv->rest + 1;
    return end;
}

/* NULL if the quotes are not closed. */
static char *take_quoted(struct csv *csv)
{
    char *end = csv->rest, *from = csv->rest + 1;
    for (; *from != '"' || *++from == '"'; from++) {
        if (!*from)
            return NULL;
        csv->lines_read += *from == '\n' || (*from == '\r' && from[1] != '\n');
        *end++ = *from;
    }
    csv->rest = from;
    return end;
}

bool csv_read_row(struct csv *csv, struct gpufilter_error *error)
{
    csv->count = 0;
    csv->rest = skip_byte_order_mark(csv->rest); /* on any line, where files were joined */
    for (bool is_last = false; !is_last;) {
        skip_padding(csv);
        char *cell = csv->rest;
        char *end = *cell == '"' ? take_quoted(csv) : take_plain(csv);
        if (!end)
            return REFUSE(error, "a quote is opened and never closed");
        bool is_parted = ends_cell(csv, *csv->rest);
        skip_padding(csv);
        if (!is_parted && !ends_cell(csv, *csv->rest))
            return REFUSE(error, "text follows a closing quote; inside quotes, write \"\" for one");
        is_last = ends_line(*csv->rest);
        if (is_last)
            csv->rest = next_line(csv->rest);
        else if (csv->separator != ' ')
            csv->rest++;
        *end = '\0';
        if (!add_cell(csv, cell, error))
            return false;
    }
    csv->lines_read++;
    return true;
}
