#include "cli/inputs.h"

#include "cli/sidecar.h"
#include "cli/text.h"
#include "cli/types.h"
#include "io/path.h"
#include "syntax/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

struct search {
    struct inputs *inputs;
    const struct command *command;
    unsigned types; /* a bit for each format that it takes */
    const struct warnings *warnings;
    bool wants_labels; /* and not images */
};

static bool add_input(struct inputs *inputs, const char *path, size_t own_name, int failure,
                      struct gpufilter_error *error)
{
    if (inputs->count == inputs->capacity) {
        size_t capacity = MAX(2 * inputs->capacity, 16);
        struct named_input *items = realloc(inputs->items, capacity * sizeof *items);
        if (!items)
            return FAIL_NO_MEMORY(error);
        inputs->items = items;
        inputs->capacity = capacity;
    }
    char *copy = strdup(path);
    if (!copy)
        return FAIL_NO_MEMORY(error);
    inputs->items[inputs->count++] = (struct named_input){copy, own_name, failure};
    return true;
}

/* Looks afresh each time, since another shard may have created it just now. */
static bool is_output_dir(const struct command *command, const struct stat *folder)
{
    struct stat output;
    return command->output_dir && stat(command->output_dir, &output) == 0 &&
           folder->st_dev == output.st_dev && folder->st_ino == output.st_ino;
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_below(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool add_image(const struct search *search, const char *path, size_t own_name,
                      struct gpufilter_error *error)
{
    if (search->types & 1U << path_format(path))
        return add_input(search->inputs, path, own_name, 0, error);
    struct passed_over *passed = &search->inputs->passed_over;
    passed->readable += path_format(path) != FORMAT_NONE;
    if (passed->count++ == 0)
        passed->first = strdup(path);
    return passed->first || FAIL_NO_MEMORY(error);
}

/* A FIFO is passed over, since it would wait for ever. */
static bool add_file(const struct search *search, const char *path, mode_t mode, size_t own_name,
                     struct gpufilter_error *error)
{
    if (search->wants_labels)
        return strcasecmp(path_extension(path), ".txt") != 0 || is_sidecar_file(path) ||
               add_input(search->inputs, path, own_name, 0, error);
    if (S_ISLNK(mode) && path_is_folder(path))
        warnings_add(
            search->warnings,
            "%s: -r does not follow a link to a folder; to include it, name it as an input",
            text_brief(path, 1).text);
    else if ((S_ISREG(mode) || S_ISLNK(mode)) && names_a_picture(path) && !is_sidecar_file(path))
        return add_image(search, path, own_name, error);
    search->inputs->archives_passed += path_archive_extension(path) != NULL;
    return true;
}

/* Labels are read through links to folders, so they are looked for there too, unless the link leads
 * back to a folder on its own path. `path` is left as it was. */
static bool leads_to_more_labels(const struct search *search, char *path, mode_t mode)
{
    struct stat target, above;
    if (!search->wants_labels || !S_ISLNK(mode) || stat(path, &target) != 0 ||
        !S_ISDIR(target.st_mode))
        return false;
    bool is_loop = false;
    for (char *slash = strchr(path, '/'); slash && !is_loop; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        is_loop = stat(path, &above) == 0 && above.st_dev == target.st_dev &&
                  above.st_ino == target.st_ino;
        *slash = '/';
    }
    return !is_loop;
}

/* `own_name` is 0 at the top of the walk. Not fts_read(), which in glibc takes a read error for the
 * end of a folder, and crashes without memory. */
// NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth
static bool add_folder(const struct search *search, const char *folder, size_t own_name,
                       struct gpufilter_error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_below, compare_entries);
    if (count < 0)
        return add_input(search->inputs, folder, 0, errno, error);
    const char *slash = *path_base(folder) ? "/" : "";
    if (own_name == 0)
        own_name = strlen(folder) + strlen(slash);

    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        char *path;
        struct stat status = {.st_mode = DTTOIF(entries[i]->d_type)};
        if (asprintf(&path, "%s%s%s", folder, slash, entries[i]->d_name) < 0) {
            ok = FAIL_NO_MEMORY(error);
            break;
        }
        /* What has gone meanwhile may be the temporary file of another shard. */
        if (!S_ISREG(status.st_mode) && lstat(path, &status) != 0)
            ok = errno == ENOENT || add_input(search->inputs, path, 0, errno, error);
        else if (!S_ISDIR(status.st_mode) && !leads_to_more_labels(search, path, status.st_mode))
            ok = add_file(search, path, status.st_mode, own_name, error);
        else if (!is_output_dir(search->command, &status))
            ok = add_folder(search, path, own_name, error);
        free(path);
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return ok;
}

static bool add_name(const struct search *search, const char *name, struct gpufilter_error *error)
{
    bool is_folder = path_is_folder(name);
    if (is_folder && search->command->recursive)
        return add_folder(search, name, 0, error);
    if (is_folder ? is_sidecar_folder(name) : is_sidecar_file(name)) {
        search->inputs->sidecars_named++;
        return true;
    }
    return add_input(search->inputs, name, path_base(name) - name, is_folder ? EISDIR : 0, error);
}

/* Takes off what editors and spreadsheets add; a blank line becomes empty. */
static char *trim_line(char *line)
{
    line = skip_byte_order_mark(line);
    return line[strspn(line, " \t")] ? line : line + strlen(line);
}

static bool add_listed_name(const struct search *search, const char *name,
                            struct gpufilter_error *error)
{
    return !*name || add_name(search, path_is_standard_stream(name) ? "./-" : name, error);
}

static bool add_lines(const struct search *search, char *text, struct gpufilter_error *error)
{
    while (text)
        if (!add_listed_name(search, trim_line(strsep(&text, "\r\n")), error))
            return false;
    return true;
}

/* Reads up to each NUL byte: a name with -0, and otherwise the whole list. */
static bool read_list(const struct search *search, FILE *stream, const char *list,
                      struct gpufilter_error *error)
{
    char *text = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (ssize_t size; ok && (size = getdelim(&text, &capacity, '\0', stream)) > 0;) {
        if (ferror(stream))
            break;
        if (search->command->null)
            ok = add_listed_name(search, text, error);
        else if (text[size - 1] == '\0')
            ok = FAIL(error, GPUFILTER_INVALID,
                      "%s: the list holds NUL bytes: add -0 if they separate its names, or else "
                      "save it as UTF-8 text",
                      text_brief(list, 1).text);
        else
            ok = add_lines(search, text, error);
    }
    if (ok && !feof(stream))
        ok = FAIL(error, GPUFILTER_INVALID, "%s: cannot read the list: %s",
                  text_brief(list, 1).text, strerror(errno));
    free(text);
    return ok;
}

static bool add_list(const struct search *search, const char *list, struct gpufilter_error *error)
{
    if (path_is_standard_stream(list))
        return read_list(search, stdin, "standard input", error);
    FILE *stream = fopen(list, "re");
    if (!stream)
        return FAIL(error, GPUFILTER_INVALID, "%s: cannot open the list: %s",
                    text_brief(list, 1).text, strerror(errno));
    bool ok = read_list(search, stream, list, error);
    fclose(stream);
    return ok;
}

static void warn_of_passed_over(const struct passed_over *passed, const struct warnings *warnings)
{
    char advice[96];
    if (passed->readable == 0)
        snprintf(advice, sizeof advice, ", which gpufilter cannot read");
    else if (passed->readable == passed->count)
        snprintf(advice, sizeof advice, "; --types=all takes every format");
    else
        snprintf(advice, sizeof advice, "; --types=all takes %zu, and the rest cannot be read",
                 passed->readable);
    if (passed->count == 1)
        warnings_add(warnings, "%s: -r passed over this 1 image for its format%s",
                     text_brief(passed->first, 1).text, advice);
    else if (passed->count > 1)
        warnings_add(warnings, "%s: -r passed over %zu images like this for their format%s",
                     text_brief(passed->first, 1).text, passed->count, advice);
}

bool inputs_gather(struct inputs *inputs, const struct settings *settings,
                   const struct warnings *warnings, struct gpufilter_error *error)
{
    const struct command *command = settings->command;
    struct search search = {inputs, command, settings->types, .warnings = warnings};
    for (int i = 0; i < command->operands.count; i++)
        if (!add_name(&search, command->operands.items[i], error))
            return false;
    for (int i = 0; i < command->lists.count; i++)
        if (!add_list(&search, command->lists.items[i], error))
            return false;
    warn_of_passed_over(&inputs->passed_over, warnings);
    if (inputs->archives_passed > 0)
        warnings_add(warnings,
                     "-r passed over %zu tar archive%s; name those that are to be filtered",
                     inputs->archives_passed, inputs->archives_passed > 1 ? "s" : "");
    if (inputs->sidecars_named > 0)
        warnings_add(warnings,
                     "left out %zu of the names given, where macOS keeps attributes, not images",
                     inputs->sidecars_named);
    return true;
}

bool inputs_gather_labels(struct inputs *labels, const struct command *command,
                          struct gpufilter_error *error)
{
    struct search search = {labels, command, .wants_labels = true};
    return add_folder(&search, command_boxes(command), 0, error);
}

void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->items[i].path);
    free(inputs->items);
    free(inputs->passed_over.first);
}
