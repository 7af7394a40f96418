#include "batch/frame.h"

#include "batch/gpu_job.h"
#include "graph/forecast.h"

#include <stdlib.h>

/* A program at both ends of our pipes may send a whole frame before it reads any of the result.
 * Frames up to 4096 x 2160 RGBA allow for that; for larger ones, memory counts for more. */
enum { MAX_READ_AHEAD_BYTES = 36 << 20 };

static struct interval all_lines(const struct chain *chain)
{
    return (struct interval){0, chain_lines(chain)};
}

/* A band that is written at once must be whole strips. After strong shrinking those need so many
 * rows that it is better to collect the output. */
static bool should_hold_output(const struct chain *chain, int strip_rows)
{
    enum { HARMLESS_BYTES = 4 << 20 };
    if (!chain_keeps_row_order(chain))
        return true;
    int lines = chain_lines(chain);
    double source_bytes = (double)image_bytes(
        shape_rows(chain->input, chain_rows_for(chain, all_lines(chain)).count));
    double strip_bytes = source_bytes * MIN(strip_rows - 1, lines) / lines;
    return chain->changes_size && strip_bytes > HARMLESS_BYTES &&
           strip_bytes > (double)image_bytes(shape_rows(chain->output, lines));
}

/* With the nodes before `split`, if any, as the early stage. */
static void plan_stages(struct frame *frame, int split)
{
    const struct chain *chain = &frame->target.chain;
    struct chain final = split ? chain_part(chain, split, chain->node_count) : *chain;
    bool on_gpu = frame->route.wants_gpu;
    int early_lines = 0, final_lines = band_lines_for(&final, frame->workload, on_gpu);
    const struct job *job = frame->job->job;
    if (!split && job->input.pixels && array_is_one_band(chain, job->input.pixels))
        final_lines = chain_lines(chain);
    int strip_rows = frame->writer ? writer_strip_rows(frame->writer) : 1;
    bool holds_output = should_hold_output(&final, strip_rows);
    frame->whole.image = shape_rows(chain->output, holds_output ? chain->output.height : 0);
    if (job->output.pixels)
        frame->whole = *job->output.pixels;
    if (!holds_output)
        final_lines = ROUND_UP(final_lines, strip_rows);
    if (split) {
        struct chain early = chain_part(chain, 0, split);
        early_lines = band_lines_for(&early, frame->workload, on_gpu);
        stage_plan(&frame->stages[STAGE_EARLY], early, chain_rows_for(&final, all_lines(&final)),
                   early_lines, 0, frame->reads_ahead);
    }
    stage_plan(&frame->stages[STAGE_FINAL], final, all_lines(&final), final_lines, early_lines,
               frame->reads_ahead);
    frame->first_stage = split ? STAGE_EARLY : STAGE_FINAL;
    if (job->input.pixels)
        stage_use_array(&frame->stages[frame->first_stage], job->input.pixels);
}

static size_t largest_source(const struct frame *frame)
{
    size_t most = 0;
    for (const struct stage *stage = frame->stages + frame->first_stage;
         stage < frame->stages + STAGES; stage++)
        most = MAX(most, image_bytes(shape_rows(stage->chain.input, stage->most_rows)));
    return most;
}

/* The early stage's results must come row by row. */
static bool can_split(const struct frame *frame, int split)
{
    const struct chain *chain = &frame->target.chain;
    return !chain->wraps && !frame->reads_ahead &&
           (chain->region_count == 0 || split >= chain->regional_end) &&
           orientation_is_upright(chain_part(chain, 0, split).turn);
}

/* Where the smallest bands are left, if they are large and that helps; else 0. */
static int split_for_shrinking(struct frame *frame)
{
    enum { SMALL_BAND_BYTES = 2 << 20 };
    const struct chain *chain = &frame->target.chain;
    plan_stages(frame, 0);
    size_t least = largest_source(frame) / 4 * 3;
    if (least < SMALL_BAND_BYTES)
        return 0;
    int best = 0;
    for (int split = MAX(chain->regional_end, 1);
         split < chain->node_count && can_split(frame, split); split++) {
        plan_stages(frame, split);
        if (largest_source(frame) < least) {
            least = largest_source(frame);
            best = split;
        }
    }
    return best;
}

/* Before the last wide blur, so that no band filters its halo again; else 0. */
static int split_for_memos(const struct frame *frame)
{
    const struct chain *chain = &frame->target.chain;
    for (int split = chain->node_count - 1; split > 0 && !frame->route.wants_gpu; split--) {
        struct chain rest = chain_part(chain, split, chain->node_count);
        if (chain_can_use_memos(&rest) && can_split(frame, split))
            return split;
    }
    return 0;
}

static void choose_stages(struct frame *frame)
{
    /* A statistic must come first in its stage, whose bands then share its picture and table. */
    int statistic = chain_last_statistic(&frame->target.chain);
    if (statistic >= 0) {
        bool splits = statistic > 0 && !frame->route.wants_gpu && can_split(frame, statistic);
        plan_stages(frame, splits ? statistic : 0);
        return;
    }
    int split = frame->target.chain.changes_size ? split_for_shrinking(frame) : 0;
    plan_stages(frame, split ? split : split_for_memos(frame));
}

/* With the region itself, whose blocks are coded from pixels even if its steps need none. */
static struct rectangle region_source(const struct chain *chain, int region)
{
    struct rectangle needed = chain->regions[region];
    int size = chain->size_count ? chain->region_sizes[region] : 0;
    for (int i = chain->node_count - 1; i >= 0; i--)
        needed = node_needs(chain_node(chain, size, i), &needed);
    return rectangle_union(area_inside(needed, chain->input), chain->regions[region]);
}

static bool plan_kept_coefficients(struct frame *frame, struct gpufilter_error *error)
{
    const struct chain *chain = &frame->target.chain;
    struct stage *stage = &frame->stages[STAGE_FINAL];
    int count = chain->region_count;
    frame->region_sources = calloc(MAX(count, 1), sizeof *frame->region_sources);
    if (!frame->region_sources)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < count; i++)
        frame->region_sources[i] = region_source(chain, i);
    if (!reader_keep_coefficients(frame->target.reader,
                                  (struct areas){frame->region_sources, count}, stage->most_rows,
                                  &frame->coefficient_memory, error))
        return false;
    stage->band_bytes += reader_coefficient_bytes(frame->target.reader, stage->band_lines);
    return true;
}

/* Beside the bands that the scheduler counts. A statistic may put whole pictures between nodes. */
static size_t stage_held_bytes(const struct frame *frame, const struct stage *stage)
{
    size_t bytes = image_bytes(shape_rows(stage->chain.input, stage->kept_rows));
    if (chain_is_one_band(&stage->chain, frame->route.wants_gpu))
        bytes += chain_scratch_bytes(&stage->chain, &host_device) +
                 (stage == &frame->stages[STAGE_EARLY] ? stage->band_bytes : 0);
    return bytes;
}

static bool plan_bands(struct frame *frame, struct gpufilter_error *error)
{
    const struct chain *chain = &frame->target.chain;
    struct reader *reader = frame->target.reader;
    frame->reads_ahead =
        frame->job->input.may_block && frame->writer && output_may_block(frame->job->output) &&
        image_bytes(shape_rows(chain->input, chain->input.height)) <= MAX_READ_AHEAD_BYTES;
    choose_stages(frame);
    if (frame->target.keeps_coefficients && !plan_kept_coefficients(frame, error))
        return false;
    frame->own_bytes = reader ? reader_picture(reader)->reader_bytes : 0;
    frame->own_bytes += profile_bytes(frame->target.conversion);
    if (frame->writer)
        frame->own_bytes += writer_held_bytes(frame->writer) + image_bytes(frame->whole.image);
    for (const struct stage *stage = frame->stages + frame->first_stage;
         stage < frame->stages + STAGES; stage++)
        frame->own_bytes += stage_held_bytes(frame, stage);
    return true;
}

static double seconds_at(double nanoseconds_a_sample, struct shape shape)
{
    return nanoseconds_a_sample * 1e-9 * (double)image_bytes(shape_rows(shape, shape.height));
}

/* What the codecs will cost, for the engine to weigh against starting a GPU. */
static struct workload estimate_workload(const struct job_state *job, struct outlook outlook)
{
    const struct job_result *plan = &job->result;
    double decoding = 0, encoding = 0, writing = 0;
    if (plan->input_format != FORMAT_NONE)
        decoding = seconds_at(format_decode_cost(plan->input_format), plan->input);
    if (plan->format != FORMAT_NONE) {
        encoding = seconds_at(format_encode_cost(plan->format, job->options->write.compression),
                              plan->output);
        writing = seconds_at(format_serial_encode_cost(plan->format), plan->output);
    }
    return (struct workload){.threads = outlook.threads,
                             .pictures_left = outlook.pictures_left,
                             .codec_seconds = decoding + encoding,
                             .unshared_seconds = MAX(decoding, writing)};
}

bool frame_open_input(struct frame *frame, struct job_state *job, struct engine *engine,
                      struct outlook outlook, struct gpufilter_error *error)
{
    struct target *target = &frame->target;
    frame->job = job;
    if (job->file)
        file_reader_set_threads(job->file, (int)(outlook.threads / MAX(outlook.pictures_left, 1)));
    if (!target_open(target, job, engine, error))
        return false;
    if (job->job->output.medium == MEDIUM_NONE)
        return true;
    if (engine_device(engine) == DEVICE_AUTO && outlook.pictures_left > 1 &&
        gpu_job_may_suit(job->job))
        job->halves = gpu_job_halves(job, target, outlook.pictures_left >= outlook.threads);
    struct workload expected = frame->workload = estimate_workload(job, outlook);
    expected.pictures_left = outlook.pictures_expected;
    if (!engine_route(engine, &target->chain, expected, &frame->route, error))
        return false;
    job->result.route = frame->route;
    return true;
}

enum job_side frame_open_output(struct frame *frame, struct gpufilter_error *error)
{
    enum job_side failed = SIDE_NONE;
    if (job_encodes(frame->job->job))
        failed = target_open_writer(&frame->target, frame->job, spool_sink(&frame->spool),
                                    &frame->writer, error);
    return failed || plan_bands(frame, error) ? failed : SIDE_OUTPUT;
}

static bool finish_reading(struct frame *frame, struct gpufilter_error *error)
{
    struct reader *reader = frame->target.reader;
    if (reader && !reader_finish(reader, error))
        return false;
    if (reader && frame->job->halves.decodes && !reader_gpu_decoder(reader))
        frame->job->halves = (struct gpu_halves){0};
    return target_end_input(&frame->target, frame->job, error);
}

static bool cut_band(struct frame *frame, enum stage_index index, struct band_slot *slot,
                     struct reader *reader, struct buffer *scratch, struct gpufilter_error *error)
{
    struct stage *stage = &frame->stages[index];
    if (!stage_cut_band(stage, &slot->band, &slot->source_memory, reader, scratch, error))
        return false;
    slot->frame = frame;
    slot->stage = index;
    slot->ends_stage = stage_has_ended(stage);
    return true;
}

static bool is_held_whole(const struct frame *frame)
{
    return frame->whole.image.height > 0;
}

static bool take_coefficients(struct frame *frame, struct band_slot *slot,
                              struct gpufilter_error *error)
{
    const struct view *result = &slot->band.destination;
    return reader_take_coefficients(frame->target.reader,
                                    (struct interval){result->top, result->image.height},
                                    &slot->strip.coefficients, error);
}

bool frame_read_band(struct frame *frame, struct band_slot *slot, struct workspace *workspace,
                     struct gpufilter_error *error)
{
    if (is_held_whole(frame) && !frame->whole.image.pixels &&
        !image_place(&frame->whole.image, &frame->whole_memory, error))
        return false;
    return cut_band(frame, frame->first_stage, slot, frame->target.reader, &workspace->pixels,
                    error) &&
           (!frame->target.keeps_coefficients || take_coefficients(frame, slot, error)) &&
           (!slot->ends_stage || finish_reading(frame, error));
}

bool band_gather(struct band_slot *slot, struct gpufilter_error *error)
{
    return stage_add_rows(&slot->frame->stages[STAGE_FINAL], &slot->band.destination, error);
}

bool frame_cut_band(struct frame *frame, struct band_slot *slot, struct gpufilter_error *error)
{
    return cut_band(frame, STAGE_FINAL, slot, NULL, NULL, error);
}

/* Only the part of the band that holds all the blocks that regions touch, if there are any. */
static bool filter_changed_part(struct band_slot *slot, struct engine_worker *worker,
                                struct gpufilter_error *error)
{
    struct request part = slot->band;
    struct rectangle area = writer_changed_part(slot->frame->writer, view_area(&part.destination));
    if (area.width == 0)
        return true;
    part.destination = view_part(&part.destination, area);
    bool ok = engine_filter_band(worker, &slot->frame->route, &part, error);
    slot->band.ran = part.ran;
    return ok;
}

bool band_filter(struct band_slot *slot, struct workspace *workspace, struct gpufilter_error *error)
{
    const struct frame *frame = slot->frame;
    if (!workspace->worker)
        workspace->worker = engine_worker_new(workspace->engine, error);
    if (!workspace->worker)
        return false;
    struct view *result = &slot->band.destination;
    if (is_held_whole(frame) && slot->stage == STAGE_FINAL)
        *result = view_part(&frame->whole, view_area(result));
    else if (!image_place(&result->image, &slot->result_memory, error))
        return false;
    if (frame->target.keeps_coefficients)
        return filter_changed_part(slot, workspace->worker, error);
    return engine_filter_band(workspace->worker, &frame->route, &slot->band, error);
}

static bool encode(struct band_slot *slot, const struct view *rows, struct workspace *workspace,
                   struct gpufilter_error *error)
{
    slot->strip.rows = rows->image;
    slot->strip.top = rows->top;
    return writer_encode(slot->frame->writer, &slot->strip, &workspace->encoder, error);
}

bool band_encode(struct band_slot *slot, struct workspace *workspace, struct gpufilter_error *error)
{
    return slot->stage == STAGE_EARLY || is_held_whole(slot->frame) ||
           encode(slot, &slot->band.destination, workspace, error);
}

bool band_write(struct band_slot *slot, struct workspace *workspace, struct gpufilter_error *error)
{
    struct frame *frame = slot->frame;
    if (!frame->writer)
        return true;
    frame->spool.output = frame->job->output;
    /* Any row may depend on the last band, so the whole picture goes out with that. */
    if (is_held_whole(frame) && !slot->ends_stage)
        return true;
    if ((is_held_whole(frame) && !encode(slot, &frame->whole, workspace, error)) ||
        !writer_put(frame->writer, &slot->strip, error))
        return false;
    return !slot->ends_stage || (writer_finish(frame->writer, &frame->target.late, error) &&
                                 spool_flush(&frame->spool, error));
}

void frame_close(struct frame *frame)
{
    writer_free(frame->writer);
    target_free(&frame->target);
    spool_free(&frame->spool);
    free(frame->region_sources);
    struct frame closed = {.coefficient_memory = frame->coefficient_memory,
                           .whole_memory = frame->whole_memory};
    for (int i = 0; i < STAGES; i++) {
        stage_close(&frame->stages[i]);
        closed.stages[i].kept_memory = frame->stages[i].kept_memory;
    }
    *frame = closed;
}

size_t frame_spare_bytes(const struct frame *frame)
{
    size_t bytes = frame->coefficient_memory.capacity + frame->whole_memory.capacity;
    for (int i = 0; i < STAGES; i++)
        bytes += frame->stages[i].kept_memory.capacity;
    return bytes;
}

void frame_free(struct frame *frame)
{
    frame_close(frame);
    buffer_free(&frame->coefficient_memory);
    buffer_free(&frame->whole_memory);
    for (int i = 0; i < STAGES; i++)
        buffer_free(&frame->stages[i].kept_memory);
}

void band_slot_free(struct band_slot *slot)
{
    buffer_free(&slot->source_memory);
    buffer_free(&slot->result_memory);
    buffer_free(&slot->strip.coefficients);
    buffer_free(&slot->strip.encoded);
}

void workspace_free(struct workspace *workspace)
{
    if (workspace->worker)
        engine_worker_free(workspace->worker);
    buffer_free(&workspace->pixels);
    buffer_free(&workspace->encoder);
    queue_free(workspace->courier);
    buffer_free(&workspace->cargo);
}
