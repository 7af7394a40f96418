#include "cli/inputs.h"

#include "cli/path.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct search {
    struct inputs *inputs;
    const struct command *command;
    const struct warnings *warnings;
    bool output_dir_exists;
    struct stat output_dir;
};

static bool add_input(struct inputs *inputs, const char *path, size_t own_name, int failure,
                      struct gpufilter_error *error)
{
    if (inputs->count == inputs->capacity) {
        size_t capacity = MAX(2 * inputs->capacity, 16);
        struct input *items = realloc(inputs->items, capacity * sizeof *items);
        if (!items)
            return FAIL_NO_MEMORY(error);
        inputs->items = items;
        inputs->capacity = capacity;
    }
    char *copy = strdup(path);
    if (!copy)
        return FAIL_NO_MEMORY(error);
    inputs->items[inputs->count++] = (struct input){copy, own_name, failure};
    return true;
}

static bool is_output_dir(const struct search *search, const struct stat *folder)
{
    return search->output_dir_exists && folder->st_dev == search->output_dir.st_dev &&
           folder->st_ino == search->output_dir.st_ino;
}

/* Where the part of an entry's path below the walk's root begins. */
static size_t start_below_root(const FTSENT *entry)
{
    while (entry->fts_level > FTS_ROOTLEVEL + 1)
        entry = entry->fts_parent;
    return entry->fts_pathlen - entry->fts_namelen;
}

static bool visit(const struct search *search, FTS *walk, FTSENT *entry,
                  struct gpufilter_error *error)
{
    switch (entry->fts_info) {
    case FTS_D:
        if (entry->fts_level > FTS_ROOTLEVEL && is_output_dir(search, entry->fts_statp))
            fts_set(walk, entry, FTS_SKIP);
        return true;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        return add_input(search->inputs, entry->fts_path, 0, entry->fts_errno, error);
    case FTS_SL:
        if (path_is_folder(entry->fts_path)) {
            warnings_add(search->warnings,
                         "%s: -r does not follow a link to a folder; to include it, name it as an "
                         "input",
                         entry->fts_path);
            return true;
        }
        break;
    case FTS_F:
        break;
    default: /* among them FIFOs, which would wait for ever */
        return true;
    }
    return path_format(entry->fts_name) == FORMAT_NONE ||
           add_input(search->inputs, entry->fts_path, start_below_root(entry), 0, error);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool add_folder(const struct search *search, const char *folder,
                       struct gpufilter_error *error)
{
    char *roots[] = {(char *)folder, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
    if (!walk)
        return add_input(search->inputs, folder, 0, errno, error);
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(walk));)
        ok = visit(search, walk, entry, error);
    /* fts_read() clears errno at the end of a whole walk. */
    if (ok && errno)
        ok = add_input(search->inputs, folder, 0, errno, error);
    fts_close(walk);
    return ok;
}

static bool add_name(const struct search *search, const char *name, struct gpufilter_error *error)
{
    bool is_folder = path_is_folder(name);
    if (is_folder && search->command->recursive)
        return add_folder(search, name, error);
    return add_input(search->inputs, name, path_base(name) - name, is_folder ? EISDIR : 0, error);
}

/* Takes off what editors and spreadsheets add; a blank line becomes empty. */
static char *trim_line(char *line)
{
    static const char byte_order_mark[] = "\uFEFF";
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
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
                      list);
        else
            ok = add_lines(search, text, error);
    }
    if (ok && !feof(stream))
        ok = FAIL(error, GPUFILTER_INVALID, "%s: cannot read the list: %s", list, strerror(errno));
    free(text);
    return ok;
}

static bool add_list(const struct search *search, const char *list, struct gpufilter_error *error)
{
    if (path_is_standard_stream(list))
        return read_list(search, stdin, "standard input", error);
    FILE *stream = fopen(list, "re");
    if (!stream)
        return FAIL(error, GPUFILTER_INVALID, "%s: cannot open the list: %s", list,
                    strerror(errno));
    bool ok = read_list(search, stream, list, error);
    fclose(stream);
    return ok;
}

bool inputs_gather(struct inputs *inputs, const struct command *command,
                   const struct warnings *warnings, struct gpufilter_error *error)
{
    struct search search = {.inputs = inputs, .command = command, .warnings = warnings};
    search.output_dir_exists =
        command->output_dir && stat(command->output_dir, &search.output_dir) == 0;
    if (search.output_dir_exists && !S_ISDIR(search.output_dir.st_mode))
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: is not a folder; -d takes the folder to write in, before the inputs",
                    command->output_dir);
    for (int i = 0; i < command->operands.count; i++)
        if (!add_name(&search, command->operands.items[i], error))
            return false;
    for (int i = 0; i < command->lists.count; i++)
        if (!add_list(&search, command->lists.items[i], error))
            return false;
    return true;
}

void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->items[i].path);
    free(inputs->items);
}
