#include "cli/report.h"

#include "cli/path.h"
#include "cli/text.h"
#include "pipeline/location.h"

#include <errno.h>
#include <string.h>

bool report_open(struct report *report, const char *path, bool make_folders,
                 struct gpufilter_error *error)
{
    if (make_folders && !make_folders_above(path, error))
        return FAIL(error, GPUFILTER_INVALID, "%s: %s", path, error->message);
    report->path = path;
    report->stream = path_is_standard_stream(path) ? stdout : fopen(path, "we");
    return report->stream ||
           FAIL(error, GPUFILTER_INVALID, "%s: cannot write the report: %s", path, strerror(errno));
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
    struct variant_names variants = variant_set_names(result->variants);
    fputc('{', stream);
    write_member(stream, "input", job->input);
    write_member(stream, "output", job->output);
    write_member(stream, "status", statuses[result->status]);
    write_member(stream, "error", result->status == JOB_FAILED ? result->error.message : NULL);
    write_member(stream, "variant", result->variants ? variants.text : NULL);
    fprintf(stream, "\"ms\": %.3f}\n", result->total_ms);
    if (fflush(stream) != 0 || ferror(stream))
        report->write_error = errno ? errno : EIO;
}

bool report_close(struct report *report, struct gpufilter_error *error)
{
    if (report->stream && report->stream != stdout && fclose(report->stream) != 0 &&
        !report->write_error)
        report->write_error = errno;
    report->stream = NULL;
    return !report->write_error || FAIL(error, GPUFILTER_FAILED, "%s: cannot write the report: %s",
                                        report->path, strerror(report->write_error));
}
