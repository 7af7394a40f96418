#include "syntax/suggest.h"

#include "syntax/fixed.h"
#include "syntax/named.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LONGEST_NAME = 24 };

/* What other tools call our filters. */
static const struct {
    const char *theirs, *ours;
} synonyms[] = {
    {"blur", "gauss"},          {"gaussian", "gauss"},
    {"gaussblur", "gauss"},     {"gaussian-blur", "gauss"},
    {"smooth", "gauss"},        {"mean", "box"},
    {"average", "box"},         {"boxblur", "box"},
    {"edge", "sobel"},          {"laplace", "laplacian"},
    {"usm", "unsharp"},         {"unsharp-mask", "unsharp"},
    {"convolve", "matrix"},     {"conv", "matrix"},
    {"separable", "sep"},       {"col", "column"},
    {"none", "identity"},       {"copy", "identity"},
    {"scale", "resize"},        {"resample", "resize"},
    {"thumbnail", "fit"},       {"shrink", "fit"},
    {"extract", "crop"},        {"thumb", "fit"},
    {"negate", "invert"},       {"downscale", "resize"},
    {"upscale", "resize"},      {"zoom", "resize"},
    {"center-crop", "crop"},    {"median-blur", "median"},
    {"despeckle", "median"},    {"min", "erode"},
    {"minimum", "erode"},       {"erosion", "erode"},
    {"max", "dilate"},          {"maximum", "dilate"},
    {"dilation", "dilate"},     {"opening", "open"},
    {"closing", "close"},       {"binarize", "threshold"},
    {"thresh", "threshold"},    {"adaptive-threshold", "adaptive"},
    {"lat", "adaptive"},        {"bilateral-filter", "bilateral"},
    {"denoise", "bilateral"},   {"normalize", "autocontrast"},
    {"otsu", "threshold:otsu"}, {"mirror", "flip:h"},
    {"flop", "flip:h"},         {"extent", "pad"},
    {"letterbox", "pad"},       {"watermark", "overlay"},
    {"composite", "overlay"},
};

PRINTF_LIKE(1) static struct phrase say(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

int edit_distance(const char *typed, const char *known)
{
    int typed_length = (int)strnlen(typed, LONGEST_NAME);
    int known_length = (int)strnlen(known, LONGEST_NAME);
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (int t = 0; t <= typed_length; t++) {
        for (int k = 0; k <= known_length; k++) {
            if (t == 0 || k == 0) {
                cost[t][k] = t + k;
                continue;
            }
            int letter = tolower((unsigned char)typed[t - 1]);
            int left_out = known[k - 1] != '-'; /* "sobelx" means sobel-x, not sobel */
            int best = MIN(cost[t - 1][k] + 1, cost[t][k - 1] + left_out);
            best = MIN(best, cost[t - 1][k - 1] + (letter != known[k - 1]));
            if (t > 1 && k > 1 && letter == known[k - 2] &&
                tolower((unsigned char)typed[t - 2]) == known[k - 1])
                best = MIN(best, cost[t - 2][k - 2] + 1);
            cost[t][k] = best;
        }
    }
    return cost[typed_length][known_length];
}

static int name_count(void)
{
    return computed_filter_count + fixed_filter_count + plain_step_count();
}

static const char *name_at(int index)
{
    if (index >= computed_filter_count + fixed_filter_count)
        return plain_step_at(index - computed_filter_count - fixed_filter_count)->name;
    return index < computed_filter_count ? computed_filters[index].name
                                         : fixed_filters[index - computed_filter_count].name;
}

static bool end_alike(const char *typed, const char *known)
{
    return *typed && tolower((unsigned char)typed[strlen(typed) - 1]) == known[strlen(known) - 1];
}

/* NULL if half of the letters would have to change. The last letter settles a tie: "gaus5" is one
 * edit from both gauss5 and gauss. */
static const char *nearest_name(const char *typed)
{
    const char *nearest = NULL;
    int least = 2 * ((int)(strnlen(typed, LONGEST_NAME) + 1) / 2);
    for (int i = 0; i < name_count() + COUNT_OF(synonyms); i++) {
        bool is_ours = i < name_count();
        const char *known = is_ours ? name_at(i) : synonyms[i - name_count()].theirs;
        /* A synonym costs one more, so that a slip in one of our names comes first. */
        int distance = 2 * (edit_distance(typed, known) + !is_ours) + !end_alike(typed, known);
        if (distance < least) {
            least = distance;
            nearest = is_ours ? name_at(i) : synonyms[i - name_count()].ours;
        }
    }
    return nearest;
}

/* What people put between two filters in the hope of a chain. */
#define JOINERS ",;+| "

static bool starts_with_filter(const char *text)
{
    size_t length = strcspn(text, JOINERS ":");
    for (int i = 0; i < name_count(); i++)
        if (strlen(name_at(i)) == length && strncasecmp(text, name_at(i), length) == 0)
            return true;
    return false;
}

bool joins_steps(const char *text)
{
    for (const char *word = text; starts_with_filter(text) && (word = strpbrk(word, JOINERS));) {
        word += strspn(word, JOINERS);
        bool may_be_method =
            strchr(text, ':') && strncasecmp(word, "box", 3) == 0 && strchr(", ", word[3]);
        if (starts_with_filter(word) && !may_be_method)
            return true;
    }
    return false;
}

const char *suggest_for_word(bool has_value)
{
    return has_value ? "; other numbers have no names, and go in the order of the step's syntax"
                     : "";
}

/* A Gaussian reaches 3 sigma each way, rounded up, so this rounds down. */
static double sigma_for(long taps)
{
    long radius = taps / 2;
    return floor((double)radius * 100 / 3) / 100;
}

static bool takes_window(const char *name)
{
    static const char *const names[] = {"box",  "median", "erode",  "dilate",
                                        "open", "close",  "tophat", "blackhat"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* How to write the filter `name` with a kernel of that size. */
static struct phrase sized(const char *name, long width, long height)
{
    bool is_square = width == height;
    struct phrase fixed = say("%s%ld", name, width);
    if (is_square && starts_with_filter(fixed.text))
        return fixed;
    if (takes_window(name))
        return is_square ? say("%s:%ld", name, width) : say("%s:%ld,%ld", name, width, height);
    if (strcmp(name, "gauss") == 0 && !is_square)
        return say("gauss:%g,%g", sigma_for(width), sigma_for(height));
    if (strcmp(name, "gauss") == 0 || strcmp(name, "unsharp") == 0)
        return say("%s:%g", name, sigma_for(width));
    return say("%s", name);
}

/* For a name with a size behind it, as in gauss5x5, mean_3x3 or gaussian5. */
static struct phrase suggest_for_size(const char *text)
{
    size_t length = strcspn(text, DIGITS);
    char stem[LONGEST_NAME + 1], *end;
    snprintf(stem, sizeof stem, "%.*s", (int)length, text);
    const char *word = trim(stem, "-_,=( "), *name = nearest_name(word);
    long width = strtol(text + length, &end, 10), height = width;
    size_t times =
        strncmp(end, "\u00d7", strlen("\u00d7")) == 0 ? strlen("\u00d7") : strspn(end, "xX*");
    if (times > 0)
        height = strtol(end + times, &end, 10);
    if (!name || (plain_step_named(name) && !takes_window(name)) || MIN(width, height) < 1 ||
        MAX(width, height) > MAX_TAPS || !strchr(",) ", *end))
        return (struct phrase){""};
    struct phrase filter = sized(name, width, height);
    /* One number may be a sigma, unless it makes the name of a fixed filter. */
    if (times == 0 && (*end || starts_with_filter(word) || strchr(filter.text, ':') ||
                       strcmp(filter.text, name) == 0))
        return (struct phrase){""};
    return say("did you mean %s?", filter.text);
}

struct phrase suggest_colon(const char *text)
{
    if (strpbrk(text, ",;") && !text[strspn(text, DIGITS "+-./,; ")])
        return say("; weights need matrix:, row:, column: or sep: before them");
    if (isdigit((unsigned char)*text) && strpbrk(text, "xX%") && !text[strspn(text, DIGITS "xX%+")])
        return say("; a size needs resize:, fit:, cover: or crop: before it");
    const char *name = "";
    for (int i = 0; i < name_count(); i++) {
        size_t length = strlen(name_at(i));
        bool takes_numbers = i < computed_filter_count ? computed_filters[i].most_numbers > 0
                                                       : plain_step_named(name_at(i)) != NULL;
        if (length <= strlen(name) || strncasecmp(text, name_at(i), length) != 0)
            continue;
        if (strspn(text + length, ",= ") > 0 ||
            (takes_numbers && isdigit((unsigned char)text[length])))
            name = name_at(i);
    }
    const char *arguments = text + strlen(name);
    arguments += strspn(arguments, ",= ");
    bool has_extension = strchr(arguments, '.') && !isdigit((unsigned char)strrchr(text, '.')[1]);
    if (!*name || !*arguments || has_extension)
        return (struct phrase){""};
    bool counts_taps = same_word(name, "gauss") && !arguments[strspn(arguments, DIGITS)];
    return say("; did you mean %s:%s%s?", name, excerpt(arguments).text,
               counts_taps ? " (that is sigma, not taps)" : "");
}

struct phrase suggest_filter(const char *name, bool allows_files)
{
    if (allows_files && access(name, F_OK) == 0)
        return say("for the kernel file of that name, write @%s", excerpt(name).text);
    struct phrase size = suggest_for_size(name), colon = suggest_colon(name);
    if (*size.text)
        return size;
    if (*colon.text)
        return say("%s", colon.text + strlen("; "));
    const char *nearest = nearest_name(name);
    return nearest ? say("did you mean %s?", nearest) : (struct phrase){""};
}

const char *suggest_adjustable(const char *name)
{
    if (strncmp(name, "gauss", strlen("gauss")) == 0)
        return "; gauss:SIGMA does";
    if (strncmp(name, "box", strlen("box")) == 0)
        return "; box:W,H does";
    return strcmp(name, "sharpen") == 0 ? "; unsharp:SIGMA,AMOUNT does" : "";
}

struct phrase suggest_for_geometry(const char *name, const char *arguments)
{
    char first[16], second[16];
    if (sscanf(arguments, "%15[0-9.]%*1[xX]%15[0-9.]", first, second) == 2) {
        if (same_word(name, "box"))
            return say("the sides take a comma; write box:%s,%s", first, second);
        long taps = strtol(first, NULL, 10);
        bool may_be_size =
            strcmp(first, second) == 0 && !strchr(first, '.') && taps > 1 && taps % 2;
        if (may_be_size && (same_word(name, "gauss") || same_word(name, "unsharp"))) {
            const char *ours = same_word(name, "gauss") ? "gauss" : "unsharp";
            return say("for %ld x %ld taps, write %s; ImageMagick's RADIUSxSIGMA would be %s:%s",
                       taps, taps, sized(ours, taps, taps).text, ours, second);
        }
        if (same_word(name, "gauss"))
            return say("that is ImageMagick's RADIUSxSIGMA; write gauss:%s", second);
        if (same_word(name, "unsharp") || same_word(name, "sharpen"))
            return say("that is ImageMagick's RADIUSxSIGMA; write unsharp:%s, or unsharp:%s,AMOUNT",
                       second, second);
    }
    return (struct phrase){""};
}
