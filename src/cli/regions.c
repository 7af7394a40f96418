#include "cli/regions.h"

#include "cli/text.h"
#include "codec/bytes.h"
#include "io/identity.h"
#include "io/path.h"
#include "syntax/boxes.h"
#include "syntax/encoding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* How many there are of some kind of row or file, and the first. */
struct tally {
    size_t count;
    const char *name;
    int line; /* 0 for a file */
};

struct assignment {
    struct regions *regions;
    const char *source; /* as messages name it */
    const char *report;
    bool ignores_unmatched;
    struct job *jobs;
    size_t job_count;
    struct box_rows rows;
    char *text;                /* of the last file read */
    struct tally unmatched;    /* the table's names, or label files */
    struct tally without_area; /* boxes, under the name of their file */

    /* For a table: the inputs as given, and once that is not enough, from the root. */
    struct name_index given, resolved;
    struct resolver resolver;

    struct inputs labels; /* all that the folder holds */
};

static void tally_add(struct tally *tally, const char *name, int line)
{
    if (tally->count == 0)
        *tally = (struct tally){0, name, line};
    tally->count++;
}

/* Stops early if it is no text. */
static bool read_bytes(struct byte_list *bytes, FILE *stream, struct gpufilter_error *error)
{
    uint8_t block[1 << 16];
    for (size_t size; (size = fread(block, 1, sizeof block, stream)) > 0;) {
        if (bytes->size + size > MAX_BOX_FILE_BYTES)
            return FAIL(error, GPUFILTER_INVALID, "too large; the limit is %d GiB",
                        MAX_BOX_FILE_BYTES >> 30);
        if (!byte_list_append(bytes, (struct bytes){block, size}, error))
            return false;
        if (bytes->size == size && !could_be_text(block, size))
            break;
    }
    return !ferror(stream) ||
           FAIL(error, GPUFILTER_INVALID, "cannot read the boxes: %s", strerror(errno));
}

static bool read_text(struct assignment *work, FILE *stream, struct gpufilter_error *error)
{
    struct byte_list bytes = {0};
    free(work->text);
    work->text =
        read_bytes(&bytes, stream, error) ? decode_text(bytes.data, bytes.size, error) : NULL;
    free(bytes.data);
    return work->text != NULL;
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
    bool is_output = work->job_count == 1 && is_open_as(stream, work->jobs->output.path);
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
    bool ok = check_not_written(work, stream, error) && read_text(work, stream, error) &&
              parse(&work->rows, work->text, &line, error);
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
        const char *input = work->jobs[i].input.path;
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
                text_brief(work->jobs[first->job].input.path, 4).text,
                text_brief(work->jobs[last->job].input.path, 4).text);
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
    if (work->job_count == 1 && path_is_standard_stream(work->jobs->input.path) &&
        !work->jobs->boxes.file && work->rows.count > 0)
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: no row is for standard input; call it '-' there, or name the image's file",
                    text_brief(work->source, 1).text);
    return true;
}

static void deal_rows(struct assignment *work, const struct row_match *matches)
{
    for (int i = 0; i < work->rows.count; i++) {
        const struct box_row *row = &work->rows.items[i];
        struct name_span span = matches[matches[i].leader].span;
        if (span.count == 0 && matches[i].leader == i)
            tally_add(&work->unmatched, row->image, row->box.line);
        if (span.count > 0 && row->lacks_area)
            tally_add(&work->without_area, work->source, row->box.line);
        for (size_t n = 0; n < span.count && row->has_box; n++) {
            struct detections *boxes = &work->jobs[span.first[n].job].boxes;
            boxes->items[boxes->count++] = row->box;
        }
    }
}

static bool assign_table(struct assignment *work, const char *path, struct gpufilter_error *error)
{
    if (!read_rows(work, path, box_table_parse, error) || !index_inputs(work, &work->given, error))
        return false;
    struct row_match *matches = calloc(work->rows.count + 1, sizeof *matches);
    if (!matches)
        return FAIL_NO_MEMORY(error);
    bool ok = find_leaders(&work->rows, matches, error) && match_rows(work, matches, error) &&
              make_room(work, error);
    if (ok)
        deal_rows(work, matches);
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
    struct detections *boxes = &work->jobs[job].boxes;
    *boxes = (struct detections){.are_fractions = true, .file = path};
    for (int i = earlier; i < work->rows.count; i++) {
        const struct box_row *row = &work->rows.items[i];
        boxes->count += row->has_box;
        if (row->lacks_area)
            tally_add(&work->without_area, path, row->box.line);
    }
    return true;
}

/* a.jpg and a.png are likely to be one picture, but day/a.jpg and night/a.jpg are not. */
static bool check_shared_labels(const struct assignment *work, struct gpufilter_error *error)
{
    const struct name_index *files = &work->regions->label_files;
    for (size_t i = 1; i < files->count; i++) {
        const struct job *a = &work->jobs[files->entries[i - 1].job];
        const struct job *b = &work->jobs[files->entries[i].job];
        size_t stem = path_extension(a->input.path) - a->input.path;
        if (a->boxes.count > 0 && strcmp(a->boxes.file, b->boxes.file) == 0 &&
            strncmp(a->input.path, b->input.path, stem) != 0)
            return FAIL(error, GPUFILTER_INVALID,
                        "%s: could be for %s or %s; search a folder above both with -r, and keep "
                        "the labels at the same paths",
                        text_brief(a->boxes.file, 3).text, text_brief(a->input.path, 3).text,
                        text_brief(b->input.path, 3).text);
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
        if (!names_classes && name_index_find(&work->regions->label_files, label->path).count == 0)
            tally_add(&work->unmatched, label->path, 0);
    }
    return true;
}

static bool assign_labels(struct assignment *work, const struct command *command,
                          const struct inputs *inputs, struct gpufilter_error *error)
{
    for (size_t i = 0, n = 0; i < work->job_count; i++) {
        const char *input = work->jobs[i].input.path;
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
    if (!check_shared_labels(work, error) ||
        (!work->ignores_unmatched && !find_unmatched_labels(work, command, error)))
        return false;

    struct detection *boxes = malloc((work->rows.count + 1) * sizeof *boxes);
    if (!boxes)
        return FAIL_NO_MEMORY(error);
    work->regions->boxes = boxes;
    for (int i = 0, count = 0; i < work->rows.count; i++)
        if (work->rows.items[i].has_box)
            boxes[count++] = work->rows.items[i].box;
    for (size_t i = 0; i < work->job_count; boxes += work->jobs[i++].boxes.count)
        work->jobs[i].boxes.items = boxes;
    return true;
}

/* ---- Either */

static bool read_unmatched(const char *text, bool *ignores, struct gpufilter_error *error)
{
    *ignores = text && strcasecmp(text, "ignore") == 0;
    return !text || *ignores || strcasecmp(text, "stop") == 0 ||
           FAIL(error, GPUFILTER_INVALID, "--unmatched takes stop or ignore, not '%s'",
                text_brief(text, 1).text);
}

/* The image that such a name was meant for would be written with nothing hidden. */
static bool check_all_matched(const struct assignment *work, struct gpufilter_error *error)
{
    const struct tally *first = &work->unmatched;
    if (first->count == 0 || work->ignores_unmatched)
        return true;
    char others[64] = "";
    if (first->count > 1)
        snprintf(others, sizeof others, " (%zu %s in all match none)", first->count,
                 first->line ? "names" : "label files");
    if (first->line)
        return FAIL(error, GPUFILTER_INVALID,
                    "%s:%d: '%s' matches no input%s; spell it as the file is, down to capitals and "
                    "the encoding of accents, or add "
                    "--unmatched=ignore if the table covers other images too",
                    text_brief(work->source, 3).text, first->line, text_brief(first->name, 3).text,
                    others);
    return FAIL(error, GPUFILTER_INVALID,
                "%s: matches no input%s; give it its image's exact stem, and its path below the "
                "folder that -r searches, or add --unmatched=ignore if the labels cover other "
                "images too",
                text_brief(first->name, 2).text, others);
}

static void warn_of_boxes_without_area(const struct tally *boxes, const struct warnings *warnings)
{
    if (boxes->count == 1)
        warnings_add(warnings, "%s:%d: the box has no area, and is passed over",
                     text_brief(boxes->name, 1).text, boxes->line);
    else if (boxes->count > 1)
        warnings_add(warnings, "%s:%d: the box has no area, and is passed over; %zu are in all",
                     text_brief(boxes->name, 1).text, boxes->line, boxes->count);
}

bool regions_assign(struct regions *regions, const struct command *command,
                    const struct inputs *inputs, struct job *jobs, size_t job_count,
                    const struct warnings *warnings, struct gpufilter_error *error)
{
    const char *path = command_boxes(command);
    if (!path)
        return true;
    struct assignment work = {.regions = regions,
                              .source = file_label(path),
                              .report = command->report,
                              .jobs = jobs,
                              .job_count = job_count};
    if (!read_unmatched(command->unmatched, &work.ignores_unmatched, error))
        return false;
    bool ok = !path_is_standard_stream(path) && path_is_folder(path)
                  ? assign_labels(&work, command, inputs, error)
                  : assign_table(&work, path, error);
    ok = ok && check_all_matched(&work, error);
    if (ok)
        warn_of_boxes_without_area(&work.without_area, warnings);
    inputs_free(&work.labels);
    name_index_free(&work.given);
    name_index_free(&work.resolved);
    free(work.text);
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
            first = file_label(jobs[i].input.path);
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
