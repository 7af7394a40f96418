#include "cli/run.h"

#include "batch/job_state.h"
#include "batch/scheduler.h"
#include "cli/messages.h"
#include "cli/report.h"
#include "cli/text.h"
#include "cli/usage.h"
#include "io/path.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct job_log {
    const struct command *command;
    pthread_mutex_t lock; /* since the engine warns from a thread of its own */
    struct progress progress;
    size_t earlier_jobs; /* than those of which the observer is now told */
    struct report report;
    enum gpufilter_status status; /* the highest so far */
};

static void fail_run(struct job_log *log, const struct gpufilter_error *error)
{
    message(NULL, "%s", explain(error).text);
    log->status = MAX(log->status, error->status);
}

static const char *side_label(const struct job *job, enum job_side side)
{
    const char *name = side == SIDE_OUTPUT ? job->output.path : job->input.path;
    if (!path_is_standard_stream(name))
        return name;
    return side == SIDE_OUTPUT ? "standard output" : "standard input";
}

static void describe_success(const struct job *job, const struct job_result *result)
{
    struct shape input = shape_upright(result->input), output = shape_upright(result->output);
    bool missed_gpu = result->route.wants_gpu && !variant_set_has_gpu(result->variants);
    char frames[40] = "", new_size[40] = "";
    if (output.width != input.width || output.height != input.height)
        snprintf(new_size, sizeof new_size, " to %dx%d", output.width, output.height);
    if (result->frames > 1)
        snprintf(frames, sizeof frames, ", %" PRId64 " frames", result->frames);
    message(side_label(job, SIDE_INPUT),
            "%dx%d %s%s%s, variant=%s (%s%s), decode %.1f ms, filter %.1f ms, encode %.1f ms, "
            "total %.1f ms",
            input.width, input.height, layout_name(result->filtered_layout), new_size, frames,
            result->variants ? variant_set_names(result->variants).text : "none",
            result->route.reason, missed_gpu ? ", but none was ready" : "", result->decode_ms,
            result->filter_ms, result->encode_ms, result->total_ms);
}

static void describe_archive(const struct job *job, const struct job_result *result)
{
    struct member_counts members = result->members;
    message(side_label(job, SIDE_INPUT),
            "of its members, %" PRId64 " filtered, %" PRId64 " copied and %" PRId64
            " left out, variant=%s, total %.1f ms",
            members.filtered, members.copied, members.left_out,
            result->variants ? variant_set_names(result->variants).text : "none", result->total_ms);
}

static void record(struct job_log *log, const struct job *job, const struct job_result *result)
{
    bool failed = result->status == JOB_FAILED, verbose = log->command->verbose;
    if (failed || verbose || log->report.on_terminal)
        progress_hide(&log->progress);
    if (failed) {
        message(side_label(job, result->error_side), "%s", explain(&result->error).text);
        /* Never GPUFILTER_INVALID, which promises that nothing was written. */
        bool unavailable = result->error.status == GPUFILTER_UNAVAILABLE;
        log->status = MAX(log->status, unavailable ? GPUFILTER_UNAVAILABLE : GPUFILTER_FAILED);
    } else if (verbose && result->status == JOB_SKIPPED && log->command->in_place) {
        message(side_label(job, SIDE_INPUT), "skipped, since these steps have already replaced it");
    } else if (verbose && result->status == JOB_SKIPPED) {
        message(side_label(job, SIDE_INPUT), "skipped, since %s exists",
                text_brief(job->output.path, 1).text);
    } else if (verbose && result->is_archive) {
        describe_archive(job, result);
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
    record(log, &(struct job){.input.path = input}, &result);
}

static void warn(struct job_log *log, const char *file, const char *text)
{
    if (log->command->quiet)
        return;
    progress_hide(&log->progress);
    message(file, "warning: %s", text);
    progress_update(&log->progress);
}

static void on_warning(void *context, const struct job *job, enum job_side side, const char *text)
{
    struct job_log *log = context;
    pthread_mutex_lock(&log->lock);
    warn(log, side_label(job, side), text);
    pthread_mutex_unlock(&log->lock);
}

static void on_engine_warning(void *context, const char *text)
{
    struct job_log *log = context;
    pthread_mutex_lock(&log->lock);
    warn(log, NULL, text);
    pthread_mutex_unlock(&log->lock);
}

static void on_advance(void *context, double jobs_done, int64_t frames_done)
{
    struct job_log *log = context;
    pthread_mutex_lock(&log->lock);
    log->progress.jobs_done = (double)log->earlier_jobs + jobs_done;
    log->progress.frames = frames_done;
    progress_update(&log->progress);
    pthread_mutex_unlock(&log->lock);
}

static void on_finish(void *context, const struct job *job, const struct job_result *result)
{
    struct job_log *log = context;
    pthread_mutex_lock(&log->lock);
    record(log, job, result);
    log->progress.finished += !job->is_member;
    log->progress.skipped += result->status == JOB_SKIPPED;
    progress_update(&log->progress);
    pthread_mutex_unlock(&log->lock);
}

static void print_job(struct job_log *log, const struct job *job)
{
    enum remnant earlier = job_earlier_output(job);
    if (earlier != REMNANT_ABSENT && earlier != REMNANT_BLANK) {
        record(log, job, &(struct job_result){.status = JOB_SKIPPED});
    } else if (!path_is_standard_stream(job->input.path) && access(job->input.path, R_OK) != 0) {
        record_unusable(log, job->input.path, errno);
    } else {
        text_write_visible(stdout, job->input.path);
        fputs(" -> ", stdout);
        text_write_visible(stdout, job->output.path);
        fputc('\n', stdout);
    }
}

/* Fails as the real run would if what was asked for suits no image. */
static bool rehearse(struct job_log *log, const struct job_list *list, const struct filter *filter,
                     const struct engine *engine, struct gpufilter_error *error)
{
    if (!engine_check_filter(engine, filter, error))
        return false;
    for (size_t i = 0; i < list->count; i++)
        print_job(log, &list->jobs[i]);
    return true;
}

static bool schedule_pictures(struct job *jobs, size_t count, int threads, struct engine *engine,
                              const struct observer *observer, struct gpufilter_error *error)
{
    struct scheduler *scheduler = scheduler_new(engine, threads, observer, error);
    if (!scheduler)
        return false;
    scheduler_add(scheduler, jobs, count);
    scheduler_run(scheduler);
    scheduler_free(scheduler);
    return true;
}

/* For a single job whose names do not tell, as a pipe's. The job takes the input over, unless it
 * may want to read it twice. If that cannot be read, the job finds so too. */
static bool sniffs_archive(struct job *job, struct input *input, const struct command *command)
{
    struct gpufilter_error error;
    bool holds_archive = false;
    if (usage_is_batch(command) || command->raw || path_format(job->input.path) != FORMAT_NONE ||
        path_format(job->output.path) != FORMAT_NONE || job_earlier_output(job) == REMNANT_WHOLE ||
        !input_open(input, job->input.path, &error))
        return false;
    job->input.opened = job->input.size == 0 ? input : NULL;
    return input_holds_archive(input, &holds_archive, &error) && holds_archive;
}

static bool schedule(struct job_log *log, const struct job_list *list,
                     const struct settings *settings, struct engine *engine,
                     struct gpufilter_error *error)
{
    struct observer observer = {on_warning, on_advance, on_finish, .context = log};
    struct ledger *ledger = ledger_new(list->count);
    if (!ledger)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < list->count; i++)
        list->jobs[i].output.ledger = ledger;
    struct input sniffed = {0};
    size_t archives = list->archive_count ? list->archive_count
                                          : sniffs_archive(list->jobs, &sniffed, settings->command);
    size_t pictures = list->count - archives;
    log->progress.counts_archives = archives > 0;
    bool has_run = pictures == 0 || schedule_pictures(list->jobs, pictures, settings->threads,
                                                      engine, &observer, error);
    log->earlier_jobs = pictures;
    has_run = has_run && (archives == 0 ||
                          (check_archive_options(settings->command, error) &&
                           archives_run(engine, settings->threads, &observer,
                                        (struct member_planner){plan_archive_member, settings},
                                        list->jobs + pictures, archives, error)));
    input_close(&sniffed);
    ledger_free(ledger);
    return has_run;
}

static void run_list(struct job_log *log, const struct job_list *list,
                     const struct settings *settings)
{
    bool is_dry = settings->command->dry_run;
    struct gpufilter_error error;
    if (!is_dry)
        log->progress = progress_start(settings->progress, list->count);
    struct engine *engine =
        engine_new(settings->engine, (struct warnings){on_engine_warning, log}, &error);
    bool has_run = engine && (is_dry ? rehearse(log, list, &settings->filter, engine, &error)
                                     : schedule(log, list, settings, engine, &error));
    engine_free(engine);
    if (!has_run) {
        progress_hide(&log->progress);
        fail_run(log, &error);
    } else if (!is_dry) {
        progress_finish(&log->progress);
    }
}

enum gpufilter_status run_jobs(const struct job_list *list, const struct settings *settings)
{
    const struct command *command = settings->command;
    struct job_log log = {.command = command, .lock = PTHREAD_MUTEX_INITIALIZER};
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
    if (list->count > 0)
        run_list(&log, list, settings);

    if (!report_close(&log.report, &error))
        fail_run(&log, &error);
    return log.status;
}
