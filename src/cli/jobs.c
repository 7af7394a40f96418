#include "cli/jobs.h"

#include "cli/collisions.h"
#include "cli/pattern.h"
#include "cli/sidecar.h"
#include "cli/text.h"
#include "cli/types.h"
#include "cli/usage.h"
#include "io/mark.h"
#include "io/path.h"
#include "ops/traits.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* FORMAT_NONE follows the input. */
static enum format output_format(const struct settings *settings, const char *output)
{
    /* In place, a PNG that is misnamed .jpg must not lose its alpha, nor a PBM gain greys. */
    if (settings->command->in_place && !format_is_bilevel(path_format(output)))
        return FORMAT_NONE;
    return job_options_format(&settings->options, path_extension(output));
}

/* What follows the input is checked with it. */
static bool check_format(const struct settings *settings, enum format format,
                         struct gpufilter_error *error)
{
    struct write_options options = settings->options.write;
    options.format = format;
    return format == FORMAT_NONE || write_options_check(&options, error);
}

/* Going by its name; the job makes sure. */
static bool stays_bilevel(const struct settings *settings, const char *input)
{
    return format_is_bilevel(path_format(input)) && filter_keeps_bilevel(&settings->filter);
}

static bool check_single_names(const struct settings *settings, const char *input,
                               const char *output, struct gpufilter_error *error)
{
    const struct command *command = settings->command;
    if (!path_is_standard_stream(input) && path_is_folder(input))
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: is a folder; to filter the images in it, use -r -d DIR",
                    text_brief(input, 1).text);
    if (path_is_standard_stream(output)) {
        if (command->report && path_is_standard_stream(command->report))
            return FAIL(error, GPUFILTER_INVALID,
                        "the image and --report cannot share standard output: name a file");
        return command->dry_run || !isatty(STDOUT_FILENO) ||
               FAIL(error, GPUFILTER_INVALID,
                    "standard output is a terminal: redirect it, or name an output file");
    }
    if (!*path_base(output) || path_is_folder(output))
        return FAIL(error, GPUFILTER_INVALID, "%s: is a folder; to write in it, put -d before it",
                    text_brief(output, 1).text);
    if (path_archive_extension(input) && *path_extension(output) && !path_archive_extension(output))
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: an archive becomes another: end the name in .tar, .tar.gz or .tgz",
                    text_brief(output, 1).text);
    if (path_archive_extension(output))
        return true;
    if (output_format(settings, output) == FORMAT_NONE && *path_extension(output) && !command->raw)
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: cannot write this kind of file: end the name in .png, .jpg, .tif, .webp, "
                    ".avif, .pnm, .ppm, .pgm or .pam, or give --format",
                    text_brief(output, 1).text);
    return true;
}

static bool job_is_for_archive(const struct job *job)
{
    return path_archive_extension(job->input.path) || path_archive_extension(job->output.path);
}

bool check_archive_options(const struct command *command, struct gpufilter_error *error)
{
    const char *option = command->in_place      ? "--in-place"
                         : command->raw         ? "--raw"
                         : command->boxes.count ? "--regions"
                                                : NULL;
    return !option || FAIL(error, GPUFILTER_INVALID, "%s does not take tar archives; %s", option,
                           command->in_place ? "use -d DIR or --suffix=TEXT" : "unpack them first");
}

/* Takes `output`, which is NULL for want of memory. */
static bool add_job(struct job_list *list, const struct settings *settings, const char *input,
                    char *output, struct gpufilter_error *error)
{
    if (!output)
        return FAIL_NO_MEMORY(error);
    list->jobs[list->count++] =
        (struct job){.input.path = (char *)input,
                     .filter = &settings->filter,
                     .options = &settings->options,
                     .output = {.path = output, .format = output_format(settings, output)}};
    return !job_is_for_archive(&list->jobs[list->count - 1]) ||
           check_archive_options(settings->command, error);
}

static bool may_be_two_inputs(const struct command *command, const char *input, const char *output)
{
    return !command->output && !path_is_standard_stream(input) &&
           !path_is_standard_stream(output) && access(output, F_OK) == 0 &&
           pattern_may_give(input, output);
}

static bool add_single_job(struct job_list *list, const struct settings *settings,
                           struct gpufilter_error *error)
{
    const struct command *command = settings->command;
    const char *input = command->operands.items[0];
    const char *output = command->output ? command->output : command->operands.items[1];
    enum format format = output_format(settings, output);
    bool fits_unasked = format_is_bilevel(format) && stays_bilevel(settings, input);
    if (!check_single_names(settings, input, output, error) ||
        !(fits_unasked || check_format(settings, format, error)))
        return false;
    list->jobs = malloc(sizeof *list->jobs);
    if (!list->jobs)
        return FAIL_NO_MEMORY(error);
    bool needless = false;
    if (!add_job(list, settings, input, strdup(output), error))
        return false;
    list->jobs->output.is_marked = true;
    list->jobs->output.backs_up = may_be_two_inputs(command, input, output);
    struct stat file;
    if (!path_is_standard_stream(input) && stat(input, &file) == 0 && S_ISREG(file.st_mode))
        list->jobs->input.size = file.st_size;
    return !command->report ||
           collisions_check(command, &settings->filter, list->jobs, 1, &needless, error);
}

/* The format whose extension an input's output takes in a batch, or FORMAT_NONE to keep its own. */
static enum format converted_format(const struct settings *settings, const char *input)
{
    enum format asked = settings->options.write.format, named = path_format(input);
    if (asked != FORMAT_NONE)
        return asked == named ? FORMAT_NONE : asked;
    if (named != FORMAT_NONE && !format_is_written(named) && !settings->command->in_place)
        return format_following(named, false);
    bool gains_greys =
        format_is_bilevel(named) && !settings->command->bilevel && !stays_bilevel(settings, input);
    return gains_greys && !settings->command->in_place ? FORMAT_PGM : FORMAT_NONE;
}

/* With the suffix, and the extension that a batch gives it. NULL without memory. */
static char *rename_in(const struct settings *settings, const char *folder, const char *name,
                       const char *suffix)
{
    const char *archive = path_archive_extension(name);
    const char *extension = archive ? archive : path_extension(name);
    enum format format = archive ? FORMAT_NONE : converted_format(settings, name);
    bool converts = format != FORMAT_NONE;
    char *output;
    int length = asprintf(&output, "%s%s%.*s%s%s%s", folder, *path_base(folder) ? "/" : "",
                          (int)(extension - name), name, suffix ? suffix : "", converts ? "." : "",
                          converts ? format_extension(format) : extension);
    return length < 0 ? NULL : output;
}

/* NULL without memory. */
static char *name_output(const struct settings *settings, const struct named_input *input)
{
    const struct command *command = settings->command;
    const char *folder = command->output_dir ? command->output_dir : "";
    char *name = strdup(input->path + (*folder && !command->parents ? input->own_name : 0));
    if (name && *folder)
        path_confine(name);
    char *output = name ? rename_in(settings, folder, name, command->suffix) : NULL;
    free(name);
    return output;
}

/* As 1.jxl.bak, 1.psd_original and 1.jpg.gz are, and 1.jpg.json is not. */
static bool is_renamed_picture(const char *name, struct bytes data)
{
    if (!file_may_be_picture(data) || *data.data == '<')
        return false;
    for (const char *dot = strchr(path_base(name), '.'); dot; dot = strchr(dot + 1, '.')) {
        char inner[16];
        snprintf(inner, sizeof inner, "x.%.*s", (int)strcspn(dot + 1, "._~"), dot + 1);
        if (names_a_picture(inner))
            return true;
    }
    return false;
}

bool plan_archive_member(const void *context, const char *name, struct bytes data,
                         struct member_plan *plan)
{
    const struct settings *settings = context;
    bool strips = job_options_metadata(&settings->options, &settings->filter) != CARRY_ALL;
    if (is_sidecar_member(name, data)) {
        *plan = (struct member_plan){.action = strips ? DROP_SIDECAR : COPY_MEMBER};
        return true;
    }
    bool is_named = names_a_picture(name);
    bool is_picture = is_named || file_is_surely_picture(data) || is_renamed_picture(name, data);
    bool is_archive = path_archive_extension(name) || strcasecmp(path_extension(name), ".zip") == 0;
    /* One that cannot be read then fails, rather than pass with what was to be removed. */
    bool must_try = (is_picture || is_archive) && !settings->command->types &&
                    (strips || filter_hides(&settings->filter));
    if (!(settings->types & 1U << path_format(name)) && !must_try) {
        *plan = (struct member_plan){.action = is_picture ? COPY_PICTURE : COPY_MEMBER};
        return true;
    }
    if (!is_named) { /* such as a backup, which a new extension would make its original's twin */
        *plan = (struct member_plan){FILTER_MEMBER, strdup(name), FORMAT_NONE};
        return plan->name;
    }
    char *output = rename_in(settings, "", name, NULL);
    *plan = (struct member_plan){FILTER_MEMBER, output,
                                 output ? output_format(settings, output) : FORMAT_NONE};
    return output;
}

/* Puts them last, and keeps the order of both kinds. */
static bool set_archives_apart(struct job_list *list, struct gpufilter_error *error)
{
    size_t archives = 0;
    for (size_t i = 0; i < list->count; i++)
        archives += job_is_for_archive(&list->jobs[i]);
    list->archive_count = archives;
    if (archives == 0)
        return true;
    struct job *sorted = malloc(list->count * sizeof *sorted);
    if (!sorted)
        return FAIL_NO_MEMORY(error);
    struct job *ends[] = {sorted, sorted + list->count - archives};
    for (size_t i = 0; i < list->count; i++)
        *ends[job_is_for_archive(&list->jobs[i])]++ = list->jobs[i];
    free(list->jobs);
    list->jobs = sorted;
    return true;
}

static void remove_jobs(struct job_list *list, const bool *unwanted)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (unwanted[i])
            free(list->jobs[i].output.path);
        else
            list->jobs[kept++] = list->jobs[i];
    }
    list->count = kept;
}

static int compare_jobs(const void *first, const void *second)
{
    const struct job *a = first, *b = second;
    int order = strcmp(a->input.path, b->input.path);
    return order ? order : strcmp(a->output.path, b->output.path);
}

/* Deals the jobs out in the order of their names, so shares differ by one job at most. */
static void keep_shard(struct job_list *list, const struct settings *settings, bool *unwanted)
{
    qsort(list->jobs, list->count, sizeof *list->jobs, compare_jobs);
    for (size_t i = 0; i < list->count; i++)
        unwanted[i] = (int)(i % settings->shard_count) != settings->shard_index;
    remove_jobs(list, unwanted);
}

static bool assign_regions(struct job_list *list, const struct settings *settings,
                           const struct warnings *warnings, struct gpufilter_error *error)
{
    return regions_assign(&list->regions, settings->command, &list->inputs, list->jobs, list->count,
                          warnings, error);
}

static bool select_jobs(struct job_list *list, const struct settings *settings,
                        const struct warnings *warnings, struct gpufilter_error *error)
{
    bool *unwanted = calloc(list->count + 1, sizeof *unwanted);
    if (!unwanted)
        return FAIL_NO_MEMORY(error);
    bool ok = collisions_check(settings->command, &settings->filter, list->jobs, list->count,
                               unwanted, error);
    if (ok)
        remove_jobs(list, unwanted);
    ok = ok && assign_regions(list, settings, warnings, error);
    if (ok && settings->shard_count > 1)
        keep_shard(list, settings, unwanted);
    free(unwanted);
    return ok;
}

static bool check_resumable(const struct job_list *list, struct gpufilter_error *error)
{
    for (size_t i = 0; i < list->count; i++)
        if (!mark_is_possible(list->jobs[i].input.path))
            return FAIL(error, GPUFILTER_INVALID,
                        "%s: --in-place with -n needs extended attributes to record what is done, "
                        "and this file system has none; use -d DIR",
                        text_brief(list->jobs[i].input.path, 1).text);
    return true;
}

static bool add_batch(struct job_list *list, const struct settings *settings,
                      const struct warnings *warnings, struct gpufilter_error *error)
{
    const char *folder = settings->command->output_dir;
    if (folder && access(folder, F_OK) == 0 && !path_is_folder(folder))
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: is not a folder; -d takes the folder to write in, before the inputs",
                    text_brief(folder, 1).text);
    if (!check_format(settings, settings->options.write.format, error) ||
        (settings->command->in_place &&
         !job_options_check_replacing(&settings->options, &settings->filter, error)) ||
        !inputs_gather(&list->inputs, settings, warnings, error))
        return false;
    list->jobs = calloc(list->inputs.count + 1, sizeof *list->jobs);
    if (!list->jobs)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < list->inputs.count; i++) {
        const struct named_input *input = &list->inputs.items[i];
        if (!input->failure &&
            !add_job(list, settings, input->path, name_output(settings, input), error))
            return false;
    }
    if (list->inputs.count == 0)
        warnings_add(warnings, "found no images to filter");
    return select_jobs(list, settings, warnings, error) &&
           (!settings->options.resumes || check_resumable(list, error));
}

bool job_list_init(struct job_list *list, const struct settings *settings,
                   const struct warnings *warnings, struct gpufilter_error *error)
{
    bool ok = usage_is_batch(settings->command)
                  ? add_batch(list, settings, warnings, error)
                  : add_single_job(list, settings, error) &&
                        assign_regions(list, settings, warnings, error);
    if (ok)
        regions_warn_of_jobs_without(settings->command, list->jobs, list->count, warnings);
    return ok && set_archives_apart(list, error);
}

void job_list_free(struct job_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->jobs[i].output.path);
    free(list->jobs);
    regions_free(&list->regions);
    inputs_free(&list->inputs);
}
