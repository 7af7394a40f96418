#include "cli/run.h"

#include "batch/job.h"
#include "cli/messages.h"
#include "cli/path.h"
#include "cli/report.h"
#include "cli/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct job_log {
    const struct command *command;
    struct progress progress;
    struct report report;
    enum gpufilter_status status; /* the highest so far */
};

static void fail_run(struct job_log *log, const struct gpufilter_error *error)
{
    message(NULL, "%s", explain(error).text);
    log->status = MAX(log->status, error->status);
}

static const char *input_label(const char *name)
{
    return name && path_is_standard_stream(name) ? "standard input" : name;
}

static const char *output_label(const char *name)
{
    return path_is_standard_stream(name) ? "standard output" : name;
}

static void describe_success(const struct job *job, const struct job_result *result)
{
    struct shape input = shape_upright(result->shape), output = shape_upright(result->output);
    bool missed_gpu = result->route.wants_gpu && !variant_set_has_gpu(result->variants);
    char frames[40] = "", new_size[40] = "";
    if (output.width != input.width || output.height != input.height)
        snprintf(new_size, sizeof new_size, " to %dx%d", output.width, output.height);
    if (result->frames > 1)
        snprintf(frames, sizeof frames, ", %" PRId64 " frames", result->frames);
    message(input_label(job->input),
            "%dx%d %s%s%s, variant=%s (%s%s), decode %.1f ms, filter %.1f ms, encode %.1f ms, "
            "total %.1f ms",
            input.width, input.height, layout_name(input.layout), new_size, frames,
            result->variants ? variant_set_names(result->variants).text : "none",
            result->route.reason, missed_gpu ? ", but none was ready" : "", result->decode_ms,
            result->filter_ms, result->encode_ms, result->total_ms);
}

static void record(struct job_log *log, const struct job *job, const struct job_result *result)
{
    bool failed = result->status == JOB_FAILED, verbose = log->command->verbose;
    if (failed || verbose || log->report.on_terminal)
        progress_hide(&log->progress);
    if (failed) {
        bool about_output = job->output && result->error_file == job->output;
        message(about_output ? output_label(job->output) : input_label(job->input), "%s",
                explain(&result->error).text);
        /* Never GPUFILTER_INVALID, which promises that nothing was written. */
        bool unavailable = result->error.status == GPUFILTER_UNAVAILABLE;
        log->status = MAX(log->status, unavailable ? GPUFILTER_UNAVAILABLE : GPUFILTER_FAILED);
    } else if (verbose && result->status == JOB_SKIPPED) {
        message(input_label(job->input), "skipped, since %s exists",
                text_brief(job->output, 1).text);
    } else if (verbose) {
        describe_success(job, result);
    }
    report_add(&log->report, job, result);
}

/* For an input that never reaches the pipeline. */
static void record_unusable(struct job_log *log, char *input, int failure)
{
    struct job_result result = {.status = JOB_FAILED};
    (void)FAIL(&result.error, GPUFILTER_FAILED, "%s",
               failure == EISDIR ? "is a folder; add -r to filter the images in it"
                                 : strerror(failure));
    record(log, &(struct job){.input = input}, &result);
}

static void on_warning(void *context, const char *file, const char *text)
{
    struct job_log *log = context;
    if (log->command->quiet)
        return;
    progress_hide(&log->progress);
    message(input_label(file), "warning: %s", text);
    progress_update(&log->progress);
}

static void on_advance(void *context, double jobs_done, int64_t frames_done)
{
    struct job_log *log = context;
    log->progress.jobs_done = jobs_done;
    log->progress.frames = frames_done;
    progress_update(&log->progress);
}

static void on_finish(void *context, const struct job *job, const struct job_result *result)
{
    struct job_log *log = context;
    record(log, job, result);
    log->progress.finished++;
    log->progress.skipped += result->status == JOB_SKIPPED;
    progress_update(&log->progress);
}

static void print_job(struct job_log *log, const struct job *job,
                      const struct pipeline_options *options)
{
    enum remnant earlier = job_earlier_output(job, options);
    if (earlier != REMNANT_ABSENT && earlier != REMNANT_BLANK) {
        record(log, job, &(struct job_result){.status = JOB_SKIPPED});
    } else if (!path_is_standard_stream(job->input) && access(job->input, R_OK) != 0) {
        record_unusable(log, job->input, errno);
    } else {
        text_write_visible(stdout, job->input);
        fputs(" -> ", stdout);
        text_write_visible(stdout, job->output);
        fputc('\n', stdout);
    }
}

/* Fails as the real run would if what was asked for cannot be had here, or suits no image. */
static bool check_device(const struct pipeline_options *options, struct gpufilter_error *error)
{
    struct engine *engine = engine_new(options->engine, (struct warnings){0}, error);
    bool usable = engine && engine_check_filter(engine, options->filter, error);
    engine_free(engine);
    return usable;
}

static void rehearse(struct job_log *log, const struct job_list *list,
                     const struct pipeline_options *options)
{
    struct gpufilter_error error;
    if (!check_device(options, &error)) {
        fail_run(log, &error);
        return;
    }
    for (size_t i = 0; i < list->count; i++)
        print_job(log, &list->jobs[i], options);
}

static void run_pipeline(struct job_log *log, const struct job_list *list,
                         const struct settings *settings)
{
    struct observer observer = {on_warning, on_advance, on_finish, log};
    struct gpufilter_error error;
    struct pipeline_options options = settings->pipeline;
    options.ledger = ledger_new(list->count);
    log->progress = progress_start(settings->progress, list->count);
    if (options.ledger ? pipeline_run(&options, list->jobs, list->count, &observer, &error)
                       : FAIL_NO_MEMORY(&error)) {
        progress_finish(&log->progress);
    } else {
        progress_hide(&log->progress);
        fail_run(log, &error);
    }
    ledger_free(options.ledger);
}

enum gpufilter_status run_jobs(const struct job_list *list, const struct settings *settings)
{
    const struct command *command = settings->command;
    struct job_log log = {.command = command};
    struct gpufilter_error error;
    if (command->report && !command->dry_run &&
        !report_open(&log.report, command->report, command->output_dir != NULL, &settings->filter,
                     &error)) {
        fail_run(&log, &error);
        return log.status;
    }

    for (size_t i = 0; i < list->inputs.count; i++)
        if (list->inputs.items[i].failure)
            record_unusable(&log, list->inputs.items[i].path, list->inputs.items[i].failure);
    if (list->count > 0 && command->dry_run)
        rehearse(&log, list, &settings->pipeline);
    else if (list->count > 0)
        run_pipeline(&log, list, settings);

    if (!report_close(&log.report, &error))
        fail_run(&log, &error);
    return log.status;
}
