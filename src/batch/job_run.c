#include "batch/job_run.h"

#include "base/clock.h"

#include <math.h>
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

void run_start(struct job_run *run, const struct job *job, struct outlook outlook,
               struct reporter *reporter)
{
    *run = (struct job_run){
        .active = true,
        .outlook = outlook,
        .spare_bands = {run->spare_bands[STAGE_EARLY], run->spare_bands[STAGE_FINAL]},
        .spare_frames = run->spare_frames};
    job_begin(&run->job, job, reporter);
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
    return count < run->outlook.threads + 2 &&
           (count < 2 || (count + 1) * frame->stages[stage].band_bytes <= MAX_BYTES_IN_FLIGHT);
}

static bool can_take_rows(const struct job_run *run, const struct frame *frame,
                          enum stage_index stage)
{
    return run->queues[stage].count == 0 || !stage_must_drain(&frame->stages[stage]);
}

enum action_kind run_next_input_action(const struct job_run *run)
{
    if (!run->active || run->reading || run->input_ended || run->stopped)
        return ACTION_NONE;
    if (!run->frame)
        return run->gathered ? ACTION_NONE : ACTION_OPEN;
    enum stage_index stage = run->frame->first_stage;
    bool may_read = has_room(run, run->frame, stage) || must_read_ahead(run);
    return may_read && can_take_rows(run, run->frame, stage) ? ACTION_READ : ACTION_NONE;
}

static bool can_empty(const struct band_queue *queue)
{
    return queue->first && queue->first->filtered && !queue->is_emptied;
}

static enum action_kind next_gathering_action(const struct job_run *run)
{
    const struct band_queue *early = &run->queues[STAGE_EARLY];
    if (!run->gathered || early->is_emptied)
        return ACTION_NONE;
    if (stage_has_rows(&run->gathered->stages[STAGE_FINAL]))
        return has_room(run, run->gathered, STAGE_FINAL) ? ACTION_CUT : ACTION_NONE;
    return can_empty(early) && can_take_rows(run, run->gathered, STAGE_FINAL) ? ACTION_GATHER
                                                                              : ACTION_NONE;
}

enum action_kind run_next_action(const struct job_run *run)
{
    const struct band_queue *early = &run->queues[STAGE_EARLY], *final = &run->queues[STAGE_FINAL];
    if (!run->active)
        return ACTION_NONE;
    if (!run->stopped) {
        bool would_stall = run->outlook.threads == 1 && must_read_ahead(run);
        if (can_empty(final) && !would_stall)
            return ACTION_WRITE;
        if (final->unfiltered)
            return ACTION_FILTER;
        enum action_kind gathering = next_gathering_action(run);
        if (gathering != ACTION_NONE)
            return gathering;
        if (early->unfiltered)
            return ACTION_FILTER;
        if (!run->input_ended)
            return run_next_input_action(run);
    }
    return run->actions_claimed == 0 ? ACTION_CLOSE : ACTION_NONE;
}

static struct queued_band *take_spare_band(struct job_run *run, enum stage_index stage)
{
    struct queued_band *band = run->spare_bands[stage];
    if (band)
        run->spare_bands[stage] = band->next;
    return band;
}

void action_claim(struct action *action, struct job_run *run, enum action_kind kind)
{
    *action = (struct action){.kind = kind, .run = run};
    struct band_queue *early = &run->queues[STAGE_EARLY], *final = &run->queues[STAGE_FINAL];
    run->actions_claimed++;
    if (kind == ACTION_OPEN) {
        run->reading = true;
        action->frame = run->spare_frames;
        if (action->frame) {
            run->spare_frames = action->frame->next;
            action->frame->next = NULL;
        }
    } else if (kind == ACTION_READ) {
        run->reading = true;
        action->frame = run->frame;
        action->band = take_spare_band(run, run->frame->first_stage);
    } else if (kind == ACTION_FILTER) {
        struct band_queue *queue = final->unfiltered ? final : early;
        action->band = queue->unfiltered;
        queue->unfiltered = action->band->next;
    } else if (kind == ACTION_CUT) {
        early->is_emptied = true;
        action->frame = run->gathered;
        action->band = take_spare_band(run, STAGE_FINAL);
    } else if (kind == ACTION_GATHER || kind == ACTION_WRITE) {
        struct band_queue *queue = kind == ACTION_WRITE ? final : early;
        queue->is_emptied = true;
        action->band = queue->first;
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
static bool look_for_frame(struct action *action)
{
    bool has_frame;
    if (!job_seek_picture(&action->run->job, &has_frame, &action->error))
        return false;
    action->input_ended = !has_frame;
    return true;
}

/* These return the side that they failed on. */
static enum job_side open_frame(struct action *action, struct workspace *workspace)
{
    struct job_run *run = action->run;
    struct job_state *job = &run->job;
    struct gpufilter_error *error = &action->error;
    if (!run->is_open && job_skip_if_done(job))
        action->input_ended = true;
    else if (run->is_open ? !look_for_frame(action) : !job_open_input(job, NULL, error))
        return SIDE_INPUT;
    run->is_open = true;
    if (action->input_ended)
        return SIDE_NONE;

    struct frame *frame = action->frame ? action->frame : calloc(1, sizeof *frame);
    action->frame = frame;
    struct outlook outlook = run->outlook;
    outlook.pictures_left =
        fmax(outlook.pictures_left, job->file ? (double)job->file->pictures + 1 : 1);
    outlook.pictures_expected = fmax(outlook.pictures_expected, outlook.pictures_left);
    if (!frame)
        (void)FAIL_NO_MEMORY(error);
    if (!frame || !frame_open_input(frame, job, workspace->engine, outlook, error))
        return SIDE_INPUT;
    action->input_ended = job->job->output.medium == MEDIUM_NONE;
    return action->input_ended ? SIDE_NONE : frame_open_output(frame, error);
}

/* Gives the action a band, unless it has a spare one. */
static bool make_band(struct action *action)
{
    if (!action->band)
        action->band = calloc(1, sizeof *action->band);
    return action->band || FAIL_NO_MEMORY(&action->error);
}

static enum job_side read_band(struct action *action, struct workspace *workspace)
{
    const struct job_state *job = &action->run->job;
    if (!make_band(action) ||
        !frame_read_band(action->frame, &action->band->slot, workspace, &action->error))
        return SIDE_INPUT;
    /* Where that cannot wait, learn of the end now: an action for it would start a thread. */
    if (action->band->slot.ends_stage && !job->input.may_block && !look_for_frame(action))
        return SIDE_INPUT;
    return SIDE_NONE;
}

static enum job_side filter_band(struct action *action, struct workspace *workspace)
{
    struct band_slot *slot = &action->band->slot;
    double start = monotonic_ms();
    if (!band_filter(slot, workspace, &action->error))
        return SIDE_INPUT;
    action->filter_ms = monotonic_ms() - start;
    return band_encode(slot, workspace, &action->error) ? SIDE_NONE : SIDE_OUTPUT;
}

static enum job_side gather_band(struct action *action, struct workspace *workspace)
{
    (void)workspace;
    return band_gather(&action->band->slot, &action->error) ? SIDE_NONE : SIDE_INPUT;
}

static enum job_side cut_band(struct action *action, struct workspace *workspace)
{
    (void)workspace;
    bool is_cut =
        make_band(action) && frame_cut_band(action->frame, &action->band->slot, &action->error);
    return is_cut ? SIDE_NONE : SIDE_INPUT;
}

static enum job_side write_band(struct action *action, struct workspace *workspace)
{
    struct job_state *job = &action->run->job;
    struct band_slot *slot = &action->band->slot;
    bool written = band_write(slot, workspace, &action->error);
    const struct chain *chain = slot->band.chain;
    const struct image *result = &slot->band.destination.image;
    if (written)
        job_advance(job, chain->turn.transposed ? result->width : result->height,
                    chain_lines(chain), slot->ends_stage);
    if (slot->ends_stage)
        frame_close(slot->frame);
    return written ? SIDE_NONE : SIDE_OUTPUT;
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
                slot->strip.coefficients.capacity >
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
    job_end(&run->job);
    trim_spares(run);
}

void action_perform(struct action *action, struct workspace *workspace)
{
    if (action->kind == ACTION_CLOSE) {
        close_run(action->run);
        return;
    }
    static enum job_side (*const performers[])(struct action *, struct workspace *) = {
        [ACTION_OPEN] = open_frame,    [ACTION_READ] = read_band, [ACTION_FILTER] = filter_band,
        [ACTION_GATHER] = gather_band, [ACTION_CUT] = cut_band,   [ACTION_WRITE] = write_band,
    };
    double start = monotonic_ms();
    action->failed = performers[action->kind](action, workspace);
    double elapsed = monotonic_ms() - start;
    if (action->kind == ACTION_OPEN || action->kind == ACTION_READ)
        action->decode_ms = elapsed;
    else if (action->kind == ACTION_GATHER || action->kind == ACTION_CUT)
        action->filter_ms = elapsed;
    else
        action->encode_ms = elapsed - action->filter_ms;
}

static void make_spare(struct job_run *run, struct queued_band *band)
{
    band->next = run->spare_bands[band->slot.stage];
    run->spare_bands[band->slot.stage] = band;
}

/* Queues the band that an action has made, and says whether that was its stage's last. */
static bool enqueue(struct job_run *run, const struct action *action)
{
    struct queued_band *band = action->band;
    if (action->failed) {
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

static void settle_input(struct job_run *run, const struct action *action)
{
    struct frame *frame = action->frame;
    run->reading = false;
    run->input_ended = action->input_ended || action->failed;
    run->frame = frame;
    if (action->kind == ACTION_READ && enqueue(run, action))
        run->frame = NULL;
    if (action->kind == ACTION_READ || run->input_ended)
        return;
    if (frame->first_stage == STAGE_EARLY)
        run->gathered = frame;
    if (run->peak_bytes == 0)
        run->peak_bytes = frame->own_bytes + frame->stages[STAGE_FINAL].band_bytes;
}

void action_settle(struct action *action)
{
    struct job_run *run = action->run;
    run->actions_claimed--;
    if (action->kind == ACTION_CLOSE) {
        run->active = false;
        return;
    }
    struct job_result *result = &run->job.result;
    result->decode_ms += action->decode_ms;
    result->filter_ms += action->filter_ms;
    result->encode_ms += action->encode_ms;
    if (action->failed)
        job_fail(&run->job, action->failed, &action->error);

    if (action->kind == ACTION_OPEN || action->kind == ACTION_READ) {
        settle_input(run, action);
        return;
    }
    if (action->kind == ACTION_FILTER) {
        action->band->filtered = true;
        result->variants |= action->band->slot.band.ran;
    } else if (action->kind == ACTION_CUT) {
        run->queues[STAGE_EARLY].is_emptied = false;
        if (enqueue(run, action))
            run->gathered = NULL;
    } else {
        dequeue(run, action->band);
    }
    if (action->failed) {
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
