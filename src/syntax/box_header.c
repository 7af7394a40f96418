#include "syntax/box_header.h"

#include "base/common.h"

#include <string.h>

#define IMAGE_ADVICE "file, filename, image or path"
#define BOX_ADVICE "x,y,width,height or x1,y1,x2,y2 or xmin,ymin,xmax,ymax or left,top,right,bottom"

/* A heading, and perhaps others that mean the same. */
struct synonyms {
    const char *words[4];
};

/* The second kind counts only where there is none of the first, beside which it often stands. */
static const struct synonyms image_headings[] = {
    {{"file", "filename", "image", "path"}},
    {{"filepath", "imagename", "imagepath"}},
};

static const struct size_headings {
    struct synonyms width, height;
} picture_size = {{{"imagewidth", "imgwidth", "imagew", "imgw"}},
                  {{"imageheight", "imgheight", "imageh", "imgh"}}},
  plain_size = {{{"width"}}, {{"height"}}};

/* Corners come first: beside them, `width` is often the picture's, and `x` the box's centre. */
static const struct layout {
    struct synonyms values[BOX_VALUES];
    bool has_corners;
    bool needs_plain_size; /* which is then the picture's */
} layouts[] = {
    {{{{"x1"}}, {{"y1"}}, {{"x2"}}, {{"y2"}}}, .has_corners = true},
    {{{{"xmin"}}, {{"ymin"}}, {{"xmax"}}, {{"ymax"}}}, .has_corners = true},
    {{{{"left"}}, {{"top"}}, {{"right"}}, {{"bottom"}}}, .has_corners = true},
    {{{{"x", "left"}}, {{"y", "top"}}, {{"w"}}, {{"h"}}}, .needs_plain_size = true},
    {{{{"x", "left"}}, {{"y", "top"}}, {{"width", "w"}}, {{"height", "h"}}}, .has_corners = false},
};

/* Whether headings begin with bbox or box, in the order in which a box is looked for. */
enum prefixing { PLAIN, PREFIXED, PREFIXED_OR_PLAIN };

/* Takes "File name", "x_min", "Width (px)", and the "# file" that numpy writes. */
static bool is_heading(const char *cell, const char *word, bool is_prefixed)
{
    char letters[24];
    size_t count = 0;
    for (; *cell && count < sizeof letters - 1; cell++)
        if (!strchr(BLANKS "_-#", *cell))
            letters[count++] = *cell;
    letters[count] = '\0';
    char *unit = letters + strcspn(letters, "([");
    if (same_word(unit, "(px)") || same_word(unit, "[px]") || same_word(unit, "(pixels)"))
        *unit = '\0';
    if (!is_prefixed)
        return same_word(letters, word);
    const char *rest = letters;
    return (skip_word(&rest, "bbox") || skip_word(&rest, "box")) && same_word(rest, word);
}

/* Columns are -1 where there are none. */
struct finding {
    int column, rival;
    const char *word;
};

static struct finding find_heading(const struct csv *csv, const struct synonyms *synonyms,
                                   bool is_prefixed)
{
    struct finding found = {-1, -1, NULL};
    for (int column = 0; column < csv->count; column++) {
        for (int i = 0; i < COUNT_OF(synonyms->words) && synonyms->words[i]; i++) {
            if (!is_heading(csv->cells[column], synonyms->words[i], is_prefixed))
                continue;
            if (found.word)
                found.rival = column;
            else
                found = (struct finding){column, -1, synonyms->words[i]};
        }
    }
    return found;
}

static struct finding find_column(const struct csv *csv, const struct synonyms *synonyms,
                                  enum prefixing prefixing)
{
    struct finding found = find_heading(csv, synonyms, prefixing != PLAIN);
    return found.word || prefixing != PREFIXED_OR_PLAIN ? found
                                                        : find_heading(csv, synonyms, false);
}

static struct finding find_image(const struct csv *csv)
{
    struct finding found = find_column(csv, &image_headings[0], PLAIN);
    return found.word ? found : find_column(csv, &image_headings[1], PLAIN);
}

static bool find_size(const struct csv *csv, const struct size_headings *headings, int *width,
                      int *height)
{
    *width = find_column(csv, &headings->width, PLAIN).column;
    *height = find_column(csv, &headings->height, PLAIN).column;
    return *width >= 0 && *height >= 0;
}

static bool find_layout(const struct csv *csv, const struct layout *layout,
                        enum prefixing prefixing, struct finding *values)
{
    for (int i = 0; i < BOX_VALUES; i++) {
        values[i] = find_column(csv, &layout->values[i], prefixing);
        if (!values[i].word)
            return false;
    }
    return !layout->needs_plain_size ||
           (prefixing == PLAIN && find_size(csv, &plain_size, &(int){0}, &(int){0}));
}

/* Beside a third point, x1,y1 and x2,y2 may be a face's eyes, or the top edge of a plate. */
static bool lists_points(const struct csv *csv, enum prefixing prefixing)
{
    struct finding values[BOX_VALUES];
    return find_column(csv, &(struct synonyms){{"x0", "x3"}}, prefixing).word &&
           find_layout(csv, layouts, prefixing, values);
}

/* NULL if there is none. A second set of corners is a rival of the first value. */
static const struct layout *find_box(const struct csv *csv, struct finding *values)
{
    const struct layout *end = layouts + COUNT_OF(layouts);
    for (enum prefixing prefixing = PLAIN; prefixing <= PREFIXED_OR_PLAIN; prefixing++) {
        const struct layout *layout = lists_points(csv, prefixing) ? layouts + 1 : layouts;
        while (layout < end && !find_layout(csv, layout, prefixing, values))
            layout++;
        if (layout == end)
            continue;
        struct finding others[BOX_VALUES];
        for (const struct layout *other = layout + 1; other < end && other->has_corners; other++)
            if (find_layout(csv, other, prefixing, others))
                values[0].rival = others[0].column;
        return layout;
    }
    return NULL;
}

/* The box's columns are known. */
static void find_picture_size(struct box_header *header, const struct csv *csv)
{
    int *width = &header->picture_width, *height = &header->picture_height;
    if (find_size(csv, &picture_size, width, height))
        return;
    header->size_may_be_the_boxs = find_size(csv, &plain_size, width, height) &&
                                   *width != header->values[2] && *height != header->values[3];
    if (!header->size_may_be_the_boxs)
        *width = *height = -1;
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
    struct finding image = find_image(csv), values[BOX_VALUES];
    const struct layout *layout = find_box(csv, values);
    if (!layout && lists_points(csv, PREFIXED_OR_PLAIN)) {
        (void)FAIL(error, GPUFILTER_INVALID,
                   "x1,y1,x2,y2 are two of several points here; add the box round them all as "
                   "xmin,ymin,xmax,ymax");
        return HEADER_AMBIGUOUS;
    }
    if (!image.word && !layout) {
        (void)FAIL(error, GPUFILTER_INVALID,
                   "no header; a table begins with a line such as file,x,y,width,height");
        return HEADER_ABSENT;
    }
    if (!image.word || !layout) {
        (void)FAIL(error, GPUFILTER_INVALID, "the header lacks %s",
                   image.word ? "a box's columns: " BOX_ADVICE
                              : "the image's column: " IMAGE_ADVICE);
        return HEADER_PARTIAL;
    }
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
    find_picture_size(header, csv);
    return HEADER_FOUND;
}
