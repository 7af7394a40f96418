#include "batch/job.h"

#include "base/clock.h"
#include "io/location.h"

#include <string.h>

void job_begin(struct job_state *state, const struct job *job,
               const struct pipeline_options *options, struct reporter *reporter)
{
    *state = (struct job_state){
        .job = job, .options = options, .reporter = reporter, .start_ms = monotonic_ms()};
}

bool job_skip_if_done(struct job_state *state)
{
    const char *path = state->job->output;
    struct stat file;
    if (state->options->no_clobber && strcmp(path, "-") != 0 && stat(path, &file) == 0)
        state->result.status = JOB_SKIPPED;
    return state->result.status == JOB_SKIPPED;
}

void job_warn(struct job_state *state, const char *message)
{
    report_warning_once(state->reporter, &state->said, state->job->input, message);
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
    return (struct write_options){.format = format,
                                  .quality = state->options->quality,
                                  .compression = state->options->compression,
                                  .warnings = job_warnings(state)};
}

bool job_open_output(struct job_state *state, struct gpufilter_error *error)
{
    const char *path = state->job->output;
    if (state->options->make_directories && !make_folders_above(path, error))
        return false;
    state->output = output_open(path, error);
    if (!state->output)
        return false;
    if (output_is_direct(state->output) && output_is_file(state->output, &state->input.file))
        return FAIL(error, GPUFILTER_FAILED,
                    "is redirected to the input file; name the file as the output to replace it");
    return true;
}

bool job_accept_loss(struct job_state *state, const char *loss, struct gpufilter_error *error)
{
    if (!loss)
        return true;
    if (!state->options->force && output_is_file(state->output, &state->input.file))
        return FAIL(error, GPUFILTER_FAILED,
                    "not replaced, since %s; write to another file, or add --force", loss);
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

void job_end(struct job_state *state)
{
    input_close(&state->input);
    if (state->result.status == JOB_OK) {
        struct gpufilter_error error;
        enum commit_result commit =
            output_commit(state->output, state->options->no_clobber, &error);
        if (commit == COMMIT_FAILED)
            job_fail(state, state->job->output, &error);
        else if (commit == COMMIT_NAME_TAKEN)
            state->result.status = JOB_SKIPPED;
    }
    output_free(state->output);
    if (state->loses_blocks && state->result.status == JOB_OK)
        report_warning_once(state->reporter, &state->reporter->said, state->job->input,
                            "maker notes or other data that could hold a preview went with the "
                            "replaced file; this is said once, for all files");
    state->result.total_ms = monotonic_ms() - state->start_ms;
    report_result(state->reporter, state->job, &state->result);
    report_progress(state->reporter, PROGRESS_PER_JOB - state->progress, 0);
}
