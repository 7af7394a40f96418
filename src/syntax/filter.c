/* From the text of -k to a step. */
#include "syntax/syntax.h"

#include "syntax/arguments.h"
#include "syntax/kernel_file.h"
#include "syntax/named.h"
#include "syntax/overlay.h"
#include "syntax/respell.h"
#include "syntax/suggest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool names_a_file(const char *text)
{
    return text[0] == '@' || strcspn(text, "./") < strcspn(text, ":");
}

/* Opens FILE or FILE:MODIFIERS, and cuts those off. A file that has the whole name comes first. */
static FILE *open_kernel_file(char *path, char **modifiers)
{
    FILE *file = fopen(path, "rbe");
    char *colon = strrchr(path, ':');
    if (file || errno != ENOENT || !colon)
        return file;
    *colon = '\0';
    file = fopen(path, "rbe");
    if (file)
        *modifiers = colon + 1;
    else
        *colon = ':';
    return file;
}

static bool override_modifiers(struct draft *draft, char *text, struct gpufilter_error *error)
{
    struct arguments arguments = {0};
    bool parsed = arguments_parse(&arguments, text, error);
    if (parsed && arguments.numbers.count > 0)
        parsed = REFUSE(error, "a kernel file takes modifiers, but no numbers");
    draft_override(draft, &arguments.modifiers);
    grid_free(&arguments.numbers);
    return parsed;
}

static bool parse_file(struct draft *draft, char *text, struct phrase *subject, int *line,
                       struct gpufilter_error *error)
{
    char *path = text + (text[0] == '@'), *modifiers = NULL;
    if (!*path)
        return REFUSE(error, "the name of a kernel file must follow");
    FILE *file = open_kernel_file(path, &modifiers);
    int cause = errno;
    *subject = path_excerpt(path);
    if (!file && cause == ENOMEM)
        return FAIL_NO_MEMORY(error);
    if (!file)
        return REFUSE(error, "cannot open the kernel file: %s%s", strerror(cause),
                      suggest_colon(text).text);
    bool parsed = kernel_file_read(draft, file, line, error);
    fclose(file);
    return parsed && (!modifiers || override_modifiers(draft, modifiers, error));
}

static void keep_warning(void *kept, const char *message)
{
    snprintf(((struct phrase *)kept)->text, sizeof(struct phrase), "%s", message);
}

static char *arguments_of(char *text)
{
    char *end = text + strcspn(text, ":");
    return end + (*end == ':');
}

static bool parse_plain(struct step *step, char *text, struct gpufilter_error *error)
{
    return plain_step_named(text)->parse(step, arguments_of(text), error);
}

/* A refusal names what was probably meant, if that is valid. */
static bool parse_plain_or_advise(struct step *step, char *text, struct gpufilter_error *error)
{
    const char *colon = strchr(text, ':');
    struct phrase guess = respell_size(plain_step_named(text)->name, colon ? colon + 1 : "");
    if (parse_plain(step, text, error))
        return true;
    struct phrase scratch = guess;
    if ((step->kind == STEP_RESIZE || step->kind == STEP_CROP) && *guess.text &&
        parse_plain(step, scratch.text, &(struct gpufilter_error){0}))
        return REFUSE(error, "did you mean %s?", guess.text);
    return false;
}

/* Whose file may have any name. */
static bool is_overlay(const char *text)
{
    const struct plain_step *plain = plain_step_named(text);
    return plain && !plain->parse;
}

/* Cuts `text` up. `subject` is what the warning is about. */
static bool parse_step(struct step *step, char *text, const struct filter *filter,
                       struct phrase *subject, struct phrase *warning,
                       struct gpufilter_error *error)
{
    bool allows_files = filter->allows_files;
    if (is_overlay(text))
        return parse_overlay(step, arguments_of(text), filter,
                             &(struct warnings){keep_warning, warning}, error) ||
               blame(error, subject->text);
    if (plain_step_named(text))
        return parse_plain_or_advise(step, text, error) || blame(error, subject->text);
    if (names_a_file(text) && !allows_files)
        return FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_NEEDS_FILES,
                        "%s: names a kernel file, and files are not allowed%s", subject->text,
                        suggest_colon(text).text);
    struct draft draft = {0};
    int line = 0;
    bool parsed = names_a_file(text) ? parse_file(&draft, text, subject, &line, error)
                                     : named_filter_parse(&draft, text, allows_files, error);
    if (parsed && draft_finish(&draft, &(struct warnings){keep_warning, warning}, error)) {
        *step = (struct step){STEP_CONVOLVE, .convolution = draft.step};
        return true;
    }
    convolution_free(&draft.step);
    if (line > 0)
        return FAIL_WITHIN(error, "%s:%d: ", subject->text, line);
    return blame(error, subject->text);
}

bool filter_add_step(struct filter *filter, const char *text, const struct warnings *warnings,
                     struct gpufilter_error *error)
{
    struct phrase subject = excerpt(text), warning = {""};
    if (!*text)
        return FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_UNKNOWN_STEP,
                        "the filter's name is empty");
    if (filter->step_count == MAX_STEPS)
        return REFUSE(error, "%s: too many steps; the limit is %d", subject.text, MAX_STEPS);

    char *copy = strdup(text);
    locale_t locale;
    if (!copy || !enter_c_locale(&locale)) {
        free(copy);
        return FAIL_NO_MEMORY(error);
    }
    bool parsed =
        parse_step(&filter->steps[filter->step_count], copy, filter, &subject, &warning, error);
    leave_c_locale(locale);
    free(copy);
    if (!parsed && error->status == GPUFILTER_INVALID && !is_overlay(text) && joins_steps(text))
        return FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_SEVERAL_STEPS,
                        "%s: these are several steps", excerpt(text).text);
    if (!parsed)
        return false;

    /* Only now, so that the receiver runs in its own locale. */
    if (*warning.text)
        warnings_add(warnings, "%s: %s", subject.text, warning.text);
    filter->step_count++;
    return true;
}

void filter_free(struct filter *filter)
{
    for (struct step *step = filter->steps; step < filter->steps + filter->step_count; step++) {
        if (step->kind == STEP_CONVOLVE) {
            convolution_free(&step->convolution);
        } else if (step->kind == STEP_OVERLAY) {
            free(step->overlaying.picture.pixels.pixels);
            free(step->overlaying.path);
        }
    }
    free(filter->regions);
    *filter = (struct filter){0};
}
