#include "syntax/picture_size.h"

#include "syntax/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct side {
    double number; /* 0 if the cell holds none */
    int pixels;    /* 0 unless it could be a picture's */
};

/* Takes a unit, and a point or comma. In 1,920 and 4.000 that marks a picture's thousands. */
static struct side read_side(const char *cell)
{
    char copy[64], *unit;
    snprintf(copy, sizeof copy, "%s", cell);
    undo_typesetting(copy);
    char *text = trim(copy, BLANKS), *mark = strpbrk(text, ".,");
    if (mark)
        *mark = '.';
    double number = strtod(text, &unit);
    bool has_thousands = mark == text + 1 && *text != '0' && unit == mark + strlen(".000");
    unit += strspn(unit, BLANKS);
    if (!isfinite(number) || (*unit && !same_word(unit, "px")))
        return (struct side){0};
    double pixels = has_thousands ? round(1000 * number) : number;
    bool is_possible = pixels >= 1 && pixels <= MAX_IMAGE_SIDE && pixels == floor(pixels);
    return (struct side){number, is_possible ? (int)pixels : 0};
}

/* A far corner may count as inside the box, and each value may have been rounded. */
static bool is_about(double a, double b)
{
    return fabs(a - b) <= 2;
}

void picture_size_read(struct detection *box, const char *width, const char *height,
                       struct size_tally *tally)
{
    struct side x = read_side(width), y = read_side(height);
    bool fits_picture = x.pixels > 0 && y.pixels > 0;
    bool fits_box = x.number > 0 && y.number > 0 && is_about(x.number, box->right - box->left) &&
                    is_about(y.number, box->bottom - box->top);
    bool covers_picture =
        fits_box && fits_picture && is_about(box->left, 0) && is_about(box->top, 0);
    if (fits_picture) {
        box->picture_width = x.pixels;
        box->picture_height = y.pixels;
    }
    tally->of_boxes += fits_box && !covers_picture;
    tally->of_pictures += fits_picture && !fits_box;
}
