#include "batch/job.h"

#include "base/clock.h"
#include "io/ending.h"
#include "io/location.h"
#include "io/spool.h"

#include <string.h>

void job_begin(struct job_state *state, const struct job *job,
               const struct pipeline_options *options, struct reporter *reporter)
{
    *state = (struct job_state){
        .job = job, .options = options, .reporter = reporter, .start_ms = monotonic_ms()};
}

static void warn_about_output(void *context, const char *message)
{
    const struct job_state *state = context;
    report_warning(state->reporter, state->job->output, message);
}

enum remnant job_earlier_output(const struct job *job, const struct pipeline_options *options)
{
    if (!options->no_clobber || strcmp(job->output, "-") == 0)
        return REMNANT_ABSENT;
    return remnant_at(job->output, options->read.raw_width > 0);
}

bool job_skip_if_done(struct job_state *state)
{
    const char *path = state->job->output;
    enum remnant earlier = job_earlier_output(state->job, state->options);
    if (earlier == REMNANT_ABSENT || earlier == REMNANT_BLANK)
        return false;
    state->result.status = JOB_SKIPPED;
    struct gpufilter_error error;
    if (!output_check_unwritten(state->options->ledger, path, &error))
        job_fail(state, path, &error);
    else if (earlier == REMNANT_CUT)
        warn_about_output(state, "is kept, but seems to be cut short; delete it to have it made "
                                 "again");
    return true;
}

void job_warn(struct job_state *state, const char *message)
{
    struct bytes text = {(const uint8_t *)message, strlen(message) + 1};
    struct gpufilter_error error;
    if (state->holds_warnings)
        state->lost_warning |= !byte_list_append(&state->held_warnings, text, &error);
    else
        report_warning_once(state->reporter, &state->said, state->job->input, message);
}

void job_release_warnings(struct job_state *state, size_t end)
{
    state->holds_warnings = false;
    while (state->released_bytes < end) {
        const char *message = (const char *)state->held_warnings.data + state->released_bytes;
        state->released_bytes += strlen(message) + 1;
        job_warn(state, message);
    }
}

static void warn_about_input(void *state, const char *message)
{
    job_warn(state, message);
}

struct warnings job_warnings(struct job_state *state)
{
    return (struct warnings){warn_about_input, state};
}

struct read_options job_read_options(struct job_state *state)
{
    struct read_options options = state->options->read;
    options.warnings = job_warnings(state);
    return options;
}

struct write_options job_write_options(struct job_state *state, enum format format)
{
    struct write_options options = state->options->write;
    options.format = format;
    options.file = state->file_writer;
    options.warnings = job_warnings(state);
    return options;
}

bool job_open_output(struct job_state *state, enum format format, struct gpufilter_error *error)
{
    const char *path = state->job->output;
    if (state->options->make_directories && !make_folders_above(path, error))
        return false;
    state->output = output_open(path, state->job->output_is_new, error);
    if (!state->output)
        return false;
    if (output_is_direct(state->output) && output_is_file(state->output, &state->input.file))
        return FAIL(error, GPUFILTER_FAILED,
                    "is redirected to the input file; name the file as the output to replace it");
    if (!file_writer_open(&state->file_writer, format, error))
        return false;
    if (state->file_writer)
        output_defer_start(state->output);
    return true;
}

bool job_allow_loss(struct job_state *state, const char *loss, struct gpufilter_error *error)
{
    return state->options->force || !output_is_file(state->output, &state->input.file) ||
           FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_FORCE,
                    "not replaced, since %s; write to another file", loss);
}

bool job_accept_loss(struct job_state *state, const char *loss, struct gpufilter_error *error)
{
    if (!loss)
        return true;
    if (!job_allow_loss(state, loss, error))
        return false;
    job_warn(state, loss);
    return true;
}

void job_note_dropped_blocks(struct job_state *state, bool drops_blocks)
{
    if (drops_blocks && !state->options->strip_metadata &&
        output_is_file(state->output, &state->input.file))
        state->loses_blocks = true;
}

void job_advance(struct job_state *state, int rows, int height, bool ends_frame)
{
    /* Only the first frame moves the job on, since no one knows how many will follow. */
    int step = state->result.frames == 0 ? (int64_t)rows * (PROGRESS_PER_JOB - 1) / height : 0;
    state->progress += step;
    state->result.frames += ends_frame;
    report_progress(state->reporter, step, ends_frame);
}

void job_fail(struct job_state *state, const char *file, const struct gpufilter_error *error)
{
    if (state->result.status == JOB_FAILED)
        return;
    state->result.status = JOB_FAILED;
    state->result.error = *error;
    state->result.error_file = file;
}

static void write_index(struct job_state *state)
{
    struct spool spool = {.output = state->output};
    struct bytes start;
    struct gpufilter_error error;
    if (!file_writer_finish(state->file_writer, spool_sink(&spool), &start, &error) ||
        !spool_flush(&spool, &error) || !output_write_start(state->output, start, &error))
        job_fail(state, state->job->output, &error);
    spool_free(&spool);
}

static void commit_output(struct job_state *state)
{
    const struct pipeline_options *options = state->options;
    const struct stat *input = &state->input.file;
    bool fills_blank = !output_is_direct(state->output) &&
                       job_earlier_output(state->job, options) == REMNANT_BLANK;
    struct commit commit = {
        .ledger = options->ledger,
        .no_clobber = options->no_clobber && !fills_blank,
        .date = options->preserve_date && S_ISREG(input->st_mode) ? &input->st_mtim : NULL,
        .warnings = {warn_about_output, state},
    };
    struct gpufilter_error error;
    enum commit_result result = output_commit(state->output, &commit, &error);
    if (result == COMMIT_FAILED)
        job_fail(state, state->job->output, &error);
    else if (result == COMMIT_NAME_TAKEN)
        state->result.status = JOB_SKIPPED;
    else if (fills_blank)
        warn_about_output(state, "was empty, as after a power cut, so it has been made again");
}

void job_end(struct job_state *state)
{
    input_close(&state->input);
    if (state->file_writer && state->result.status == JOB_OK)
        write_index(state);
    file_writer_free(state->file_writer);
    ending_hold(); /* an output that is in its place must also be in the report */
    if (state->result.status == JOB_OK)
        commit_output(state);
    output_free(state->output);
    if (state->loses_blocks && state->result.status == JOB_OK)
        report_warning_once(state->reporter, &state->reporter->said, state->job->input,
                            "maker notes or other data that could hold a preview went with the "
                            "replaced file; this is said once, for all files");
    state->result.total_ms = monotonic_ms() - state->start_ms;
    report_result(state->reporter, state->job, &state->result);
    ending_release();
    report_progress(state->reporter, PROGRESS_PER_JOB - state->progress, 0);
}
