#include "batch/options.h"

#include "base/values.h"
#include "ops/traits.h"
#include "syntax/arguments.h"
#include "syntax/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct job_options job_options_default(void)
{
    return (struct job_options){
        .read.max_pixels = 1 << 30, .write.compression = -1, .background = {255, 255, 255}};
}

/* Each sets its option from `text`, and says whether that is valid. */

static bool set_number(int *field, const char *text, int lowest, int highest)
{
    int64_t number;
    bool is_valid = scan_number(&text, lowest, highest, &number) && !*text;
    *field = is_valid ? (int)number : 0;
    return is_valid;
}

static bool set_quality(struct job_options *options, const char *text)
{
    return set_number(&options->write.quality, text, 1, 100);
}

static bool set_compression(struct job_options *options, const char *text)
{
    return set_number(&options->write.compression, text, 0, 9);
}

static bool set_page(struct job_options *options, const char *text)
{
    return scan_number(&text, 1, INT64_MAX, &options->read.page) && !*text;
}

static bool set_max_pixels(struct job_options *options, const char *text)
{
    return scan_number(&text, 1, INT64_MAX, &options->read.max_pixels) && !*text;
}

static bool set_format(struct job_options *options, const char *text)
{
    options->write.format = format_from_extension(text);
    return format_is_written(options->write.format);
}

static bool set_background(struct job_options *options, const char *text)
{
    options->has_background = true;
    return parse_colour(text, options->background);
}

static bool set_subsampling(struct job_options *options, const char *text)
{
    static const char *const names[] = {"444", "422", "420", "4:4:4", "4:2:2", "4:2:0", NULL};
    int found = find_word(text, names);
    options->subsampling = SUBSAMPLING_444 + MAX(found, 0) % 3;
    return found >= 0;
}

static bool set_codec(struct job_options *options, const char *text)
{
    static const char *const names[] = {
        [CODEC_AUTO] = "auto", [CODEC_CPU] = "cpu", [CODEC_GPU] = "gpu", NULL};
    int found = find_word(text, names);
    options->codec = MAX(found, 0);
    return found >= 0;
}

static bool set_metadata(struct job_options *options, const char *text)
{
    static const char *const names[] = {"all", "rights", "none", NULL};
    int found = find_word(text, names);
    options->metadata = CARRY_ALL + MAX(found, 0);
    return found >= 0;
}

static bool set_raw(struct job_options *options, const char *text)
{
    static const char *const names[] = {"gray", "rgb", "rgb24", "rgba", NULL}; /* one is ffmpeg's */
    static const enum gpufilter_layout layouts[] = {GPUFILTER_GRAY, GPUFILTER_RGB, GPUFILTER_RGB,
                                                    GPUFILTER_RGBA};
    int64_t width, height;
    if (!scan_number(&text, 1, MAX_IMAGE_SIDE, &width) || !scan_separator(&text, "xX") ||
        !scan_number(&text, 1, MAX_IMAGE_SIDE, &height) || !scan_separator(&text, ":") ||
        find_word(text, names) < 0)
        return false;
    options->read.raw_width = (int)width;
    options->read.raw_height = (int)height;
    options->read.raw_layout = layouts[find_word(text, names)];
    return true;
}

/* Takes a decimal number off the front of `*text`. */
static bool scan_sample(const char **text, double *value)
{
    locale_t locale;
    if (!enter_c_locale(&locale))
        return false;
    *text = scan_decimal(*text, value);
    leave_c_locale(locale);
    return *text != NULL;
}

static bool set_range(struct job_options *options, const char *text)
{
    double low, high;
    if (strcasecmp(text, "full") == 0)
        options->read.range = (struct sample_range){.kind = RANGE_FULL};
    else if (strcasecmp(text, "auto") == 0)
        options->read.range = (struct sample_range){.kind = RANGE_AUTO};
    else if (scan_sample(&text, &low) && scan_separator(&text, ",") && scan_sample(&text, &high) &&
             !*text && low < high && isfinite(high - low))
        options->read.range = (struct sample_range){RANGE_GIVEN, low, high};
    else
        return false;
    return true;
}

/* The sign is required, since a bare number could be taken for pixels. */
static bool set_growth(struct job_options *options, const char *text)
{
    enum { MAX_PERCENT = 1000 };
    locale_t locale;
    char *end;
    if (!enter_c_locale(&locale))
        return false;
    double percent = strtod(text, &end);
    leave_c_locale(locale);
    options->growth = percent / 100;
    return end != text && end == text + strspn(text, "0123456789.") && strcmp(end, "%") == 0 &&
           percent <= MAX_PERCENT;
}

#define FLAG(member) .flag = offsetof(struct job_options, member)

static const struct option_entry {
    const char *name;
    bool (*set)(struct job_options *options, const char *text); /* NULL for a flag */
    const char *expected;
    size_t flag;
} entries[] = {
    {"format", set_format, .expected = "png, jpeg, tiff, webp, avif or pnm"},
    {"quality", set_quality, .expected = "a whole number from 1 to 100"},
    {"compression", set_compression, .expected = "a whole number from 0 to 9"},
    {"subsample", set_subsampling, .expected = "444, 422 or 420"},
    {"page", set_page, .expected = "a whole number from 1 up"},
    {"max-pixels", set_max_pixels, .expected = "a whole number from 1 up"},
    {"range", set_range, .expected = "auto, full, or LOW,HIGH with LOW below HIGH, such as 0,4095"},
    {"background", set_background,
     .expected = "a colour as " COLOUR_SPELLINGS ", such as '#000000'"},
    {"raw", set_raw,
     .expected = "WxH:gray, WxH:rgb or WxH:rgba, such as 1920x1080:rgb, within the limit of "
                 "1000000 pixels on a side"},
    {"grow", set_growth, .expected = "a percentage from 0% to 1000%, such as 15%"},
    {"codec", set_codec, .expected = "auto, cpu or gpu"},
    {"metadata", set_metadata, .expected = "all, rights or none"},
    {"srgb", FLAG(wants_srgb)},
    {"strip", FLAG(strips)},
    {"lossless", FLAG(write.is_lossless)},
    {"bilevel", FLAG(write.is_bilevel)},
    {"progressive", FLAG(write.is_progressive)},
    {"optimize", FLAG(write.optimizes)},
    {"force", FLAG(force)},
    {"no-clobber", FLAG(no_clobber)},
    {"preserve-date", FLAG(preserve_date)},
    {"keep-alpha", FLAG(keeps_alpha)},
};

static const struct option_entry *find_entry(const char *name)
{
    for (int i = 0; i < COUNT_OF(entries); i++)
        if (strcmp(entries[i].name, name) == 0)
            return &entries[i];
    return NULL;
}

bool job_option_exists(const char *name, bool *takes_value)
{
    const struct option_entry *entry = find_entry(name);
    *takes_value = entry && entry->set;
    return entry;
}

bool job_options_set(struct job_options *options, const char *name, const char *value,
                     struct gpufilter_error *error)
{
    const struct option_entry *entry = find_entry(name);
    struct job_options changed = *options;
    if (!entry->set)
        *(bool *)((char *)&changed + entry->flag) = true;
    else if (!entry->set(&changed, value))
        return refuse_value(name, value, entry->expected, error);
    if (changed.strips && changed.metadata != CARRY_DEFAULT && changed.metadata != CARRY_NONE)
        return FAIL(error, GPUFILTER_INVALID, "%s conflicts with %s: give one of them", name,
                    options->strips ? "stripping" : "carrying metadata");
    if (changed.strips)
        changed.metadata = CARRY_NONE;
    *options = changed;
    return true;
}

void job_options_share(const struct job_options *options, struct filter *filter)
{
    filter->has_background = options->has_background;
    memcpy(filter->background, options->background, sizeof filter->background);
}

enum metadata_choice job_options_metadata(const struct job_options *options,
                                          const struct filter *filter)
{
    if (options->metadata != CARRY_DEFAULT)
        return options->metadata;
    return filter_hides(filter) ? CARRY_NONE : CARRY_ALL;
}

bool job_options_check_replacing(const struct job_options *options, const struct filter *filter,
                                 struct gpufilter_error *error)
{
    return options->metadata != CARRY_DEFAULT || !filter_hides(filter) ||
           FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_NEEDS_METADATA,
                    "hiding drops metadata, which a replaced input would lose for good; write to "
                    "another file");
}

/* Under the format "pnm", an extension may still say which kind. */
enum format job_options_format(const struct job_options *options, const char *extension)
{
    enum format asked = options->write.format;
    enum format named = *extension ? format_from_extension(extension + 1) : FORMAT_NONE;
    if (!format_is_written(named))
        return asked;
    return asked == FORMAT_NONE || (asked == FORMAT_PNM && format_is_pnm(named)) ? named : asked;
}
