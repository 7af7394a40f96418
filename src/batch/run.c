#include "batch/run.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    /* Bands grow with the halo, to hundreds of megabytes. Past this, fewer are in flight than
     * there are threads. */
    MAX_BYTES_IN_FLIGHT = 1 << 30,
    /* Larger bands and frames are not kept for the next job, lest every run come to hold one. */
    MAX_SPARE_BYTES = 64 << 20,
};

struct queued_band {
    struct band_slot slot;
    bool filtered;
    struct queued_band *next;
};

void run_start(struct run *run, const struct job *job, size_t jobs_left,
               const struct pipeline_options *options, struct reporter *reporter)
{
    *run = (struct run){.active = true,
                        .jobs_left = jobs_left,
                        .spare_bands = run->spare_bands,
                        .spare_frames = run->spare_frames};
    job_begin(&run->job, job, options, reporter);
}

/* Whether the bands in flight are of a frame whose sender may read none until it has sent all. */
static bool must_read_ahead(const struct run *run)
{
    return run->first && run->first->slot.frame == run->frame && run->frame->reads_ahead &&
           !run->input_ended;
}

enum task_kind run_next_input_task(const struct run *run)
{
    if (!run->active || run->reading || run->input_ended || run->stopped)
        return TASK_NONE;
    if (!run->frame)
        return TASK_OPEN;
    /* A band for each thread, and two so that none waits for the writer to take its turn. */
    bool has_room = run->band_count < run->job.options->threads + 2 &&
                    (run->band_count < 2 ||
                     (run->band_count + 1) * run->frame->band_bytes <= MAX_BYTES_IN_FLIGHT);
    return has_room || must_read_ahead(run) ? TASK_READ : TASK_NONE;
}

enum task_kind run_next_task(const struct run *run)
{
    if (!run->active)
        return TASK_NONE;
    if (run->stopped || (run->input_ended && !run->first))
        return run->tasks_claimed == 0 ? TASK_CLOSE : TASK_NONE;
    bool would_stall = run->job.options->threads == 1 && must_read_ahead(run);
    if (run->first && run->first->filtered && !run->writing && !would_stall)
        return TASK_WRITE;
    return run->unfiltered ? TASK_FILTER : run_next_input_task(run);
}

void task_claim(struct run_task *task, struct run *run, enum task_kind kind)
{
    *task = (struct run_task){.kind = kind, .run = run};
    run->tasks_claimed++;
    if (kind == TASK_OPEN) {
        run->reading = true;
        task->frame = run->spare_frames;
        if (task->frame) {
            run->spare_frames = task->frame->next;
            task->frame->next = NULL;
        }
    } else if (kind == TASK_READ) {
        run->reading = true;
        task->frame = run->frame;
        task->band = run->spare_bands;
        if (run->spare_bands)
            run->spare_bands = run->spare_bands->next;
    } else if (kind == TASK_FILTER) {
        task->band = run->unfiltered;
        run->unfiltered = run->unfiltered->next;
    } else if (kind == TASK_WRITE) {
        run->writing = true;
        task->band = run->first;
    }
}

static void delete_frames(struct frame *frame)
{
    while (frame) {
        struct frame *next = frame->next;
        frame_free(frame);
        free(frame);
        frame = next;
    }
}

static void delete_bands(struct queued_band *band)
{
    while (band) {
        struct queued_band *next = band->next;
        band_slot_free(&band->slot);
        free(band);
        band = next;
    }
}

/* Sets `input_ended` if there is no other. */
static bool look_for_frame(struct run_task *task)
{
    struct run *run = task->run;
    bool has_frame;
    if (!file_reader_seek(run->file, &has_frame, &task->error) ||
        !job_accept_loss(&run->job, run->file->loss, &task->error))
        return false;
    job_note_dropped_blocks(&run->job, run->file->drops_blocks);
    task->input_ended = !has_frame;
    return true;
}

static bool open_file(struct run *run, struct gpufilter_error *error)
{
    struct job_state *job = &run->job;
    struct read_options options = job_read_options(job);
    if (input_open(&job->input, job->job->input, error))
        run->file = file_reader_open(job->input.source, &options, error);
    return run->file != NULL;
}

/* This and the next three return the file that they failed on, or NULL. */
static const char *open_frame(struct run_task *task, struct workspace *workspace)
{
    struct run *run = task->run;
    struct job_state *job = &run->job;
    const char *input = job->job->input, *output = job->job->output;
    struct gpufilter_error *error = &task->error;
    bool is_first = !run->file;
    if (is_first && job_skip_if_done(job))
        task->input_ended = true;
    else if (is_first ? !open_file(run, error) : !look_for_frame(task))
        return input;
    if (task->input_ended)
        return NULL;

    struct frame *frame = task->frame ? task->frame : calloc(1, sizeof *frame);
    task->frame = frame;
    double pictures_left = MAX((double)run->jobs_left, (double)run->file->pictures + 1);
    if (!frame)
        (void)FAIL_NO_MEMORY(error);
    if (!frame || !frame_open_input(frame, job, run->file, workspace->engine, pictures_left, error))
        return input;
    if (is_first && !job_open_output(job, error))
        return output;
    enum format format = frame->target.picture.format;
    if (!format_holds_frames(format) && !output_is_direct(job->output))
        file_reader_keep_first(run->file, format);
    return frame_open_writer(frame, error) ? NULL : output;
}

static const char *read_band(struct run_task *task, struct workspace *workspace)
{
    const struct job_state *job = &task->run->job;
    struct queued_band *band = task->band ? task->band : calloc(1, sizeof *band);
    task->band = band;
    if (!band) {
        (void)FAIL_NO_MEMORY(&task->error);
        return job->job->input;
    }
    band->filtered = false;
    band->next = NULL;
    if (!frame_read_band(task->frame, &band->slot, workspace, &task->error))
        return job->job->input;
    /* Where that cannot wait, learn of the end now: a task for it would start a thread. */
    bool waits = input_may_block(&job->input);
    return !band->slot.ends_frame || waits || look_for_frame(task) ? NULL : job->job->input;
}

static const char *filter_band(struct run_task *task, struct workspace *workspace)
{
    const struct job *job = task->run->job.job;
    struct band_slot *slot = &task->band->slot;
    double start = monotonic_ms();
    if (!band_filter(slot, workspace, &task->variants, &task->error))
        return job->input;
    task->filter_ms = monotonic_ms() - start;
    return band_encode(slot, workspace, &task->error) ? NULL : job->output;
}

static const char *write_band(struct run_task *task, struct workspace *workspace)
{
    struct job_state *job = &task->run->job;
    struct band_slot *slot = &task->band->slot;
    bool written = band_write(slot, workspace, &task->error);
    if (written)
        job_advance(job, slot->band.destination.height, slot->frame->target.chain.shape.height,
                    slot->ends_frame);
    if (slot->ends_frame)
        frame_close(slot->frame);
    return written ? NULL : job->job->output;
}

/* Keeps one band and one frame, which is all that a job needs while every thread has its own. */
static void trim_spares(struct run *run)
{
    struct queued_band *band = run->spare_bands;
    struct frame *frame = run->spare_frames;
    if (band) {
        delete_bands(band->next);
        band->next = NULL;
        if (band->slot.source_memory.capacity + band->slot.result_memory.capacity > MAX_SPARE_BYTES)
            band_slot_free(&band->slot);
    }
    if (frame) {
        delete_frames(frame->next);
        frame->next = NULL;
        if (frame->kept_memory.capacity + frame->upright_memory.capacity > MAX_SPARE_BYTES)
            frame_free(frame);
    }
}

static void close_run(struct run *run)
{
    delete_frames(run->frame);
    for (struct queued_band *band = run->first; band; band = band->next)
        if (band->slot.ends_frame)
            delete_frames(band->slot.frame);
    delete_bands(run->first);
    file_reader_free(run->file);
    job_end(&run->job);
    trim_spares(run);
}

void task_perform(struct run_task *task, struct workspace *workspace)
{
    if (task->kind == TASK_CLOSE) {
        close_run(task->run);
        return;
    }
    double start = monotonic_ms();
    bool decodes = task->kind == TASK_OPEN || task->kind == TASK_READ;
    task->error_file = task->kind == TASK_OPEN     ? open_frame(task, workspace)
                       : task->kind == TASK_READ   ? read_band(task, workspace)
                       : task->kind == TASK_FILTER ? filter_band(task, workspace)
                                                   : write_band(task, workspace);
    *(decodes ? &task->decode_ms : &task->encode_ms) = monotonic_ms() - start - task->filter_ms;
}

static void make_spare(struct run *run, struct queued_band *band)
{
    band->next = run->spare_bands;
    run->spare_bands = band;
}

static void settle_input(struct run *run, const struct run_task *task)
{
    struct queued_band *band = task->band;
    run->reading = false;
    run->input_ended = task->input_ended || task->error_file;
    run->frame = task->frame;
    if (task->kind == TASK_OPEN && !run->input_ended && run->file->pictures == 1)
        run->peak_bytes = run->frame->own_bytes + run->frame->band_bytes;
    if (!band)
        return;
    if (task->error_file) {
        make_spare(run, band);
        return;
    }
    *(run->first ? &run->last->next : &run->first) = band;
    run->last = band;
    run->band_count++;
    if (!run->unfiltered)
        run->unfiltered = band;
    if (band->slot.ends_frame)
        run->frame = NULL;
}

static void settle_write(struct run *run, struct queued_band *band)
{
    run->writing = false;
    run->first = band->next;
    run->band_count--;
    make_spare(run, band);
    if (band->slot.ends_frame) {
        band->slot.frame->next = run->spare_frames;
        run->spare_frames = band->slot.frame;
    }
}

void task_settle(struct run_task *task)
{
    struct run *run = task->run;
    run->tasks_claimed--;
    if (task->kind == TASK_CLOSE) {
        run->active = false;
        return;
    }
    struct job_result *result = &run->job.result;
    result->variants |= task->variants;
    result->decode_ms += task->decode_ms;
    result->filter_ms += task->filter_ms;
    result->encode_ms += task->encode_ms;
    if (task->error_file)
        job_fail(&run->job, task->error_file, &task->error);

    if (task->kind == TASK_OPEN || task->kind == TASK_READ) {
        settle_input(run, task);
        return;
    }
    if (task->kind == TASK_FILTER)
        task->band->filtered = true;
    else
        settle_write(run, task->band);
    if (task->error_file) {
        run->stopped = true;
        input_interrupt(&run->job.input);
    }
}

void run_free(struct run *run)
{
    delete_bands(run->spare_bands);
    delete_frames(run->spare_frames);
}
