#include "syntax/box_header.h"

#include "base/common.h"

#include <string.h>

#define IMAGE_ADVICE "file, filename, image or path"
#define BOX_ADVICE "x,y,width,height or x1,y1,x2,y2 or xmin,ymin,xmax,ymax or left,top,right,bottom"

/* A heading, and perhaps others that mean the same. */
struct synonyms {
    const char *words[4];
};

static const struct synonyms image_headings = {{"file", "filename", "image", "path"}};

/* Corners come first: beside them, `width` is often the picture's, and `x` the box's centre. */
static const struct layout {
    struct synonyms values[BOX_VALUES];
    bool has_corners;
} layouts[] = {
    {{{{"x1"}}, {{"y1"}}, {{"x2"}}, {{"y2"}}}, true},
    {{{{"xmin"}}, {{"ymin"}}, {{"xmax"}}, {{"ymax"}}}, true},
    {{{{"left"}}, {{"top"}}, {{"right"}}, {{"bottom"}}}, true},
    {{{{"x", "left"}}, {{"y", "top"}}, {{"width", "w"}}, {{"height", "h"}}}, false},
};

/* Takes "File name", "x_min", "Width (px)", and the "# file" that numpy writes. */
static bool is_heading(const char *cell, const char *word)
{
    char letters[16];
    size_t count = 0;
    for (; *cell && count < sizeof letters - 1; cell++)
        if (!strchr(BLANKS "_-#", *cell))
            letters[count++] = *cell;
    letters[count] = '\0';
    char *unit = letters + strcspn(letters, "([");
    if (same_word(unit, "(px)") || same_word(unit, "[px]") || same_word(unit, "(pixels)"))
        *unit = '\0';
    return same_word(letters, word);
}

/* Columns are -1 where there are none. */
struct finding {
    int column, rival;
    const char *word;
};

static struct finding find_column(const struct csv *csv, const struct synonyms *synonyms)
{
    struct finding found = {-1, -1, NULL};
    for (int column = 0; column < csv->count; column++) {
        for (int i = 0; i < COUNT_OF(synonyms->words) && synonyms->words[i]; i++) {
            if (!is_heading(csv->cells[column], synonyms->words[i]))
                continue;
            if (found.word)
                found.rival = column;
            else
                found = (struct finding){column, -1, synonyms->words[i]};
        }
    }
    return found;
}

static bool find_layout(const struct csv *csv, const struct layout *layout, struct finding *values)
{
    for (int i = 0; i < BOX_VALUES; i++) {
        values[i] = find_column(csv, &layout->values[i]);
        if (!values[i].word)
            return false;
    }
    return true;
}

/* Beside a third point, x1,y1 and x2,y2 may be a face's eyes, or the top edge of a plate. */
static bool lists_points(const struct csv *csv)
{
    return find_column(csv, &(struct synonyms){{"x0", "x3"}}).word != NULL;
}

static bool check_no_rival(const struct csv *csv, struct finding found,
                           struct gpufilter_error *error)
{
    return found.rival < 0 ||
           REFUSE(error, "the columns '%s' and '%s' mean the same; rename the one to be ignored",
                  excerpt(csv->cells[found.column]).text, excerpt(csv->cells[found.rival]).text);
}

enum header_verdict box_header_read(struct box_header *header, const struct csv *csv,
                                    struct gpufilter_error *error)
{
    struct finding image = find_column(csv, &image_headings), values[BOX_VALUES],
                   others[BOX_VALUES];
    bool has_points = lists_points(csv) && find_layout(csv, layouts, values);
    const struct layout *layout = has_points ? layouts + 1 : layouts;
    const struct layout *end = layouts + COUNT_OF(layouts);
    while (layout < end && !find_layout(csv, layout, values))
        layout++;
    if (has_points && layout == end) {
        (void)FAIL(error, GPUFILTER_INVALID,
                   "x1,y1,x2,y2 are two of several points here; add the box round them all as "
                   "xmin,ymin,xmax,ymax");
        return HEADER_AMBIGUOUS;
    }
    if (!image.word && layout == end) {
        (void)FAIL(error, GPUFILTER_INVALID,
                   "no header; a table begins with a line such as file,x,y,width,height");
        return HEADER_ABSENT;
    }
    if (!image.word || layout == end) {
        (void)FAIL(error, GPUFILTER_INVALID, "the header lacks %s",
                   image.word ? "a box's columns: " BOX_ADVICE
                              : "the image's column: " IMAGE_ADVICE);
        return HEADER_PARTIAL;
    }
    for (const struct layout *other = layout + 1; other < end && other->has_corners; other++)
        if (find_layout(csv, other, others))
            values[0].rival = others[0].column;
    bool is_clear = check_no_rival(csv, image, error);
    for (int i = 0; i < BOX_VALUES; i++)
        is_clear = is_clear && check_no_rival(csv, values[i], error);
    if (!is_clear)
        return HEADER_AMBIGUOUS;

    *header = (struct box_header){csv->count, image.column, .has_corners = layout->has_corners};
    while (!*csv->cells[header->column_count - 1])
        header->column_count--;
    for (int i = 0; i < BOX_VALUES; i++) {
        header->values[i] = values[i].column;
        header->headings[i] = values[i].word;
    }
    return HEADER_FOUND;
}
