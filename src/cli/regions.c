#include "cli/regions.h"

#include "cli/identity.h"
#include "cli/path.h"
#include "cli/text.h"
#include "cli/unmatched.h"
#include "codec/bytes.h"
#include "syntax/boxes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct assignment {
    struct regions *regions;
    const char *source; /* as messages name it */
    const char *report;
    struct job *jobs;
    size_t job_count;
    struct box_rows rows;
    struct byte_list text; /* of the last file read */
    struct unmatched unmatched;

    /* For a table: the inputs as given, and once that is not enough, from the root. */
    struct name_index given, resolved;
    struct resolver resolver;

    struct inputs labels; /* all that the folder holds */
};

static bool read_text(struct byte_list *text, FILE *stream, struct gpufilter_error *error)
{
    uint8_t block[1 << 16];
    text->size = 0;
    for (size_t size; (size = fread(block, 1, sizeof block, stream)) > 0;) {
        if (memchr(block, '\0', size))
            return FAIL(error, GPUFILTER_INVALID,
                        "not plain text; save it as CSV or text in UTF-8, not as UTF-16 or a "
                        "workbook");
        if (text->size + size > MAX_BOX_FILE_BYTES)
            return FAIL(error, GPUFILTER_INVALID, "too large; the limit is %d GiB",
                        MAX_BOX_FILE_BYTES >> 30);
        if (!byte_list_append(text, (struct bytes){block, size}, error))
            return false;
    }
    if (ferror(stream))
        return FAIL(error, GPUFILTER_INVALID, "cannot read the boxes: %s", strerror(errno));
    return byte_list_append(text, (struct bytes){(const uint8_t *)"", 1}, error);
}

static const char *file_label(const char *path)
{
    return path_is_standard_stream(path) ? "standard input" : path;
}

static bool is_open_as(FILE *stream, const char *name)
{
    struct stat a, b;
    return name && !path_is_standard_stream(name) && stat(name, &a) == 0 && S_ISREG(a.st_mode) &&
           fstat(fileno(stream), &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* collisions_check() knows neither the label files nor a lone job's table. */
static bool check_not_written(const struct assignment *work, FILE *stream,
                              struct gpufilter_error *error)
{
    bool is_output = work->job_count == 1 && is_open_as(stream, work->jobs->output);
    return (!is_output && !is_open_as(stream, work->report)) ||
           FAIL(error, GPUFILTER_INVALID, "the %s would replace these boxes; give it another name",
                is_output ? "output" : "report");
}

static bool read_rows(struct assignment *work, const char *path,
                      bool (*parse)(struct box_rows *, char *, int *, struct gpufilter_error *),
                      struct gpufilter_error *error)
{
    FILE *stream = path_is_standard_stream(path) ? stdin : fopen(path, "rbe");
    if (!stream)
        return FAIL(error, GPUFILTER_INVALID, "%s: cannot open the boxes: %s",
                    text_brief(path, 1).text, strerror(errno));
    int line = 1;
    bool ok = check_not_written(work, stream, error) && read_text(&work->text, stream, error) &&
              parse(&work->rows, (char *)work->text.data, &line, error);
    if (stream != stdin)
        fclose(stream);
    return ok || FAIL(error, error->status, "%s:%d: %s", text_brief(file_label(path), 2).text, line,
                      error->message);
}

/* Shares out room for the boxes that the jobs have counted, and sets their counts back to 0. */
static bool make_room(struct assignment *work, struct gpufilter_error *error)
{
    size_t total = 0;
    for (size_t i = 0; i < work->job_count; i++)
        total += work->jobs[i].boxes.count;
    struct detection *next = work->regions->boxes = malloc((total + 1) * sizeof *next);
    if (!next)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < work->job_count; i++) {
        struct detections *boxes = &work->jobs[i].boxes;
        boxes->items = next;
        next += boxes->count;
        boxes->count = 0;
    }
    return true;
}

/* ---- A table */

static char *resolved_key(struct assignment *work, const char *name)
{
    struct identity identity;
    if (!identity_find(&work->resolver, name, &identity, &(struct gpufilter_error){0}))
        return NULL;
    char *key = name_key(identity.path);
    free(identity.path);
    return key;
}

static bool index_inputs(struct assignment *work, struct name_index *index,
                         struct gpufilter_error *error)
{
    for (size_t i = 0; i < work->job_count; i++) {
        const char *input = work->jobs[i].input;
        char *key = index == &work->given ? name_key(input) : resolved_key(work, input);
        if (!name_index_add(index, key, i, error))
            return false;
    }
    name_index_sort(index);
    return true;
}

/* For a name that has more folders than its input was given with, or other links among them. */
static bool find_from_root(struct assignment *work, const char *name, const char *key,
                           struct name_span *span, struct gpufilter_error *error)
{
    if (work->resolved.count == 0 && !index_inputs(work, &work->resolved, error))
        return false;
    char *resolved = resolved_key(work, name);
    if (!resolved)
        return FAIL_NO_MEMORY(error);
    *span = name_index_find(&work->resolved, resolved);
    if (span->count == 0)
        *span = name_index_find_ending(&work->resolved, key);
    free(resolved);
    return true;
}

/* The span has several jobs only if they have one input. */
static bool find_jobs(struct assignment *work, const struct box_row *row, struct name_span *span,
                      struct gpufilter_error *error)
{
    char *key = name_key(row->image);
    if (!key)
        return FAIL_NO_MEMORY(error);
    *span = name_index_find(&work->given, key);
    if (span->count == 0)
        *span = name_index_find_ending(&work->given, key);
    bool ok = span->count > 0 ||
              name_index_find_ending(&work->given, strrchr(key, '/')).count == 0 ||
              find_from_root(work, row->image, key, span, error);
    free(key);
    if (!ok || span->count == 0)
        return ok;
    const struct name_entry *first = span->first, *last = first + span->count - 1;
    return strcmp(first->key, last->key) == 0 ||
           FAIL(error, GPUFILTER_INVALID,
                "%s:%d: '%s' could be %s or %s; name it with its folders, as there",
                text_brief(work->source, 4).text, row->box.line, text_brief(row->image, 4).text,
                text_brief(work->jobs[first->job].input, 4).text,
                text_brief(work->jobs[last->job].input, 4).text);
}

struct row_match {
    int leader; /* the first row with this name, which alone has the span */
    struct name_span span;
};

static int compare_rows(const void *first, const void *second)
{
    const struct box_row *a = *(struct box_row *const *)first,
                         *b = *(struct box_row *const *)second;
    int order = strcmp(a->image, b->image);
    return order ? order : (a > b) - (a < b);
}

static bool find_leaders(const struct box_rows *rows, struct row_match *matches,
                         struct gpufilter_error *error)
{
    struct box_row **sorted = calloc(rows->count + 1, sizeof(struct box_row *));
    if (!sorted)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < rows->count; i++)
        sorted[i] = &rows->items[i];
    qsort(sorted, rows->count, sizeof(struct box_row *), compare_rows);
    for (int i = 0, first = 0; i < rows->count; i++) {
        if (strcmp(sorted[i]->image, sorted[first]->image) != 0)
            first = i;
        matches[sorted[i] - rows->items].leader = (int)(sorted[first] - rows->items);
    }
    free(sorted);
    return true;
}

static bool match_rows(struct assignment *work, struct row_match *matches,
                       struct gpufilter_error *error)
{
    for (int i = 0; i < work->rows.count; i++) {
        const struct box_row *row = &work->rows.items[i];
        if (matches[i].leader == i && !find_jobs(work, row, &matches[i].span, error))
            return false;
        struct name_span span = matches[matches[i].leader].span;
        for (size_t n = 0; n < span.count; n++) {
            struct detections *boxes = &work->jobs[span.first[n].job].boxes;
            boxes->file = work->source;
            boxes->count += row->has_box;
        }
    }
    if (work->job_count == 1 && path_is_standard_stream(work->jobs->input) &&
        !work->jobs->boxes.file && work->rows.count > 0)
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: no row is for standard input; call it '-' there, or name the image's file",
                    text_brief(work->source, 1).text);
    return true;
}

/* In the table's order, since the later of two regions wins. */
static bool deal_rows(struct assignment *work, const struct row_match *matches,
                      struct gpufilter_error *error)
{
    for (int i = 0; i < work->rows.count; i++) {
        const struct box_row *row = &work->rows.items[i];
        struct name_span span = matches[matches[i].leader].span;
        if (span.count == 0 && matches[i].leader == i &&
            !unmatched_add_row(&work->unmatched, row->image, row->box.line, error))
            return false;
        for (size_t n = 0; n < span.count && row->has_box; n++) {
            struct detections *boxes = &work->jobs[span.first[n].job].boxes;
            boxes->items[boxes->count++] = row->box;
        }
    }
    return true;
}

static bool assign_table(struct assignment *work, const char *path, struct gpufilter_error *error)
{
    if (!read_rows(work, path, box_table_parse, error) || !index_inputs(work, &work->given, error))
        return false;
    struct row_match *matches = calloc(work->rows.count + 1, sizeof *matches);
    if (!matches)
        return FAIL_NO_MEMORY(error);
    bool ok = find_leaders(&work->rows, matches, error) && match_rows(work, matches, error) &&
              make_room(work, error) && deal_rows(work, matches, error);
    free(matches);
    return ok;
}

/* ---- A folder of labels */

static bool read_labels(struct assignment *work, size_t job, const char *own_name,
                        struct gpufilter_error *error)
{
    char *path;
    if (asprintf(&path, "%s%s%.*s.txt", work->source, *path_base(work->source) ? "/" : "",
                 (int)(path_extension(own_name) - own_name), own_name) < 0)
        return FAIL_NO_MEMORY(error);
    struct stat status;
    if (lstat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
        free(path); /* detectors write no file for an image in which they find nothing */
        return true;
    }
    int earlier = work->rows.count;
    if (!name_index_add(&work->regions->label_files, path, job, error) ||
        !read_rows(work, path, box_labels_parse, error))
        return false;
    work->jobs[job].boxes = (struct detections){
        .count = work->rows.count - earlier, .are_fractions = true, .file = path};
    return true;
}

/* a.jpg and a.png are likely to be one picture, but day/a.jpg and night/a.jpg are not. */
static bool check_shared_labels(const struct assignment *work, struct gpufilter_error *error)
{
    const struct name_index *files = &work->regions->label_files;
    for (size_t i = 1; i < files->count; i++) {
        const struct job *a = &work->jobs[files->entries[i - 1].job];
        const struct job *b = &work->jobs[files->entries[i].job];
        size_t stem = path_extension(a->input) - a->input;
        if (a->boxes.count > 0 && strcmp(a->boxes.file, b->boxes.file) == 0 &&
            strncmp(a->input, b->input, stem) != 0)
            return FAIL(error, GPUFILTER_INVALID,
                        "%s: could be for %s or %s; search a folder above both with -r, and keep "
                        "the labels at the same paths",
                        text_brief(a->boxes.file, 3).text, text_brief(a->input, 3).text,
                        text_brief(b->input, 3).text);
    }
    return true;
}

static bool find_unmatched_labels(struct assignment *work, const struct command *command,
                                  struct gpufilter_error *error)
{
    if (!inputs_gather_labels(&work->labels, command, error))
        return false;
    for (size_t i = 0; i < work->labels.count; i++) {
        const struct named_input *label = &work->labels.items[i];
        if (label->failure)
            return FAIL(error, GPUFILTER_INVALID, "%s: cannot look for labels: %s",
                        text_brief(label->path, 1).text, strerror(label->failure));
        bool names_classes = strcmp(path_base(label->path), "classes.txt") == 0;
        if (!names_classes &&
            name_index_find(&work->regions->label_files, label->path).count == 0 &&
            !unmatched_add_label(&work->unmatched, label->path, label->own_name, error))
            return false;
    }
    return true;
}

static bool assign_labels(struct assignment *work, const struct command *command,
                          const struct inputs *inputs, struct gpufilter_error *error)
{
    for (size_t i = 0, n = 0; i < work->job_count; i++) {
        const char *input = work->jobs[i].input;
        if (path_is_standard_stream(input))
            return FAIL(error, GPUFILTER_INVALID,
                        "standard input has no name to find its labels by: name the image's file");
        while (n < inputs->count && inputs->items[n].path != input)
            n++;
        const char *own = n < inputs->count ? input + inputs->items[n].own_name : path_base(input);
        if (!read_labels(work, i, own, error))
            return false;
    }
    name_index_sort(&work->regions->label_files);
    if (!check_shared_labels(work, error) || !find_unmatched_labels(work, command, error))
        return false;

    struct detection *boxes = malloc((work->rows.count + 1) * sizeof *boxes);
    if (!boxes)
        return FAIL_NO_MEMORY(error);
    work->regions->boxes = boxes;
    for (int i = 0; i < work->rows.count; i++)
        boxes[i] = work->rows.items[i].box;
    for (size_t i = 0; i < work->job_count; boxes += work->jobs[i++].boxes.count)
        work->jobs[i].boxes.items = boxes;
    return true;
}

bool regions_assign(struct regions *regions, const struct command *command,
                    const struct inputs *inputs, struct job *jobs, size_t job_count,
                    const struct warnings *warnings, struct gpufilter_error *error)
{
    const char *path = command_boxes(command);
    if (!path)
        return true;
    struct assignment work = {
        .regions = regions,
        .source = file_label(path),
        .report = command->report,
        .jobs = jobs,
        .job_count = job_count,
        .unmatched = {.source = file_label(path), .jobs = jobs, .job_count = job_count}};
    bool ok = !path_is_standard_stream(path) && path_is_folder(path)
                  ? assign_labels(&work, command, inputs, error)
                  : assign_table(&work, path, error);
    if (ok)
        unmatched_warn(&work.unmatched, warnings);
    unmatched_free(&work.unmatched);
    inputs_free(&work.labels);
    name_index_free(&work.given);
    name_index_free(&work.resolved);
    free(work.text.data);
    free(work.rows.items);
    return ok;
}

void regions_warn_of_jobs_without(const struct command *command, const struct job *jobs,
                                  size_t job_count, const struct warnings *warnings)
{
    const char *path = command_boxes(command), *first = NULL;
    size_t count = 0;
    for (size_t i = 0; path && i < job_count; i++)
        if (jobs[i].boxes.count == 0 && count++ == 0)
            first = file_label(jobs[i].input);
    if (first)
        warnings_add(warnings, "%s: no box for %zu of %zu %s, %s %s",
                     text_brief(file_label(path), 2).text, count, job_count,
                     job_count == 1 ? "image" : "images", count == 1 ? "namely" : "such as",
                     text_brief(first, 2).text);
}

void regions_free(struct regions *regions)
{
    free(regions->boxes);
    name_index_free(&regions->label_files);
}
