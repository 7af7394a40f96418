#include "syntax/respell.h"

#include "base/common.h"

#include <stdio.h>
#include <string.h>

/* Our methods, under the names that they have here and elsewhere. */
static const struct {
    const char *theirs, *ours;
} methods[] = {
    {"lanczos3", "lanczos"},  {"lanczos", "lanczos"}, {"antialias", "lanczos"},
    {"bicubic", "bicubic"},   {"cubic", "bicubic"},   {"catrom", "bicubic"},
    {"bilinear", "bilinear"}, {"linear", "bilinear"}, {"triangle", "bilinear"},
    {"box", "box"},           {"area", "box"},        {"nearest", "nearest"},
    {"neighbor", "nearest"},  {"point", "nearest"},
};

static void skip_any_of(const char **text, const char *characters)
{
    *text += strspn(*text, characters);
}

/* 0 for a side that is to follow from the other. */
static int scan_side(const char **text)
{
    int side = 0;
    if (!skip_word(text, "auto") && !skip_word(text, "-1") && !skip_word(text, "-2"))
        scan_count(text, &side);
    skip_any_of(text, BLANKS);
    skip_word(text, "px");
    skip_any_of(text, BLANKS);
    return side;
}

/* Empty if `rest` is, and NULL if it is anything but a method. */
static const char *method_in(const char *rest)
{
    skip_any_of(&rest, ",:;)" BLANKS);
    if (!*rest)
        return "";
    const char *word = strchr(rest, '=') ? strchr(rest, '=') + 1 : rest;
    for (int i = 0; i < COUNT_OF(methods); i++)
        if (same_word(word, methods[i].theirs))
            return methods[i].ours;
    return NULL;
}

static struct phrase spell(const char *name, const char *size, const char *rest)
{
    struct phrase step = {""};
    const char *method = method_in(rest);
    if (method)
        snprintf(step.text, sizeof step.text, "%s:%s%s%s", name, size, *method ? "," : "", method);
    return step;
}

/* 0.5, 1/2 or 50%. A larger number that is no percentage may be pixels. */
static struct phrase respell_factor(const char *arguments)
{
    enum { LARGEST_FACTOR = 10 };
    int length = (int)strspn(arguments, DIGITS "./");
    const char *rest = arguments + length;
    bool is_percentage = skip_one_of(&rest, "%");
    char size[32];
    snprintf(size, sizeof size, "%.*s", length, arguments);
    double number;
    if (!parse_number(size, &number, &(struct gpufilter_error){0}) ||
        !(is_percentage || (strpbrk(size, "./") && number < LARGEST_FACTOR)))
        return (struct phrase){""};
    skip_one_of(&rest, "xX");
    snprintf(size, sizeof size, "%g%%", is_percentage ? number : 100 * number);
    return spell("resize", size, rest);
}

struct phrase respell_size(const char *name, const char *arguments)
{
    bool crops = strcmp(name, "crop") == 0;
    skip_any_of(&arguments, "(" BLANKS);
    struct phrase scaling = respell_factor(arguments);
    if (*scaling.text && !crops)
        return scaling;

    const char *rest = arguments;
    int width = scan_side(&rest), height = 0;
    const char *sign = rest, *second = rest + (*rest != '\0');
    skip_any_of(&second, BLANKS);
    bool has_two = strspn(sign, "xX*") > 0 || (strspn(sign, ",:") > 0 && !method_in(sign));
    if (has_two) {
        rest = second;
        height = scan_side(&rest);
    }
    /* 1,600 may be one number, and 16:9 a proportion. */
    if (width + height == 0 || (has_two && *sign == ',' && width < 10 && height >= 100) ||
        (has_two && *sign == ':' && width > 0 && width < 32))
        return (struct phrase){""};

    /* ImageMagick's flags. */
    if (!crops && strspn(rest, ">^!") > 0) {
        name = *rest == '>' ? "fit" : *rest == '^' ? "cover" : "resize";
        rest++;
    }
    char size[32];
    snprintf(size, sizeof size, "%.0d%s%.0d", width, has_two ? "x" : "", height);
    return spell(name, size, rest);
}
