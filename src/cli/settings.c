#include "cli/settings.h"

#include "base/cpu_count.h"
#include "base/team.h"
#include "cli/text.h"
#include "syntax/arguments.h"
#include "syntax/syntax.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEFAULT_MAX_PIXELS = 1 << 30 };

/* Consumes digits alone: no space, sign or exponent. */
static bool scan_number(const char **text, int64_t lowest, int64_t highest, int64_t *number)
{
    if (**text < '0' || **text > '9')
        return false;
    char *end;
    errno = 0;
    *number = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0 && *number >= lowest && *number <= highest;
}

/* Consumes one of `characters`. */
static bool scan_separator(const char **text, const char *characters)
{
    if (strspn(*text, characters) == 0)
        return false;
    ++*text;
    return true;
}

/* The index of `text` in `words`, which end with NULL; else -1. */
static int find_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(text, words[i]) == 0)
            return i;
    return -1;
}

static bool refuse_value(const char *option, const char *text, const char *expected,
                         struct gpufilter_error *error)
{
    return FAIL(error, GPUFILTER_INVALID, "--%s takes %s, not '%s'", option, expected, text);
}

/* Like the other readers of one option, leaves its result alone if `text` is NULL. */
static bool read_number(const char *option, const char *text, int64_t lowest, int64_t highest,
                        int64_t *number, struct gpufilter_error *error)
{
    const char *rest = text;
    if (!text || (scan_number(&rest, lowest, highest, number) && !*rest))
        return true;
    char expected[80];
    if (highest == INT64_MAX)
        snprintf(expected, sizeof expected, "a whole number from %" PRId64 " up", lowest);
    else
        snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, lowest,
                 highest);
    return refuse_value(option, text, expected, error);
}

static bool read_numbers(const struct command *given, struct pipeline_options *options,
                         struct gpufilter_error *error)
{
    int64_t quality = 0, compression = -1, threads = 0, max_pixels = DEFAULT_MAX_PIXELS;
    if (!read_number("quality", given->quality, 1, 100, &quality, error) ||
        !read_number("compression", given->compression, 0, 9, &compression, error) ||
        !read_number("jobs", given->jobs, 1, MAX_THREADS, &threads, error) ||
        !read_number("page", given->page, 1, INT64_MAX, &options->read.page, error) ||
        !read_number("max-pixels", given->max_pixels, 1, INT64_MAX, &max_pixels, error))
        return false;
    if (!threads)
        threads = processors_usable();
    options->write.quality = (int)quality;
    options->write.compression = (int)compression;
    options->threads = (int)MIN(threads, MAX_THREADS);
    options->read.max_pixels = max_pixels;
    return true;
}

static bool read_background(const char *text, uint8_t colour[3], struct gpufilter_error *error)
{
    return !text || parse_colour(text, colour) ||
           refuse_value("background", text, "a colour as #RRGGBB, such as '#000000'", error);
}

static bool read_raw(const char *text, struct read_options *options, struct gpufilter_error *error)
{
    static const char *const names[] = {"gray", "rgb", "rgb24", "rgba", NULL}; /* one is ffmpeg's */
    static const enum gpufilter_layout layouts[] = {GPUFILTER_GRAY, GPUFILTER_RGB, GPUFILTER_RGB,
                                                    GPUFILTER_RGBA};
    if (!text)
        return true;
    const char *rest = text;
    int64_t width, height;
    bool has_size = scan_number(&rest, 1, INT64_MAX, &width) && scan_separator(&rest, "xX") &&
                    scan_number(&rest, 1, INT64_MAX, &height) && scan_separator(&rest, ":");
    int name = find_word(rest, names);
    if (!has_size || name < 0)
        return refuse_value("raw", text, "WxH:gray, WxH:rgb or WxH:rgba, such as 1920x1080:rgb",
                            error);
    if (MAX(width, height) > MAX_IMAGE_SIDE)
        return FAIL(error, GPUFILTER_INVALID, "--raw=%s: the limit is %d pixels on a side",
                    text_brief(text, 1).text, MAX_IMAGE_SIDE);
    options->raw_width = (int)width;
    options->raw_height = (int)height;
    options->raw_layout = layouts[name];
    return true;
}

static bool read_range(const char *text, struct sample_range *range, struct gpufilter_error *error)
{
    if (!text)
        return true;
    const char *rest = text;
    int64_t low, high;
    if (strcasecmp(text, "full") == 0)
        *range = (struct sample_range){.kind = RANGE_FULL};
    else if (scan_number(&rest, 0, UINT16_MAX, &low) && scan_separator(&rest, ",") &&
             scan_number(&rest, low + 1, UINT16_MAX, &high) && !*rest)
        *range = (struct sample_range){RANGE_GIVEN, (double)low, (double)high};
    else
        return refuse_value("range", text, "full, or LOW,HIGH with LOW below HIGH, such as 0,4095",
                            error);
    return true;
}

static bool read_shard(const char *text, struct settings *settings, struct gpufilter_error *error)
{
    if (!text)
        return true;
    const char *rest = text;
    int64_t share, count;
    if (!scan_number(&rest, 1, INT_MAX, &share) || !scan_separator(&rest, "/") ||
        !scan_number(&rest, share, INT_MAX, &count) || *rest)
        return refuse_value("shard", text, "K/N with K from 1 to N, such as 1/4", error);
    settings->shard_index = (int)share - 1;
    settings->shard_count = (int)count;
    return true;
}

static bool read_format(const char *text, enum format *format, struct gpufilter_error *error)
{
    if (!text)
        return true;
    *format = format_from_extension(text);
    return *format != FORMAT_NONE ||
           refuse_value("format", text, "png, jpeg, tiff, webp or pnm", error);
}

static bool read_subsampling(const char *text, enum subsampling *subsampling,
                             struct gpufilter_error *error)
{
    static const char *const names[] = {"444", "422", "420", "4:4:4", "4:2:2", "4:2:0", NULL};
    if (!text)
        return true;
    int found = find_word(text, names);
    if (found < 0)
        return refuse_value("subsample", text, "444, 422 or 420", error);
    *subsampling = SUBSAMPLING_444 + found % 3;
    return true;
}

/* 0 if it is unknown. `pnm` leaves out .pbm, so that a command of the first release finds the same
 * files. */
static unsigned formats_of_type(const char *name)
{
    enum format format = format_from_extension(name);
    if (format == FORMAT_PNM)
        return 1U << FORMAT_PNM | 1U << FORMAT_PGM | 1U << FORMAT_PPM | 1U << FORMAT_PAM;
    if (format == FORMAT_NONE)
        return strcasecmp(name, "all") == 0 ? ~0U : 0;
    return 1U << format;
}

static bool read_types(const char *text, unsigned *types, struct gpufilter_error *error)
{
    const char *rest = text ? text : "png,jpeg,pnm";
    do {
        char name[8];
        int length = (int)strcspn(rest, ",");
        snprintf(name, sizeof name, "%.*s", length, rest);
        if (!formats_of_type(name))
            return refuse_value("types", text,
                                "all, or some of png, jpeg, tiff, webp, pnm and pbm, with commas",
                                error);
        *types |= formats_of_type(name);
        rest += length;
    } while (scan_separator(&rest, ","));
    return true;
}

static bool read_progress(const char *text, enum progress_mode *mode, struct gpufilter_error *error)
{
    static const char *const names[] = {
        [PROGRESS_AUTO] = "auto", [PROGRESS_ALWAYS] = "always", [PROGRESS_NEVER] = "never", NULL};
    if (!text)
        return true;
    int found = find_word(text, names);
    if (found < 0)
        return refuse_value("progress", text, "auto, always or never", error);
    *mode = (enum progress_mode)found;
    return true;
}

static bool read_variant(const struct command *given, struct engine_options *options,
                         struct gpufilter_error *error)
{
    const char *names[] = {given->variant, given->looped ? "looped" : NULL,
                           given->unrolled ? "unrolled" : NULL};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const struct variant *earlier = options->variant;
        if (names[i] && !engine_options_set_variant(options, names[i], error))
            return false;
        if (earlier && earlier != options->variant)
            return FAIL(error, GPUFILTER_INVALID,
                        "--variant, --looped and --unrolled conflict: give one of them");
    }
    return true;
}

static bool read_device(const struct command *given, struct engine_options *options,
                        struct gpufilter_error *error)
{
    struct engine_options asked = {0};
    const char *inherited = getenv("GPUFILTER_DEVICE");
    if (given->device) {
        if (!engine_options_set_device(&asked, given->device, error))
            return false;
    } else if (inherited && *inherited && !engine_options_set_device(&asked, inherited, error) &&
               !given->variant && !given->looped && !given->unrolled) {
        return FAIL(error, GPUFILTER_INVALID, "GPUFILTER_DEVICE: %s", error->message);
    }

    if (!read_variant(given, options, error))
        return false;
    options->gpu_index = asked.gpu_index;
    if (!options->variant)
        options->device = asked.device;
    if (!given->device || asked.device == DEVICE_AUTO || asked.device == options->device)
        return true;
    const char *shorthand = given->looped ? "looped" : "unrolled";
    return FAIL(error, GPUFILTER_INVALID,
                "--%s%s runs on the %s, and conflicts with --device=%s: give one of them",
                given->variant ? "variant=" : "", given->variant ? given->variant : shorthand,
                options->device == DEVICE_GPU ? "GPU" : "CPU", given->device);
}

static bool read_codec(const struct command *given, struct pipeline_options *options,
                       struct gpufilter_error *error)
{
    static const char *const names[] = {
        [CODEC_AUTO] = "auto", [CODEC_CPU] = "cpu", [CODEC_GPU] = "gpu", NULL};
    if (!given->codec)
        return true;
    int found = find_word(given->codec, names);
    if (found < 0)
        return refuse_value("codec", given->codec, "auto, cpu or gpu", error);
    options->codec = found;
    options->engine.needs_gpu = found == CODEC_GPU;
    if (found != CODEC_GPU || options->engine.device != DEVICE_CPU)
        return true;
    if (given->variant || given->device)
        return FAIL(error, GPUFILTER_INVALID,
                    "--codec=gpu filters on the GPU, and conflicts with --%s=%s: give one of them",
                    given->variant ? "variant" : "device",
                    given->variant ? given->variant : given->device);
    options->engine.device = DEVICE_GPU; /* an option wins over the environment */
    return true;
}

/* The sign is required, since a bare number could be taken for pixels. */
static bool read_growth(const char *text, double *growth, struct gpufilter_error *error)
{
    enum { MAX_PERCENT = 1000 };
    if (!text)
        return true;
    char *end;
    double percent = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.") || strcmp(end, "%") != 0 ||
        percent > MAX_PERCENT)
        return refuse_value("grow", text, "a percentage from 0% to 1000%, such as 15%", error);
    *growth = percent / 100;
    return true;
}

static bool read_filter(const struct command *given, struct filter *filter, double growth,
                        const struct warnings *warnings, struct gpufilter_error *error)
{
    filter->linear = given->linear;
    filter->gray = given->gray;
    filter->needs_regions = given->boxes.count > 0;
    if ((given->border && !filter_set_border(filter, given->border, error)) ||
        (given->alpha && !filter_set_alpha(filter, given->alpha, error)))
        return false;
    for (int i = 0; i < given->regions.count; i++)
        if (!filter_add_grown_region(filter, given->regions.items[i], growth, error))
            return false;
    for (int i = 0; i < given->kernels.count; i++)
        if (!filter_add_step(filter, given->kernels.items[i], warnings, error))
            return false;
    return given->show ? filter_add_step(filter, given->show, warnings, error)
                       : filter_check(filter, error);
}

bool settings_init(struct settings *settings, const struct command *command,
                   const struct warnings *warnings, struct gpufilter_error *error)
{
    *settings = (struct settings){
        .command = command,
        .pipeline = {.filter = &settings->filter,
                     .write = {.is_bilevel = command->bilevel,
                               .is_lossless = command->lossless,
                               .is_progressive = command->progressive,
                               .optimizes = command->optimize},
                     .background = {255, 255, 255},
                     .strip_metadata = command->strip,
                     .force = command->force,
                     .preserve_date = command->preserve_date,
                     .no_clobber = command->no_clobber,
                     .make_directories = command->output_dir != NULL},
        .shard_count = 1,
        .progress = command->quiet ? PROGRESS_NEVER : PROGRESS_AUTO,
    };
    struct pipeline_options *pipeline = &settings->pipeline;
    return read_numbers(command, pipeline, error) &&
           read_background(command->background, pipeline->background, error) &&
           read_raw(command->raw, &pipeline->read, error) &&
           read_range(command->range, &pipeline->read.range, error) &&
           read_shard(command->shard, settings, error) &&
           read_format(command->format, &settings->format, error) &&
           read_subsampling(command->subsample, &pipeline->subsampling, error) &&
           read_types(command->types, &settings->types, error) &&
           read_progress(command->progress, &settings->progress, error) &&
           read_device(command, &pipeline->engine, error) && read_codec(command, pipeline, error) &&
           read_growth(command->grow, &pipeline->growth, error) &&
           read_filter(command, &settings->filter, pipeline->growth, warnings, error);
}

void settings_free(struct settings *settings)
{
    filter_free(&settings->filter);
}
