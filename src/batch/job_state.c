#include "batch/job_state.h"

#include "base/clock.h"
#include "batch/recipe.h"
#include "codec/gpu.h"
#include "io/ending.h"
#include "io/location.h"
#include "io/mark.h"
#include "io/spool.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

void job_begin(struct job_state *state, const struct job *job, struct reporter *reporter)
{
    *state = (struct job_state){
        .job = job, .options = job->options, .reporter = reporter, .start_ms = monotonic_ms()};
}

static void warn_of_reading(void *context, const char *message)
{
    struct job_state *state = context;
    warning_list_add(state->reporter, &state->warnings, PHASE_READING, message);
}

static void warn_of_writing(void *context, const char *message)
{
    struct job_state *state = context;
    warning_list_add(state->reporter, &state->warnings, PHASE_WRITING, message);
}

/* At once, since the output is in its place by then. */
static void warn_about_output(void *context, const char *message)
{
    const struct job_state *state = context;
    report_warning(state->reporter, state->job, SIDE_OUTPUT, message);
}

struct warnings job_warnings(struct job_state *state)
{
    return (struct warnings){warn_of_reading, state};
}

static bool has_replaced_input(const struct job *job)
{
    struct mark mark;
    return mark_find(&mark, job->output.path) && mark_has_recipe(&mark, job_recipe(job));
}

enum remnant job_earlier_output(const struct job *job)
{
    if (job->options->resumes)
        return has_replaced_input(job) ? REMNANT_WHOLE : REMNANT_ABSENT;
    if (!job->options->no_clobber || job->output.medium != MEDIUM_FILE ||
        strcmp(job->output.path, "-") == 0)
        return REMNANT_ABSENT;
    return remnant_at(job->output.path, job->options->read.raw_width > 0);
}

bool job_skip_if_done(struct job_state *state)
{
    const struct job_output *output = &state->job->output;
    enum remnant earlier = job_earlier_output(state->job);
    if (earlier == REMNANT_ABSENT || earlier == REMNANT_BLANK)
        return false;
    state->result.status = JOB_SKIPPED;
    struct gpufilter_error error;
    if (!output_check_unwritten(output->ledger, output->path, &error))
        job_fail(state, SIDE_OUTPUT, &error);
    else if (earlier == REMNANT_CUT)
        warn_about_output(state, "is kept, but seems to be cut short; delete it to have it made "
                                 "again");
    return true;
}

bool job_encodes(const struct job *job)
{
    return job->output.medium == MEDIUM_FILE || job->output.medium == MEDIUM_BYTES;
}

bool job_carries_all(const struct job *job)
{
    return job_options_metadata(job->options, job->filter) == CARRY_ALL;
}

bool job_open_file(struct job_state *state, struct gpufilter_error *error)
{
    const struct job_input *given = &state->job->input;
    if (!given->opened)
        return input_open(&state->input, given->path, error);
    state->input = *given->opened;
    given->opened->source = NULL;
    return true;
}

static bool open_and_load(struct job_state *state, struct buffer *room,
                          struct gpufilter_error *error)
{
    struct input *input = &state->input;
    struct bytes start;
    if (!job_open_file(state, error))
        return false;
    if (!room || input->may_block || input->file.st_size > MAX_LOADED_BYTES)
        return true;
    if (!source_peek(input->source, GPU_SIGNATURE_BYTES, &start, error))
        return false;
    const struct gpu_decoder *decoder = gpu_decoder_for_file(start);
    return !decoder || !decoder->needs_file_in_memory || input_load(input, room, error);
}

bool job_open_input(struct job_state *state, struct buffer *room, struct gpufilter_error *error)
{
    const struct job_input *given = &state->job->input;
    if (given->medium == MEDIUM_ARRAY)
        return true;
    struct read_options options = state->options->read;
    options.warnings = job_warnings(state);
    if (!job_encodes(state->job) && options.page == 0)
        options.page = 1;
    if (given->medium == MEDIUM_FILE
            ? open_and_load(state, room, error)
            : input_open_bytes(&state->input, (struct bytes){given->data, given->size}, error))
        state->file = file_reader_open(state->input.source, &options, error);
    return state->file != NULL;
}

bool job_seek_picture(struct job_state *state, bool *found, struct gpufilter_error *error)
{
    const struct file_reader *file = state->file;
    *found = false;
    /* An array takes one picture, and does not wait for a pipe to end. */
    if (!file || (!job_encodes(state->job) && state->input.may_block))
        return true;
    if (!file_reader_seek(state->file, found, error))
        return false;
    if (!state->loss && !file->loss && file->leaves_pictures)
        state->loss = "its other pages are left out";
    state->drops_private_data |= file->drops_private_data;
    return job_accept_loss(state, file->loss, error);
}

void job_close_input(struct job_state *state)
{
    file_reader_free(state->file);
    state->file = NULL;
    input_close(&state->input);
}

static bool replaces_input(const struct job_state *state)
{
    return state->output && output_is_file(state->output, &state->input.file);
}

/* The folder is nearly always there, and small files are bound by their system calls. */
static struct output *open_output_file(const struct job *job, struct gpufilter_error *error)
{
    const char *path = job->output.path;
    struct output *output = output_open(path, job->output.is_new, error);
    bool may_lack_folder =
        !output && job->options->make_directories &&
        (gpufilter_error_errno(error) == ENOENT || gpufilter_error_errno(error) == ENOTDIR);
    return may_lack_folder && make_folders_above(path, error)
               ? output_open(path, job->output.is_new, error)
               : output;
}

bool job_open_output(struct job_state *state, enum format format, struct gpufilter_error *error)
{
    const struct job_output *given = &state->job->output;
    state->output = given->medium == MEDIUM_BYTES ? output_open_bytes(error)
                                                  : open_output_file(state->job, error);
    if (!state->output)
        return false;
    if (output_is_direct(state->output) && replaces_input(state))
        return FAIL(error, GPUFILTER_FAILED,
                    "is redirected to the input file; name the file as the output to replace it");
    if (given->is_marked || replaces_input(state))
        output_plan_mark(state->output);
    if (format != FORMAT_NONE && !file_writer_open(&state->file_writer, format, error))
        return false;
    if (state->file_writer)
        output_defer_start(state->output);
    return true;
}

struct write_options job_write_options(struct job_state *state, enum format format)
{
    struct write_options options = state->options->write;
    options.format = format;
    options.file = state->file_writer;
    options.warnings = (struct warnings){warn_of_writing, state};
    return options;
}

bool job_check_loss(const struct job_state *state, struct gpufilter_error *error)
{
    if (!replaces_input(state))
        return true;
    enum format input = state->result.input_format;
    if (state->job->output.format == FORMAT_NONE && !format_is_written(input))
        return FAIL(error, GPUFILTER_FAILED,
                    "not replaced, since .%s files are only read; write to another file",
                    format_extension(input));
    if (!job_options_check_replacing(state->options, state->job->filter, error)) {
        error->status = GPUFILTER_FAILED; /* other jobs may have been written */
        return false;
    }
    return !state->loss || state->options->force ||
           FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_FORCE,
                    "not replaced, since %s; write to another file", state->loss);
}

bool job_accept_loss(struct job_state *state, const char *loss, struct gpufilter_error *error)
{
    if (loss)
        warn_of_reading(state, loss);
    if (!state->loss)
        state->loss = loss;
    return job_check_loss(state, error);
}

void job_advance(struct job_state *state, int rows, int height, bool ends_frame)
{
    /* Only the first frame moves the job on, since no one knows how many will follow. */
    int step = state->result.frames == 0 ? (int64_t)rows * (PROGRESS_PER_JOB - 1) / height : 0;
    state->progress += step;
    state->result.frames += ends_frame;
    /* A stream may never end, and what has gone down a pipe stays gone. */
    if (ends_frame &&
        (state->input.may_block || (state->output && output_is_direct(state->output))))
        report_warning_list(state->reporter, state->job, &state->warnings);
    report_progress(state->reporter, step, ends_frame);
}

void job_fail(struct job_state *state, enum job_side side, const struct gpufilter_error *error)
{
    if (state->result.status == JOB_FAILED)
        return;
    state->result.status = JOB_FAILED;
    state->result.error = *error;
    state->result.error_side = side;
}

static void write_index(struct job_state *state)
{
    struct spool spool = {.output = state->output};
    struct bytes start;
    struct gpufilter_error error;
    if (!file_writer_finish(state->file_writer, spool_sink(&spool), &start, &error) ||
        !spool_flush(&spool, &error) || !output_write_start(state->output, start, &error))
        job_fail(state, SIDE_OUTPUT, &error);
    spool_free(&spool);
}

static void commit_file(struct job_state *state)
{
    const struct job_options *options = state->options;
    const struct stat *input = &state->input.file;
    bool fills_blank = options->no_clobber && !output_is_direct(state->output) &&
                       job_earlier_output(state->job) == REMNANT_BLANK;
    struct commit commit = {
        .ledger = state->job->output.ledger,
        .no_clobber = options->no_clobber && !fills_blank,
        .backs_up = state->job->output.backs_up,
        .input = replaces_input(state) ? input : NULL,
        .recipe = replaces_input(state) ? job_recipe(state->job) : 0,
        .needs_mark = options->resumes,
        .date = options->preserve_date && S_ISREG(input->st_mode) ? &input->st_mtim : NULL,
        .warnings = {warn_about_output, state},
    };
    struct gpufilter_error error;
    enum commit_result result = output_commit(state->output, &commit, &error);
    if (result == COMMIT_FAILED)
        job_fail(state, SIDE_OUTPUT, &error);
    else if (result == COMMIT_NAME_TAKEN)
        state->result.status = JOB_SKIPPED;
    else if (fills_blank)
        warn_about_output(state, "was empty, as after a power cut, so it has been made again");
    if (result == COMMIT_DONE && state->drops_private_data && job_carries_all(state->job) &&
        replaces_input(state) && !atomic_exchange(&state->reporter->has_told_of_private_data, true))
        report_warning(state->reporter, state->job, SIDE_INPUT,
                       "maker notes or other data that could hold a preview went with the "
                       "replaced file; this is said once, for all files");
}

static void commit_output(struct job_state *state)
{
    const struct observer *observer = state->reporter->observer;
    struct gpufilter_error error;
    state->result.output_bytes = output_size(state->output);
    if (state->job->output.medium == MEDIUM_FILE)
        commit_file(state);
    else if (!observer->take_bytes(observer->context, state->job, output_bytes(state->output),
                                   &error))
        job_fail(state, SIDE_OUTPUT, &error);
}

/* A change also explains any damage that was met, so it takes the place of that failure. */
static void check_input(struct job_state *state)
{
    const struct job *job = state->job;
    struct job_result *result = &state->result;
    struct gpufilter_error error;
    if (job->input.medium != MEDIUM_FILE || result->error_side == SIDE_OUTPUT ||
        input_check_unchanged(&state->input, job->input.path, &error))
        return;
    result->status = JOB_OK;
    job_fail(state, SIDE_INPUT, &error);
}

void job_end(struct job_state *state)
{
    struct gpufilter_error error;
    job_close_input(state);
    check_input(state);
    if (state->warnings.is_incomplete && !FAIL_NO_MEMORY(&error))
        job_fail(state, SIDE_INPUT, &error);
    if (state->file_writer && state->result.status == JOB_OK)
        write_index(state);
    file_writer_free(state->file_writer);
    if (state->result.status == JOB_OK)
        report_warning_list(state->reporter, state->job, &state->warnings);
    free(state->warnings.texts.data);
    ending_hold(); /* an output that is in its place must also be in the report */
    if (state->output && state->result.status == JOB_OK)
        commit_output(state);
    output_free(state->output);
    state->result.total_ms = monotonic_ms() - state->start_ms;
    report_result(state->reporter, state->job, &state->result);
    ending_release();
    report_progress(state->reporter, PROGRESS_PER_JOB - state->progress, 0);
}

void job_abandon(struct job_state *state)
{
    job_close_input(state);
    free(state->warnings.texts.data);
}
