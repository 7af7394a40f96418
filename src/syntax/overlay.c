#include "syntax/overlay.h"

#include "syntax/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define USAGE                                                                                      \
    "write overlay:FILE[,PLACE[,MARGIN]], with center or a compass point and whole pixels, such "  \
    "as overlay:logo.png,southeast,24"

static const char *const places[] = {"northwest", "north",     "northeast", "west",     "center",
                                     "east",      "southwest", "south",     "southeast"};

const char *overlay_place_name(const struct overlaying *overlaying)
{
    return places[3 * (overlaying->down + 1) + overlaying->across + 1];
}

/* Whether `text` is PLACE[,MARGIN] and no more. */
static bool scan_placing(struct overlaying *overlaying, const char *text)
{
    for (int i = 0; i < COUNT_OF(places); i++) {
        const char *rest = text + strspn(text, BLANKS);
        int margin = 0;
        if (!skip_word(&rest, places[i]))
            continue;
        if (skip_one_of(&rest, ",")) {
            rest += strspn(rest, BLANKS);
            if (!scan_count(&rest, &margin))
                continue;
        }
        if (!*rest) {
            *overlaying = (struct overlaying){
                .across = i % 3 - 1, .down = i / 3 - 1, .margin = MIN(margin, MAX_IMAGE_SIDE)};
            return true;
        }
    }
    return false;
}

bool parse_overlay(struct step *step, char *arguments, const struct filter *filter,
                   const struct warnings *warnings, struct gpufilter_error *error)
{
    *step = (struct step){STEP_OVERLAY, .overlaying = {.across = 1, .down = 1}};
    /* A file's name may have commas too. */
    char *comma = strchr(arguments, ',');
    while (comma && !scan_placing(&step->overlaying, comma + 1))
        comma = strchr(comma + 1, ',');
    if (comma)
        *comma = '\0';
    if (!*arguments)
        return REFUSE(error, USAGE);
    if (!filter->allows_files || !filter->read_overlay)
        return FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_NEEDS_FILES,
                        "names a picture's file, and files are not allowed");

    struct gpufilter_error cause;
    step->overlaying.path = strdup(strcmp(arguments, "-") ? arguments : "./-");
    if (!step->overlaying.path)
        return FAIL_NO_MEMORY(error);
    if (filter->read_overlay(step->overlaying.path, &step->overlaying.picture, warnings, &cause))
        return true;
    free(step->overlaying.path);
    if (gpufilter_error_cause(&cause) == GPUFILTER_CAUSE_NO_MEMORY)
        return FAIL_NO_MEMORY(error);
    bool may_be_misspelt = gpufilter_error_errno(&cause) == ENOENT && strchr(arguments, ',');
    return REFUSE(error, "cannot read the picture: %s%s", cause.message,
                  may_be_misspelt ? "; " USAGE : "");
}
