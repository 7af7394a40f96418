#include "batch/job_run.h"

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

void run_start(struct job_run *run, const struct job *job, size_t jobs_left,
               const struct pipeline_options *options, struct reporter *reporter)
{
    *run = (struct job_run){
        .active = true,
        .jobs_left = jobs_left,
        .spare_bands = {run->spare_bands[STAGE_EARLY], run->spare_bands[STAGE_FINAL]},
        .spare_frames = run->spare_frames};
    job_begin(&run->job, job, options, reporter);
}

/* Whether the bands in flight are of a frame whose sender may read none until it has sent all. */
static bool must_read_ahead(const struct job_run *run)
{
    const struct queued_band *oldest = run->queues[STAGE_FINAL].first;
    return oldest && oldest->slot.frame == run->frame && run->frame->reads_ahead &&
           !run->input_ended;
}

/* A band for each thread, and two so that none waits for the writer to take its turn. */
static bool has_room(const struct job_run *run, const struct frame *frame, enum stage_index stage)
{
    int count = run->queues[stage].count;
    return count < run->job.options->threads + 2 &&
           (count < 2 || (count + 1) * frame->stages[stage].band_bytes <= MAX_BYTES_IN_FLIGHT);
}

static bool can_take_rows(const struct job_run *run, const struct frame *frame,
                          enum stage_index stage)
{
    return run->queues[stage].count == 0 || !stage_must_drain(&frame->stages[stage]);
}

enum task_kind run_next_input_task(const struct job_run *run)
{
    if (!run->active || run->reading || run->input_ended || run->stopped)
        return TASK_NONE;
    if (!run->frame)
        return run->gathered ? TASK_NONE : TASK_OPEN;
    enum stage_index stage = run->frame->first_stage;
    bool may_read = has_room(run, run->frame, stage) || must_read_ahead(run);
    return may_read && can_take_rows(run, run->frame, stage) ? TASK_READ : TASK_NONE;
}

static bool can_empty(const struct band_queue *queue)
{
    return queue->first && queue->first->filtered && !queue->is_emptied;
}

static enum task_kind next_gathering_task(const struct job_run *run)
{
    const struct band_queue *early = &run->queues[STAGE_EARLY];
    if (!run->gathered || early->is_emptied)
        return TASK_NONE;
    if (stage_has_rows(&run->gathered->stages[STAGE_FINAL]))
        return has_room(run, run->gathered, STAGE_FINAL) ? TASK_CUT : TASK_NONE;
    return can_empty(early) && can_take_rows(run, run->gathered, STAGE_FINAL) ? TASK_GATHER
                                                                              : TASK_NONE;
}

enum task_kind run_next_task(const struct job_run *run)
{
    const struct band_queue *early = &run->queues[STAGE_EARLY], *final = &run->queues[STAGE_FINAL];
    if (!run->active)
        return TASK_NONE;
    if (!run->stopped) {
        bool would_stall = run->job.options->threads == 1 && must_read_ahead(run);
        if (can_empty(final) && !would_stall)
            return TASK_WRITE;
        if (final->unfiltered)
            return TASK_FILTER;
        enum task_kind gathering = next_gathering_task(run);
        if (gathering != TASK_NONE)
            return gathering;
        if (early->unfiltered)
            return TASK_FILTER;
        if (!run->input_ended)
            return run_next_input_task(run);
    }
    return run->tasks_claimed == 0 ? TASK_CLOSE : TASK_NONE;
}

static struct queued_band *take_spare_band(struct job_run *run, enum stage_index stage)
{
    struct queued_band *band = run->spare_bands[stage];
    if (band)
        run->spare_bands[stage] = band->next;
    return band;
}

void task_claim(struct job_task *task, struct job_run *run, enum task_kind kind)
{
    *task = (struct job_task){.kind = kind, .run = run};
    struct band_queue *early = &run->queues[STAGE_EARLY], *final = &run->queues[STAGE_FINAL];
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
        task->band = take_spare_band(run, run->frame->first_stage);
    } else if (kind == TASK_FILTER) {
        struct band_queue *queue = final->unfiltered ? final : early;
        task->band = queue->unfiltered;
        queue->unfiltered = task->band->next;
    } else if (kind == TASK_CUT) {
        early->is_emptied = true;
        task->frame = run->gathered;
        task->band = take_spare_band(run, STAGE_FINAL);
    } else if (kind == TASK_GATHER || kind == TASK_WRITE) {
        struct band_queue *queue = kind == TASK_WRITE ? final : early;
        queue->is_emptied = true;
        task->band = queue->first;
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
static bool look_for_frame(struct job_task *task)
{
    struct job_run *run = task->run;
    bool has_frame;
    if (!file_reader_seek(run->file, &has_frame, &task->error) ||
        !job_accept_loss(&run->job, run->file->loss, &task->error))
        return false;
    if (run->file->leaves_pictures &&
        !job_allow_loss(&run->job, "its other pages are left out", &task->error))
        return false;
    job_note_dropped_blocks(&run->job, run->file->drops_blocks);
    task->input_ended = !has_frame;
    return true;
}

static bool open_file(struct job_run *run, struct gpufilter_error *error)
{
    struct job_state *job = &run->job;
    struct read_options options = job_read_options(job);
    if (input_open(&job->input, job->job->input, error))
        run->file = file_reader_open(job->input.source, &options, error);
    return run->file != NULL;
}

/* These return the file that they failed on, or NULL. */
static const char *open_frame(struct job_task *task, struct workspace *workspace)
{
    struct job_run *run = task->run;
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
    enum format format = frame->target.picture.format;
    if (is_first && !job_open_output(job, format, error))
        return output;
    if (!file_reader_set_output(run->file, format, output_is_direct(job->output), error))
        return input;
    return frame_open_writer(frame, error) ? NULL : output;
}

/* Gives the task a band, unless it has a spare one. */
static bool make_band(struct job_task *task)
{
    if (!task->band)
        task->band = calloc(1, sizeof *task->band);
    return task->band || FAIL_NO_MEMORY(&task->error);
}

static const char *read_band(struct job_task *task, struct workspace *workspace)
{
    const struct job_state *job = &task->run->job;
    if (!make_band(task) ||
        !frame_read_band(task->frame, &task->band->slot, workspace, &task->error))
        return job->job->input;
    /* Where that cannot wait, learn of the end now: a task for it would start a thread. */
    if (task->band->slot.ends_stage && !input_may_block(&job->input) && !look_for_frame(task))
        return job->job->input;
    return NULL;
}

static const char *filter_band(struct job_task *task, struct workspace *workspace)
{
    const struct job *job = task->run->job.job;
    struct band_slot *slot = &task->band->slot;
    double start = monotonic_ms();
    if (!band_filter(slot, workspace, &task->error))
        return job->input;
    task->filter_ms = monotonic_ms() - start;
    return band_encode(slot, workspace, &task->error) ? NULL : job->output;
}

static const char *gather_band(struct job_task *task, struct workspace *workspace)
{
    (void)workspace;
    return band_gather(&task->band->slot, &task->error) ? NULL : task->run->job.job->input;
}

static const char *cut_band(struct job_task *task, struct workspace *workspace)
{
    (void)workspace;
    bool is_cut = make_band(task) && frame_cut_band(task->frame, &task->band->slot, &task->error);
    return is_cut ? NULL : task->run->job.job->input;
}

static const char *write_band(struct job_task *task, struct workspace *workspace)
{
    struct job_state *job = &task->run->job;
    struct band_slot *slot = &task->band->slot;
    bool written = band_write(slot, workspace, &task->error);
    const struct chain *chain = slot->band.chain;
    const struct image *result = &slot->band.destination.image;
    if (written)
        job_advance(job, chain->turn.transposed ? result->width : result->height,
                    chain_lines(chain), slot->ends_stage);
    if (slot->ends_stage)
        frame_close(slot->frame);
    return written ? NULL : job->job->output;
}

/* Keeps a frame and a band a stage, which is all that a job needs while every thread has its own.
 */
static void trim_spares(struct job_run *run)
{
    struct frame *frame = run->spare_frames;
    for (int i = 0; i < STAGES; i++) {
        struct queued_band *band = run->spare_bands[i];
        if (!band)
            continue;
        delete_bands(band->next);
        band->next = NULL;
        struct band_slot *slot = &band->slot;
        if (slot->source_memory.capacity + slot->result_memory.capacity +
                slot->strip.blocks.capacity >
            MAX_SPARE_BYTES)
            band_slot_free(slot);
    }
    if (frame) {
        delete_frames(frame->next);
        frame->next = NULL;
        if (frame_spare_bytes(frame) > MAX_SPARE_BYTES)
            frame_free(frame);
    }
}

static void close_run(struct job_run *run)
{
    delete_frames(run->gathered ? run->gathered : run->frame);
    for (struct queued_band *band = run->queues[STAGE_FINAL].first; band; band = band->next)
        if (band->slot.ends_stage)
            delete_frames(band->slot.frame);
    for (int i = 0; i < STAGES; i++)
        delete_bands(run->queues[i].first);
    file_reader_free(run->file);
    job_end(&run->job);
    trim_spares(run);
}

void task_perform(struct job_task *task, struct workspace *workspace)
{
    if (task->kind == TASK_CLOSE) {
        close_run(task->run);
        return;
    }
    static const char *(*const performers[])(struct job_task *, struct workspace *) = {
        [TASK_OPEN] = open_frame,    [TASK_READ] = read_band, [TASK_FILTER] = filter_band,
        [TASK_GATHER] = gather_band, [TASK_CUT] = cut_band,   [TASK_WRITE] = write_band,
    };
    double start = monotonic_ms();
    task->error_file = performers[task->kind](task, workspace);
    double elapsed = monotonic_ms() - start;
    if (task->kind == TASK_OPEN || task->kind == TASK_READ)
        task->decode_ms = elapsed;
    else if (task->kind == TASK_GATHER || task->kind == TASK_CUT)
        task->filter_ms = elapsed;
    else
        task->encode_ms = elapsed - task->filter_ms;
}

static void make_spare(struct job_run *run, struct queued_band *band)
{
    band->next = run->spare_bands[band->slot.stage];
    run->spare_bands[band->slot.stage] = band;
}

/* Queues the band that a task has made, and says whether that was its stage's last. */
static bool enqueue(struct job_run *run, const struct job_task *task)
{
    struct queued_band *band = task->band;
    if (task->error_file) {
        if (band)
            make_spare(run, band);
        return false;
    }
    struct band_queue *queue = &run->queues[band->slot.stage];
    band->filtered = false;
    band->next = NULL;
    if (queue->first)
        queue->last->next = band;
    else
        queue->first = band;
    queue->last = band;
    queue->count++;
    if (!queue->unfiltered)
        queue->unfiltered = band;
    return band->slot.ends_stage;
}

static void dequeue(struct job_run *run, struct queued_band *band)
{
    struct band_queue *queue = &run->queues[band->slot.stage];
    queue->is_emptied = false;
    queue->first = band->next;
    queue->count--;
    make_spare(run, band);
    if (band->slot.ends_stage && band->slot.stage == STAGE_FINAL) {
        band->slot.frame->next = run->spare_frames;
        run->spare_frames = band->slot.frame;
    }
}

static void settle_input(struct job_run *run, const struct job_task *task)
{
    struct frame *frame = task->frame;
    run->reading = false;
    run->input_ended = task->input_ended || task->error_file;
    run->frame = frame;
    if (task->kind == TASK_READ && enqueue(run, task))
        run->frame = NULL;
    if (task->kind == TASK_READ || run->input_ended)
        return;
    if (frame->first_stage == STAGE_EARLY)
        run->gathered = frame;
    if (run->peak_bytes == 0)
        run->peak_bytes = frame->own_bytes + frame->stages[STAGE_FINAL].band_bytes;
}

void task_settle(struct job_task *task)
{
    struct job_run *run = task->run;
    run->tasks_claimed--;
    if (task->kind == TASK_CLOSE) {
        run->active = false;
        return;
    }
    struct job_result *result = &run->job.result;
    result->decode_ms += task->decode_ms;
    result->filter_ms += task->filter_ms;
    result->encode_ms += task->encode_ms;
    if (task->error_file)
        job_fail(&run->job, task->error_file, &task->error);

    if (task->kind == TASK_OPEN || task->kind == TASK_READ) {
        settle_input(run, task);
        return;
    }
    if (task->kind == TASK_FILTER) {
        task->band->filtered = true;
        result->variants |= task->band->slot.band.ran;
    } else if (task->kind == TASK_CUT) {
        run->queues[STAGE_EARLY].is_emptied = false;
        if (enqueue(run, task))
            run->gathered = NULL;
    } else {
        dequeue(run, task->band);
    }
    if (task->error_file) {
        run->stopped = true;
        input_interrupt(&run->job.input);
    }
}

void run_free(struct job_run *run)
{
    for (int i = 0; i < STAGES; i++)
        delete_bands(run->spare_bands[i]);
    delete_frames(run->spare_frames);
}
