#include "cli/settings.h"

#include "base/cpu_count.h"
#include "base/team.h"
#include "base/values.h"
#include "batch/overlay_file.h"
#include "cli/types.h"
#include "syntax/syntax.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool read_job_options(const struct command *given, struct job_options *options,
                             struct gpufilter_error *error)
{
    const struct {
        const char *name, *value;
        bool is_on;
    } all[] = {
        {"quality", given->quality, false},
        {"compression", given->compression, false},
        {"page", given->page, false},
        {"max-pixels", given->max_pixels, false},
        {"background", given->background, false},
        {"raw", given->raw, false},
        {"range", given->range, false},
        {"format", given->format, false},
        {"subsample", given->subsample, false},
        {"codec", given->codec, false},
        {"grow", given->grow, false},
        {"metadata", given->metadata, false},
        {"bilevel", NULL, given->bilevel},
        {"lossless", NULL, given->lossless},
        {"progressive", NULL, given->progressive},
        {"optimize", NULL, given->optimize},
        {"srgb", NULL, given->srgb},
        {"strip", NULL, given->strip},
        {"force", NULL, given->force},
        {"preserve-date", NULL, given->preserve_date},
        {"no-clobber", NULL, given->no_clobber && !given->in_place},
    };
    options->resumes = given->no_clobber && given->in_place;
    options->make_directories = given->output_dir != NULL;
    for (int i = 0; i < COUNT_OF(all); i++)
        if ((all[i].value || all[i].is_on) &&
            !job_options_set(options, all[i].name, all[i].value, error))
            return FAIL_WITHIN(error, "--");
    return true;
}

/* Like the other readers of one option, leaves its result alone if `text` is NULL. */
static bool read_threads(const char *text, int *threads, struct gpufilter_error *error)
{
    const char *rest = text;
    int64_t count = text ? 0 : processors_usable();
    if (text && (!scan_number(&rest, 1, MAX_THREADS, &count) || *rest))
        return refuse_value("--jobs", text, "a whole number from 1 to 1024", error);
    *threads = (int)MIN(count, MAX_THREADS);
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
        return refuse_value("--shard", text, "K/N with K from 1 to N, such as 1/4", error);
    settings->shard_index = (int)share - 1;
    settings->shard_count = (int)count;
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
        return refuse_value("--progress", text, "auto, always or never", error);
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

static bool follow_codec(const struct command *given, enum codec_choice codec,
                         struct engine_options *engine, struct gpufilter_error *error)
{
    engine->needs_gpu = codec == CODEC_GPU;
    if (codec != CODEC_GPU || engine->device != DEVICE_CPU)
        return true;
    if (given->variant || given->device)
        return FAIL(error, GPUFILTER_INVALID,
                    "--codec=gpu filters on the GPU, and conflicts with --%s=%s: give one of them",
                    given->variant ? "variant" : "device",
                    given->variant ? given->variant : given->device);
    engine->device = DEVICE_GPU; /* an option wins over the environment */
    return true;
}

static bool read_filter(const struct command *given, struct filter *filter,
                        const struct job_options *options, const struct warnings *warnings,
                        struct gpufilter_error *error)
{
    job_options_share(options, filter);
    filter->allows_files = true;
    filter->read_overlay = overlay_file_read;
    filter->linear = given->linear;
    filter->gray = given->gray;
    filter->needs_regions = given->boxes.count > 0;
    if ((given->border && !filter_set_border(filter, given->border, error)) ||
        (given->alpha && !filter_set_alpha(filter, given->alpha, error)))
        return false;
    for (int i = 0; i < given->regions.count; i++)
        if (!filter_add_region(filter, given->regions.items[i], options->growth, error))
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
        .options = job_options_default(),
        .shard_count = 1,
        .progress = command->quiet ? PROGRESS_NEVER : PROGRESS_AUTO,
    };
    struct job_options *options = &settings->options;
    return read_job_options(command, options, error) &&
           read_threads(command->jobs, &settings->threads, error) &&
           types_read(&settings->types, command, error) &&
           read_shard(command->shard, settings, error) &&
           read_progress(command->progress, &settings->progress, error) &&
           read_device(command, &settings->engine, error) &&
           follow_codec(command, options->codec, &settings->engine, error) &&
           read_filter(command, &settings->filter, options, warnings, error);
}

void settings_free(struct settings *settings)
{
    filter_free(&settings->filter);
}
