#include "library/advice.h"

#include "base/common.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *commands, *ours;
} endings[] = {
    {"--list shows them all", "gpufilter(1) lists them all"},
    {"that --list shows", "that gpufilter(1) shows"},
    {"give each step a -k of its own", "give each step separately"},
    {" (headerless frames need --raw)", ""},
    {"; --max-pixels changes it", ""},
    {"than --max-pixels allows", "than the limit on pixels allows"},
    {"not --linear", "not 'linear'"},
    {"--linear does not apply to CMYK; write a PNG to convert it, or add --gray",
     "'linear' does not apply to CMYK; convert it to RGB, or add 'gray'"},
};

void advise_caller(struct gpufilter_error *error)
{
    size_t length = strlen(error->message);
    for (int i = 0; i < COUNT_OF(endings); i++) {
        size_t start = length - MIN(strlen(endings[i].commands), length);
        if (strcmp(error->message + start, endings[i].commands) == 0) {
            snprintf(error->message + start, sizeof error->message - start, "%s", endings[i].ours);
            return;
        }
    }
}
