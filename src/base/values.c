#include "base/values.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool scan_number(const char **text, int64_t lowest, int64_t highest, int64_t *number)
{
    if (**text < '0' || **text > '9')
        return false;
    char *end;
    errno = 0;
    *number = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0 && *number >= lowest && *number <= highest;
}

bool scan_separator(const char **text, const char *characters)
{
    if (strspn(*text, characters) == 0)
        return false;
    ++*text;
    return true;
}

int find_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(text, words[i]) == 0)
            return i;
    return -1;
}

bool refuse_value(const char *option, const char *text, const char *expected,
                  struct gpufilter_error *error)
{
    return FAIL(error, GPUFILTER_INVALID, "%s takes %s, not '%s'", option, expected, text);
}
