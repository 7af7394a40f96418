#include "cli/pattern.h"

#include "base/common.h"
#include "io/path.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <string.h>

static const char *skip_punctuation(const char *text)
{
    while (*text && isascii((unsigned char)*text) && !isalnum((unsigned char)*text))
        text++;
    return text;
}

/* As most locales sort: without regard to case or punctuation. Other letters may go anywhere. */
static bool may_be_collated(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = skip_punctuation(a), b = skip_punctuation(b);
        if (!*a || !isascii((unsigned char)*a) || !isascii((unsigned char)*b))
            return true;
        int order = tolower((unsigned char)*a) - tolower((unsigned char)*b);
        if (order != 0)
            return order < 0;
    }
}

/* The shell's locale need not be ours, and some shells sort numbers by value. */
static bool may_be_sorted(const char *first, const char *second)
{
    return strcmp(first, second) < 0 || strverscmp(first, second) < 0 ||
           may_be_collated(first, second);
}

static char *put_literal(char *pattern, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", text[i]))
            *pattern++ = '\\';
        *pattern++ = text[i];
    }
    return pattern;
}

/* What two components begin and end with, and wildcards for the rest. */
static char *put_narrowest(char *pattern, const char *a, size_t a_length, const char *b,
                           size_t b_length)
{
    size_t shorter = MIN(a_length, b_length), start = 0, end = 0;
    while (start < shorter && a[start] == b[start])
        start++;
    while (start + end < shorter && a[a_length - 1 - end] == b[b_length - 1 - end])
        end++;
    pattern = put_literal(pattern, a, start);
    if (a_length == b_length)
        pattern = (char *)memset(pattern, '?', shorter - start - end) + (shorter - start - end);
    else
        *pattern++ = '*';
    return put_literal(pattern, a + a_length - end, end);
}

/* False unless the two have equally many components. */
static bool make_narrowest(char *pattern, const char *a, const char *b)
{
    for (;; a++, b++) {
        size_t a_length = strcspn(a, "/"), b_length = strcspn(b, "/");
        pattern = put_narrowest(pattern, a, a_length, b, b_length);
        a += a_length, b += b_length;
        *pattern++ = *a;
        if (!*a || !*b)
            return *a == *b;
    }
}

static bool have_one_extension(const char *a, const char *b)
{
    return strcmp(path_extension(a), path_extension(b)) == 0;
}

/* Whether any of the names but those two has one of their extensions, and contains `part`. */
static bool has_another(const glob_t *found, const char *first, const char *second,
                        const char *part, size_t length)
{
    for (size_t i = 0; i < found->gl_pathc; i++) {
        const char *name = found->gl_pathv[i];
        if ((have_one_extension(name, first) || have_one_extension(name, second)) &&
            strcmp(name, first) != 0 && strcmp(name, second) != 0 &&
            memmem(name, strlen(name), part, length))
            return true;
    }
    return false;
}

/* Whether a pattern such as *beach* sets the two apart from the rest. */
static bool share_a_word(const glob_t *found, const char *first, const char *second)
{
    enum { SHORTEST_WORD = 2 };
    for (const char *word = first; *word; word++) {
        size_t length = 0;
        while (word[length] && memmem(second, strlen(second), word, length + 1))
            length++;
        if (length >= SHORTEST_WORD && !has_another(found, first, second, word, length))
            return true;
    }
    return false;
}

/* As IMG_000[12].jpg gives them. */
static bool differ_in_a_digit(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return isdigit((unsigned char)*a) && isdigit((unsigned char)*b) && strcmp(a + 1, b + 1) == 0;
}

static bool is_alone_in_folder(const char *name, const char *first, const char *second)
{
    char pattern[3 * PATH_MAX];
    memcpy(put_literal(pattern, name, path_base(name) - name), "*", sizeof "*");
    glob_t found = {0};
    bool is_alone =
        glob(pattern, GLOB_NOSORT, NULL, &found) != 0 || !has_another(&found, first, second, "", 0);
    globfree(&found);
    return is_alone;
}

/* Only files that the narrowest pattern finds can rule a pattern out, and only those with the two's
 * extensions. A list of extensions or of depths gives its own order. */
bool pattern_may_give(const char *first, const char *second)
{
    char pattern[3 * PATH_MAX];
    if (strlen(first) >= PATH_MAX || strlen(second) >= PATH_MAX)
        return false;
    if (!make_narrowest(pattern, first, second)) /* one name in another folder is surely meant */
        return strcmp(path_base(first), path_base(second)) != 0 &&
               is_alone_in_folder(first, first, second) &&
               is_alone_in_folder(second, first, second);
    if (have_one_extension(first, second) && !may_be_sorted(first, second))
        return false;
    glob_t found = {0};
    bool may_give =
        differ_in_a_digit(first, second) || glob(pattern, GLOB_NOSORT, NULL, &found) != 0 ||
        !has_another(&found, first, second, "", 0) || share_a_word(&found, first, second);
    globfree(&found);
    return may_give;
}
