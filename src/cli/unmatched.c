#include "cli/unmatched.h"

#include "cli/path.h"
#include "cli/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* A name's key as text_fold() has it, and without the extensions of a.png, a.txt or a.png.txt. NULL
 * without memory. */
static char *folded_key(const char *name, enum folding folding)
{
    char *key = name_key(name), *folded = key ? text_fold(key, folding) : NULL;
    free(key);
    if (folded && strcmp(path_extension(folded), ".txt") == 0)
        folded[path_extension(folded) - folded] = '\0';
    if (folded && path_format(folded) != FORMAT_NONE)
        folded[path_extension(folded) - folded] = '\0';
    return folded;
}

static bool index_lookalikes(struct unmatched *unmatched, struct gpufilter_error *error)
{
    struct name_index *index = &unmatched->lookalikes;
    for (size_t i = 0; i < unmatched->job_count; i++) {
        const struct job *job = &unmatched->jobs[i];
        unmatched->is_any_mentioned |= job->boxes.file != NULL;
        if (!name_index_add(index, folded_key(job->input, FOLD_CASE), i, error) ||
            (!text_is_ascii(job->input) &&
             !name_index_add(index, folded_key(job->input, FOLD_ACCENTS), i, error)))
            return false;
    }
    name_index_sort(index);
    return true;
}

/* As much of the end of `path` as `name` has components. */
static const char *matching_end(const char *path, const char *name)
{
    const char *start = path_base(path);
    for (; *name && start > path; name++)
        if (*name == '/' || *name == '\\')
            for (start--; start > path && start[-1] != '/';)
                start--;
    return start;
}

/* Sets `*input` to one that `name` may be a misspelling of, unless it is set. An input that has
 * boxes under its own name may have a sibling in another format. */
static bool find_lookalike(const struct unmatched *unmatched, const char *name,
                           enum folding folding, const char **input, struct gpufilter_error *error)
{
    char *key = folded_key(name, folding);
    if (!key)
        return FAIL_NO_MEMORY(error);
    struct name_span span = name_index_find_ending(&unmatched->lookalikes, key);
    free(key);
    /* Names in another script may all fold alike; a sample of them tells as much as all. */
    enum { MOST_COMPARED = 64 };
    size_t count = folding == FOLD_ACCENTS ? MIN(span.count, MOST_COMPARED) : span.count;
    for (size_t i = 0; i < count && !*input; i++) {
        const struct job *job = &unmatched->jobs[span.first[i].job];
        bool is_sibling = job->boxes.file && path_format(name) != FORMAT_NONE &&
                          strcasecmp(path_extension(name), path_extension(job->input)) != 0;
        if (!is_sibling &&
            (folding == FOLD_CASE || text_has_combining_mark(name) !=
                                         text_has_combining_mark(matching_end(job->input, name))))
            *input = job->input;
    }
    return true;
}

static bool find_suspicion(struct unmatched *unmatched, const char *name, struct suspicion *found,
                           struct gpufilter_error *error)
{
    *found = (struct suspicion){NULL, "its capitals, spaces, quotes or extension", false};
    if ((unmatched->lookalikes.count == 0 && !index_lookalikes(unmatched, error)) ||
        !find_lookalike(unmatched, name, FOLD_CASE, &found->input, error))
        return false;
    if (found->input && strchr(name, '?'))
        *found = (struct suspicion){found->input,
                                    "letters that became ? in a table not saved as UTF-8", true};
    if (!found->input && !text_is_ascii(name)) {
        *found = (struct suspicion){NULL, "how accents are encoded (Unicode's NFC and NFD)", true};
        if (!find_lookalike(unmatched, name, FOLD_ACCENTS, &found->input, error))
            return false;
    }
    if (found->input || unmatched->is_any_mentioned)
        return true;
    *found = (struct suspicion){NULL, "its folders", false};
    const char *base = path_base(name), *backslash = strrchr(base, '\\');
    return find_lookalike(unmatched, backslash ? backslash + 1 : base, FOLD_CASE, &found->input,
                          error);
}

static void remember(struct unmatched *unmatched, struct unmatched_name name)
{
    struct unmatched_list *list =
        name.suspicion.input ? &unmatched->near_misses : &unmatched->others;
    if (list->count < (size_t)COUNT_OF(list->first))
        list->first[list->count] = name;
    list->count++;
}

/* `input` may be NULL. */
static bool is_another_file(const char *name, const char *input)
{
    struct stat a, b;
    return stat(name, &a) == 0 &&
           (!input || stat(input, &b) != 0 || a.st_dev != b.st_dev || a.st_ino != b.st_ino);
}

bool unmatched_add_row(struct unmatched *unmatched, const char *name, int line,
                       struct gpufilter_error *error)
{
    struct suspicion found;
    if (!find_suspicion(unmatched, name, &found, error))
        return false;
    if (!text_is_ascii(name) && !text_has_locale())
        return FAIL(error, GPUFILTER_FAILED,
                    "%s:%d: cannot compare names: out of memory, or no C.UTF-8 locale is installed",
                    text_brief(unmatched->source, 1).text, line);
    if (!text_is_utf8(name) && !is_another_file(name, NULL))
        return FAIL(error, GPUFILTER_INVALID,
                    "%s:%d: '%s' matches no input, and is not UTF-8; save the table as CSV UTF-8",
                    text_brief(unmatched->source, 2).text, line, text_brief(name, 2).text);
    if (found.input && is_another_file(name, found.input))
        found.input = NULL;
    if (found.input && found.is_of_encoding)
        return FAIL(error, GPUFILTER_INVALID,
                    "%s:%d: '%s' matches no input, and differs from %s only in %s; correct it, or "
                    "remove its rows",
                    text_brief(unmatched->source, 3).text, line, text_brief(name, 3).text,
                    text_brief(found.input, 3).text, found.difference);
    remember(unmatched, (struct unmatched_name){name, line, found});
    return true;
}

bool unmatched_add_label(struct unmatched *unmatched, const char *path, size_t own_name,
                         struct gpufilter_error *error)
{
    struct suspicion found;
    if (!find_suspicion(unmatched, path + own_name, &found, error))
        return false;
    remember(unmatched, (struct unmatched_name){path, 0, found});
    return true;
}

static void warn_of(const struct unmatched_name *each, const char *source,
                    const struct warnings *warnings)
{
    const char *input = each->suspicion.input;
    if (each->line && input)
        warnings_add(warnings, "%s:%d: '%s' matches no input, but differs from %s only in %s",
                     text_brief(source, 3).text, each->line, text_brief(each->name, 3).text,
                     text_brief(input, 3).text, each->suspicion.difference);
    else if (each->line)
        warnings_add(warnings, "%s:%d: '%s' matches no input", text_brief(source, 2).text,
                     each->line, text_brief(each->name, 2).text);
    else if (input)
        warnings_add(
            warnings,
            "%s: matches no input, but seems meant for %s; labels need their image's exact "
            "stem, and its path below the folder that -r searches",
            text_brief(each->name, 2).text, text_brief(input, 2).text);
    else
        warnings_add(warnings, "%s: matches no input", text_brief(each->name, 1).text);
}

/* Returns whether it showed them all. */
static bool warn_of_first(const struct unmatched_list *list, const char *source,
                          const struct warnings *warnings)
{
    size_t shown = MIN(list->count, (size_t)COUNT_OF(list->first));
    for (size_t i = 0; i < shown; i++)
        warn_of(&list->first[i], source, warnings);
    return shown == list->count;
}

void unmatched_warn(const struct unmatched *unmatched, const struct warnings *warnings)
{
    const char *source = unmatched->source;
    size_t near_misses = unmatched->near_misses.count;
    if (!warn_of_first(&unmatched->near_misses, source, warnings))
        warnings_add(warnings, "%s: %zu names in all nearly match an input",
                     text_brief(source, 1).text, near_misses);
    if (!warn_of_first(&unmatched->others, source, warnings))
        warnings_add(warnings, "%s: %zu names in all match no input", text_brief(source, 1).text,
                     near_misses + unmatched->others.count);
}

void unmatched_free(struct unmatched *unmatched)
{
    name_index_free(&unmatched->lookalikes);
}
