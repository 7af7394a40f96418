#include "syntax/geometry.h"

#include "base/values.h"
#include "syntax/arguments.h"
#include "syntax/suggest.h"
#include "syntax/text.h"

#include <string.h>

#define SPACES BLANKS "\r\n"

static const char *const method_names[] = {
    [RESIZE_LANCZOS] = "lanczos", [RESIZE_BICUBIC] = "bicubic", [RESIZE_BILINEAR] = "bilinear",
    [RESIZE_BOX] = "box",         [RESIZE_NEAREST] = "nearest",
};

const char *resize_method_name(enum resize_method method)
{
    return method_names[method];
}

/* +5 or -5, or the +-5 that a script makes of a box that begins outside the picture. */
static bool scan_offset(const char **text, int *offset)
{
    bool plus = skip_one_of(text, "+"), minus = skip_one_of(text, "-");
    if (!(plus || minus) || !scan_count(text, offset))
        return false;
    *offset = minus ? -*offset : *offset;
    return true;
}

static void clip_span(int *start, int *length)
{
    *length = MIN(*length + MIN(*start, 0), MAX_IMAGE_SIDE);
    *start = MIN(MAX(*start, 0), MAX_IMAGE_SIDE);
}

bool parse_unclipped_rectangle(struct rectangle *rectangle, const char *text, const char *noun,
                               struct gpufilter_error *error)
{
    if (!scan_count(&text, &rectangle->width) || !skip_one_of(&text, "xX") ||
        !scan_count(&text, &rectangle->height) || !scan_offset(&text, &rectangle->x) ||
        !scan_offset(&text, &rectangle->y) || *text)
        return REFUSE(error, "a %s is WxH+X+Y in whole pixels, such as 200x100+30+40", noun);
    if (rectangle->width == 0 || rectangle->height == 0)
        return REFUSE(error, "the %s is empty", noun);
    if (rectangle->width <= -rectangle->x || rectangle->height <= -rectangle->y)
        return REFUSE(error, "the %s lies wholly left of the picture, or above it", noun);
    return true;
}

static bool parse_rectangle(struct rectangle *rectangle, const char *text, const char *noun,
                            struct gpufilter_error *error)
{
    if (!parse_unclipped_rectangle(rectangle, text, noun, error))
        return false;
    clip_span(&rectangle->x, &rectangle->width);
    clip_span(&rectangle->y, &rectangle->height);
    return true;
}

/* Drops blanks beside the x, and takes a typeset multiplication sign for one. */
static char *tidy_size(char *text)
{
    static const char times[] = "\u00d7";
    undo_typesetting(text);
    char *to = text = trim(text, SPACES);
    for (const char *from = text; *from;) {
        const char *sign = from + strspn(from, BLANKS);
        size_t length =
            strncmp(sign, times, strlen(times)) == 0 ? strlen(times) : strspn(sign, "xX") > 0;
        *to++ = length ? 'x' : *from;
        from = length ? sign + length + strspn(sign + length, BLANKS) : from + 1;
    }
    *to = '\0';
    return text;
}

enum size_form { SIZE_MALFORMED, SIZE_ONE_NUMBER, SIZE_ONE_SIDE, SIZE_BOTH_SIDES };

/* N gives both sides; one that Wx or xH leaves out is 0. */
static enum size_form scan_size(const char *text, int *width, int *height)
{
    *width = *height = 0;
    bool has_width = scan_count(&text, width), has_x = skip_one_of(&text, "x");
    bool has_height = scan_count(&text, height);
    if (*text || (has_width && *width == 0) || (has_height && *height == 0) ||
        !(has_width || has_height))
        return SIZE_MALFORMED;
    if (!has_x)
        *height = *width;
    return !has_x ? SIZE_ONE_NUMBER : has_width && has_height ? SIZE_BOTH_SIDES : SIZE_ONE_SIDE;
}

/* [METHOD][,pillow13], or NULL. */
static bool parse_method(struct resizing *resizing, char *text, const char *name,
                         struct gpufilter_error *error)
{
    char *comma = text ? strrchr(text, ',') : NULL;
    resizing->orders_as_pillow_13 =
        text && same_word(trim(comma ? comma + 1 : text, SPACES), "pillow13");
    if (resizing->orders_as_pillow_13 && comma)
        *comma = '\0';
    else if (resizing->orders_as_pillow_13)
        text = NULL;
    const char *word = text ? trim(text, SPACES) : method_names[RESIZE_LANCZOS];
    for (int i = 0; i < COUNT_OF(method_names); i++) {
        if (same_word(word, method_names[i])) {
            resizing->method = i;
            return true;
        }
    }
    if (*word && !word[strspn(word, DIGITS)])
        return REFUSE(error, "the sides take an x, and no commas, as in %s:1600x900", name);
    return REFUSE(error,
                  "'%s' is no method; choose lanczos, bicubic, bilinear, box or nearest, "
                  "and then perhaps pillow13",
                  excerpt(word).text);
}

static bool check_sides(const struct resizing *resizing, struct gpufilter_error *error)
{
    return MAX(resizing->width, resizing->height) <= MAX_IMAGE_SIDE ||
           REFUSE(error, "the limit is %d pixels a side", MAX_IMAGE_SIDE);
}

static bool parse_percent(struct resizing *resizing, char *number, struct gpufilter_error *error)
{
    resizing->sizing = SIZING_PERCENT;
    if (!parse_number(trim(number, BLANKS), &resizing->percent, error) || resizing->percent <= 0)
        return REFUSE(error, "a percentage is one number above 0, as in resize:50%%");
    return resizing->percent <= 100.0 * MAX_IMAGE_SIDE ||
           REFUSE(error, "the limit is %d pixels a side", MAX_IMAGE_SIDE);
}

bool parse_resize(struct step *step, char *arguments, struct gpufilter_error *error)
{
    *step = (struct step){STEP_RESIZE, .resizing = {.sizing = SIZING_EXACT}};
    struct resizing *resizing = &step->resizing;
    char *size = tidy_size(strsep(&arguments, ","));
    if (!parse_method(resizing, arguments, "resize", error))
        return false;
    if (*size && size[strlen(size) - 1] == '%') {
        size[strlen(size) - 1] = '\0';
        return parse_percent(resizing, size, error);
    }
    enum size_form form = scan_size(size, &resizing->width, &resizing->height);
    int side = resizing->width;
    if (form == SIZE_ONE_NUMBER)
        return REFUSE(error,
                      "say which side: resize:%dx is the width, resize:x%d the height, and fit:%d "
                      "the longer",
                      side, side, side);
    if (form == SIZE_MALFORMED)
        return REFUSE(error, "write resize:WxH, resize:Wx, resize:xH or resize:P%%, with sides in "
                             "whole pixels from 1, such as resize:800x600");
    return check_sides(resizing, error);
}

static bool parse_box(struct step *step, enum sizing sizing, char *arguments,
                      struct gpufilter_error *error)
{
    const char *name = sizing == SIZING_FIT ? "fit" : sizing == SIZING_COVER ? "cover" : "contain";
    *step = (struct step){STEP_RESIZE, .resizing = {.sizing = sizing}};
    struct resizing *resizing = &step->resizing;
    char *size = tidy_size(strsep(&arguments, ","));
    if (!parse_method(resizing, arguments, name, error))
        return false;
    if (scan_size(size, &resizing->width, &resizing->height) == SIZE_MALFORMED)
        return REFUSE(error, "write %s:N or %s:WxH, in whole pixels from 1, such as %s:800x600",
                      name, name, name);
    /* A side that is left out sets no bound. */
    int unbounded = sizing == SIZING_COVER ? 1 : MAX_IMAGE_SIDE;
    resizing->width = resizing->width ? resizing->width : unbounded;
    resizing->height = resizing->height ? resizing->height : unbounded;
    return check_sides(resizing, error);
}

bool parse_fit(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_box(step, SIZING_FIT, arguments, error);
}

bool parse_contain(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_box(step, SIZING_CONTAIN, arguments, error);
}

bool parse_cover(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_box(step, SIZING_COVER, arguments, error);
}

bool parse_crop(struct step *step, char *arguments, struct gpufilter_error *error)
{
    const char *text = tidy_size(arguments);
    *step = (struct step){STEP_CROP, .cropping = {.centred = !strpbrk(text, "+-")}};
    struct rectangle *area = &step->cropping.area;
    if (!step->cropping.centred)
        return parse_rectangle(area, text, "crop", error);
    enum size_form form = scan_size(text, &area->width, &area->height);
    return form == SIZE_ONE_NUMBER || form == SIZE_BOTH_SIDES ||
           REFUSE(error,
                  "write crop:WxH+X+Y, or crop:WxH or crop:N for the centre, in whole pixels "
                  "from 1, such as crop:200x100+30+40");
}

bool parse_pad(struct step *step, char *arguments, struct gpufilter_error *error)
{
    *step = (struct step){STEP_PAD, .padding = {.fill = PAD_BACKGROUND}};
    struct padding *padding = &step->padding;
    const char *size = tidy_size(strsep(&arguments, ","));
    bool is_square = same_word(size, "square");
    if (!is_square && scan_size(size, &padding->width, &padding->height) == SIZE_MALFORMED)
        return REFUSE(error, "write pad:N, pad:WxH or pad:square, in whole pixels from 1, and "
                             "perhaps a colour, such as pad:800x600,white");
    /* A side that is left out is not padded. */
    padding->width = MAX(padding->width, !is_square);
    padding->height = MAX(padding->height, !is_square);
    if (MAX(padding->width, padding->height) > MAX_IMAGE_SIDE)
        return REFUSE(error, "the limit is %d pixels a side", MAX_IMAGE_SIDE);
    if (!arguments)
        return true;
    const char *colour = trim(arguments, SPACES);
    padding->fill = same_word(colour, "transparent") ? PAD_TRANSPARENT : PAD_COLOUR;
    return padding->fill == PAD_TRANSPARENT || parse_colour(colour, padding->colour) ||
           REFUSE(error,
                  "'%s' is no colour; write transparent, " COLOUR_SPELLINGS
                  ", such as pad:800x600,white",
                  excerpt(colour).text);
}

/* `exif` has the orientation that each of the `words` undoes. */
static bool parse_turn(struct step *step, char *arguments, const char *const *words,
                       const int *exif)
{
    int found = find_word(trim(arguments, SPACES), words);
    *step = (struct step){STEP_TURN, .turn = orientation_from_exif(found < 0 ? 1 : exif[found])};
    return found >= 0;
}

bool parse_rotate(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_turn(step, arguments, (const char *const[]){"90", "180", "270", NULL},
                      (const int[]){6, 3, 8}) ||
           REFUSE(error, "write rotate:90, rotate:180 or rotate:270, which turn clockwise");
}

bool parse_flip(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_turn(step, arguments, (const char *const[]){"h", "v", NULL},
                      (const int[]){2, 4}) ||
           REFUSE(error, "write flip:h to mirror left to right, or flip:v for top to bottom");
}

bool parse_flatten(struct step *step, char *arguments, struct gpufilter_error *error)
{
    *step = (struct step){.kind = STEP_FLATTEN};
    return !*trim(arguments, SPACES) ||
           REFUSE(error, "write flatten alone; its colour is that of the background option");
}
