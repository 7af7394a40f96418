#include "cli/abbreviations.h"

#include "base/common.h"

#include <string.h>

/* The options that each release added, oldest first, each with a space behind it. */
static const char *const releases[] = {
    /* 0.1.0 */
    "alpha background border codec compression device dry-run files-from force format gray help "
    "in-place jobs kernel linear list list-variants looped max-pixels no-clobber null output "
    "output-dir parents progress quality quiet raw recursive region report shard show strip suffix "
    "unrolled variant verbose version ",
    /* 0.2.0 */
    "bilevel grow lossless optimize page preserve-date progressive regions subsample types ",
};

/* The first release with any option that begins so decides. */
bool abbreviation_is_released(const char *name, int length)
{
    size_t size = strlen(name);
    for (int i = 0; i < COUNT_OF(releases); i++) {
        int matches = 0;
        bool has_name = false;
        for (const char *option = releases[i]; *option; option = strchr(option, ' ') + 1) {
            matches += strncmp(option, name, length) == 0;
            has_name |= strncmp(option, name, size) == 0 && option[size] == ' ';
        }
        if (matches > 0)
            return matches == 1 && has_name;
    }
    return false;
}
