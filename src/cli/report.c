#include "cli/report.h"

#include "cli/messages.h"
#include "cli/text.h"
#include "io/location.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* A stream that the process already has, such as /dev/stderr, is added to and not emptied. */
static FILE *open_stream(const char *path, const struct location *location)
{
    if (location->descriptor < 0)
        return fopen(path, "we");
    int copy = fcntl(location->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
    if (!stream && copy >= 0)
        close(copy);
    return stream;
}

bool report_open(struct report *report, const char *path, bool make_folders,
                 const struct filter *filter, struct gpufilter_error *error)
{
    struct location location;
    if ((make_folders && !make_folders_above(path, error)) ||
        !location_find(&location, path, true, error))
        return FAIL(error, GPUFILTER_INVALID, "%s: %s", text_brief(path, 1).text, error->message);
    if (location.folder >= 0)
        close(location.folder);
    *report =
        (struct report){.path = path, .stream = open_stream(path, &location), .filter = filter};
    if (!report->stream)
        return FAIL(error, GPUFILTER_INVALID, "%s: cannot write the report: %s",
                    text_brief(path, 1).text, strerror(errno));
    report->on_terminal = isatty(fileno(report->stream));
    return true;
}

static void write_member(FILE *stream, const char *name, const char *value)
{
    fprintf(stream, "\"%s\": ", name);
    text_write_json(stream, value);
    fputs(", ", stream);
}

void report_add(struct report *report, const struct job *job, const struct job_result *result)
{
    static const char *const statuses[] = {
        [JOB_OK] = "ok", [JOB_SKIPPED] = "skipped", [JOB_FAILED] = "failed"};
    FILE *stream = report->stream;
    if (!stream || report->write_error)
        return;
    struct variant_names names = variant_set_names(result->variants);
    fputc('{', stream);
    write_member(stream, "input", job->input.path);
    write_member(stream, "output", job->output.path);
    write_member(stream, "status", statuses[result->status]);
    write_member(stream, "error",
                 result->status == JOB_FAILED ? explain(&result->error).text : NULL);
    write_member(stream, "variant", result->variants ? names.text : NULL);
    if (report->filter->needs_regions || report->filter->region_count > 0)
        fprintf(stream, "\"regions\": %d, ", report->filter->region_count + job->boxes.count);
    if (result->status == JOB_OK && result->is_archive) {
        fprintf(stream, "\"width\": null, \"height\": null, \"bytes\": %" PRId64 ", ",
                result->output_bytes);
    } else if (result->status == JOB_OK) {
        struct shape output = shape_upright(result->output);
        fprintf(stream, "\"width\": %d, \"height\": %d, \"bytes\": %" PRId64 ", ", output.width,
                output.height, result->output_bytes);
    } else {
        fputs("\"width\": null, \"height\": null, \"bytes\": null, ", stream);
    }
    fprintf(stream, "\"ms\": %.3f}\n", result->total_ms);
    if (fflush(stream) != 0 || ferror(stream))
        report->write_error = errno ? errno : EIO;
}

bool report_close(struct report *report, struct gpufilter_error *error)
{
    if (report->stream && fclose(report->stream) != 0 && !report->write_error)
        report->write_error = errno;
    report->stream = NULL;
    return !report->write_error ||
           FAIL(error, GPUFILTER_FAILED, "%s: cannot write the report: %s",
                text_brief(report->path, 1).text, strerror(report->write_error));
}
