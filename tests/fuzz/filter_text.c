/* The text of -k, --border, --alpha and --region. */
#include "target.h"
#include "tests/unit/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    if (!text)
        return 0;
    struct filter filter = {0};
    struct gpufilter_error error;
    filter_set_border(&filter, text, &error);
    filter_set_alpha(&filter, text, &error);
    filter_add_region(&filter, text, 0, &error);

    if (filter_add_step(&filter, text, &(struct warnings){0}, &error)) {
        const char *broken = step_broken_promise(filter.steps);
        if (broken) {
            fprintf(stderr, "not true: %s\n", broken);
            abort();
        }
    }
    filter_free(&filter);
    free(text);
    return 0;
}
