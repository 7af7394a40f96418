/* The options that a filter's steps share: --border, --alpha and --region. */
#include "ops/filter.h"

#include "syntax/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Takes digits off `*text`. Anything beyond this is as far outside every image. */
static bool scan_count(const char **text, int *count)
{
    enum { FAR_OUTSIDE = 1000 * MAX_IMAGE_SIDE };
    size_t length = strspn(*text, DIGITS);
    if (length == 0)
        return false;
    long value = strtol(*text, NULL, 10);
    *count = (int)MIN(value, FAR_OUTSIDE);
    *text += length;
    return true;
}

static bool skip_one_of(const char **text, const char *characters)
{
    bool found = strspn(*text, characters) > 0;
    *text += found;
    return found;
}

bool filter_set_border(struct filter *filter, const char *text, struct gpufilter_error *error)
{
    static const struct {
        const char *name;
        enum border_mode mode;
        bool transparent;
    } borders[] = {
        {"replicate", BORDER_REPLICATE, false},   {"reflect", BORDER_REFLECT, false},
        {"reflect101", BORDER_REFLECT101, false}, {"wrap", BORDER_WRAP, false},
        {"constant", BORDER_CONSTANT, false},     {"transparent", BORDER_CONSTANT, true},
    };
    char name[16];
    const char *rest = text + strcspn(text, ":");
    snprintf(name, sizeof name, "%.*s", (int)(rest - text), text);

    int level = 0;
    if (same_word(name, "constant") && skip_one_of(&rest, ":") &&
        (!scan_count(&rest, &level) || *rest || level > UINT8_MAX))
        return REFUSE(error, "%s: the border's level is one whole number from 0 to 255",
                      excerpt(text).text);
    for (int i = 0; i < COUNT_OF(borders); i++) {
        if (same_word(name, borders[i].name) && !*rest) {
            filter->border = borders[i].mode;
            filter->border_transparent = borders[i].transparent;
            filter->border_level = (uint8_t)level;
            return true;
        }
    }
    return REFUSE(error,
                  "%s: unknown border; choose replicate, reflect, reflect101, wrap, constant[:V] "
                  "or transparent",
                  excerpt(text).text);
}

bool filter_set_alpha(struct filter *filter, const char *text, struct gpufilter_error *error)
{
    static const char *const names[] = {
        [ALPHA_WEIGHTED] = "weighted", [ALPHA_KEEP] = "keep", [ALPHA_STRAIGHT] = "straight"};
    for (int mode = 0; mode < COUNT_OF(names); mode++) {
        if (same_word(text, names[mode])) {
            filter->alpha = mode;
            return true;
        }
    }
    return REFUSE(error, "%s: unknown alpha mode; choose weighted, keep or straight",
                  excerpt(text).text);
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

/* Leaves a length of 0 or less if nothing lies right of, or below, the picture's corner. */
static void clip_span(int *start, int *length)
{
    *length = MIN(*length + MIN(*start, 0), MAX_IMAGE_SIDE);
    *start = MIN(MAX(*start, 0), MAX_IMAGE_SIDE);
}

bool filter_add_region(struct filter *filter, const char *text, struct gpufilter_error *error)
{
    struct rectangle region;
    const char *rest = text;
    if (!scan_count(&rest, &region.width) || !skip_one_of(&rest, "xX") ||
        !scan_count(&rest, &region.height) || !scan_offset(&rest, &region.x) ||
        !scan_offset(&rest, &region.y) || *rest)
        return REFUSE(error, "%s: a region is WxH+X+Y in whole pixels, such as 200x100+30+40",
                      excerpt(text).text);
    if (region.width == 0 || region.height == 0)
        return REFUSE(error, "%s: the region is empty", excerpt(text).text);
    clip_span(&region.x, &region.width);
    clip_span(&region.y, &region.height);
    if (region.width <= 0 || region.height <= 0)
        return REFUSE(error, "%s: the region lies wholly left of the picture, or above it",
                      excerpt(text).text);

    struct rectangle *regions =
        realloc(filter->regions, (filter->region_count + 1) * sizeof *regions);
    if (!regions)
        return FAIL_NO_MEMORY(error);
    regions[filter->region_count++] = region;
    filter->regions = regions;
    return true;
}
