/* The options that a filter's steps share: --border, --alpha and --region. */
#include "syntax/syntax.h"

#include "base/detection.h"
#include "syntax/geometry.h"
#include "syntax/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

bool filter_add_region(struct filter *filter, const char *text, double growth,
                       struct gpufilter_error *error)
{
    struct rectangle given;
    if (!parse_unclipped_rectangle(&given, text, "region", error))
        return blame(error, excerpt(text).text);
    struct detection box = {.left = given.x,
                            .top = given.y,
                            .right = (double)given.x + given.width,
                            .bottom = (double)given.y + given.height};
    struct rectangle *regions =
        realloc(filter->regions, (filter->region_count + 1) * sizeof *regions);
    if (!regions)
        return FAIL_NO_MEMORY(error);
    regions[filter->region_count++] = detection_region(box, growth);
    filter->regions = regions;
    return true;
}
