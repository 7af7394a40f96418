#include "batch/frame.h"

#include "batch/convert.h"
#include "batch/workload.h"

/* A program at both ends of our pipes may send a whole frame before it reads any of the result.
 * Frames up to 4096 x 2160 RGBA allow for that; for larger ones, memory counts for more. */
enum { MAX_READ_AHEAD_BYTES = 36 << 20 };

/* Rows of the picture as the chain takes it, yet to be given memory. */
static struct image source_rows(const struct frame *frame, int count)
{
    struct shape shape = frame->target.chain.shape;
    return (struct image){.width = shape.width, .height = count, .layout = shape.layout};
}

static size_t image_bytes(struct image image)
{
    return (size_t)image_row_bytes(&image) * image.height;
}

static struct image whole_output(const struct frame *frame)
{
    const struct picture *picture = &frame->target.picture;
    return (struct image){
        .width = picture->width, .height = picture->height, .layout = picture->layout};
}

static int kept_rows(const struct frame *frame)
{
    const struct chain *chain = &frame->target.chain;
    if (frame->holds_source)
        return chain->shape.height;
    return frame->band_rows < chain->shape.height ? 2 * chain->halo_y : 0;
}

static void plan_bands(struct frame *frame)
{
    const struct chain *chain = &frame->target.chain;
    int height = chain->shape.height;
    size_t row_bytes = image_bytes(source_rows(frame, 1));
    int rows = MIN(ROUND_UP(frame->route.band_rows, writer_strip_rows(frame->writer)), height);
    frame->band_rows = rows;

    /* A band with its two halos, and the copy of them for the next, may outweigh the picture. */
    frame->holds_source = rows < height && (chain->wraps || height <= rows + 4 * chain->halo_y);
    frame->reads_ahead = input_may_block(&frame->job->input) &&
                         output_may_block(frame->job->output) &&
                         row_bytes * height <= MAX_READ_AHEAD_BYTES;
    int source_height = frame->holds_source ? 0 : MIN(rows + 2 * chain->halo_y, height);
    frame->band_bytes = row_bytes * (source_height + 2 * rows);
    frame->own_bytes = reader_picture(frame->reader)->reader_bytes + row_bytes * kept_rows(frame) +
                       (frame->target.turns_upright ? image_bytes(whole_output(frame)) : 0);
}

bool frame_open_input(struct frame *frame, struct job_state *job, struct file_reader *file,
                      struct engine *engine, double pictures_left, struct gpufilter_error *error)
{
    frame->job = job;
    frame->reader = file_reader_next(file, error);
    if (!frame->reader)
        return false;
    struct picture *input = reader_picture(frame->reader);
    job->result.used_libjpeg = input->format == FORMAT_JPEG;
    struct target *target = &frame->target;
    if (!target_init(target, job, input, error))
        return false;
    job->result.shape = target->chain.shape;
    struct workload workload =
        estimate_workload(job->options, input, &target->picture, pictures_left);
    if (!engine_route(engine, &target->chain, workload, &frame->route, error))
        return false;
    job->result.route = frame->route;
    return true;
}

bool frame_open_writer(struct frame *frame, struct gpufilter_error *error)
{
    if (!job_accept_loss(frame->job, reader_picture(frame->reader)->loss, error))
        return false;
    struct picture *picture = &frame->target.picture;
    struct write_options options = job_write_options(frame->job, picture->format);
    frame->writer = writer_open(spool_sink(&frame->spool), picture, &options, error);
    metadata_free(&picture->metadata);
    if (frame->writer)
        plan_bands(frame);
    return frame->writer != NULL;
}

static bool take_frame_memory(struct frame *frame, struct gpufilter_error *error)
{
    frame->kept = source_rows(frame, kept_rows(frame));
    frame->upright = whole_output(frame);
    return image_place(&frame->kept, &frame->kept_memory, error) &&
           (!frame->target.turns_upright ||
            image_place(&frame->upright, &frame->upright_memory, error));
}

/* Fills `source`, whose first row is the picture's row `top`, from the first row not yet read. */
static bool read_rows(struct frame *frame, const struct image *source, int top,
                      struct workspace *workspace, struct gpufilter_error *error)
{
    int end = top + source->height;
    while (frame->rows_read < end) {
        int count = MIN(end - frame->rows_read, frame->band_rows);
        struct image rows = image_rows(source, frame->rows_read - top, count);
        struct image stored = rows;
        stored.layout = frame->target.input_layout;
        bool converts = stored.layout != rows.layout;
        if (converts && !image_place(&stored, &workspace->pixels, error))
            return false;
        if (!reader_read(frame->reader, &stored, error))
            return false;
        if (converts)
            convert_ink(&rows, &stored);
        frame->rows_read += count;
    }
    return true;
}

/* Gives the band its own copy of the rows from `top` to `end`, to outlive its neighbours. */
static bool read_own_source(struct frame *frame, struct band_slot *slot, int top, int end,
                            struct workspace *workspace, struct gpufilter_error *error)
{
    struct image *source = &slot->band.source;
    int halo = frame->target.chain.halo_y;
    int most_rows = MIN(frame->band_rows + 2 * halo, frame->target.chain.shape.height);
    *source = source_rows(frame, most_rows); /* the same for every band, so it never has to grow */
    if (!image_place(source, &slot->source_memory, error))
        return false;
    source->height = end - top;
    slot->band.source_top = top;

    frame->kept.height = frame->rows_read - top;
    image_copy(source, &frame->kept);
    if (!read_rows(frame, source, top, workspace, error))
        return false;
    if (!slot->ends_frame) {
        int next_top = MAX(frame->next_top - halo, 0);
        struct image shared = image_rows(source, next_top - top, end - next_top);
        image_copy(&frame->kept, &shared);
    }
    return true;
}

static bool finish_reading(struct frame *frame, struct gpufilter_error *error)
{
    struct picture *input = reader_picture(frame->reader);
    if (!reader_finish(frame->reader, error) || !job_accept_loss(frame->job, input->loss, error) ||
        !target_take_late_metadata(&frame->target, frame->job, input, &frame->late, error))
        return false;
    job_note_dropped_blocks(frame->job, frame->late.drops_blocks);
    reader_free(frame->reader);
    frame->reader = NULL;
    return true;
}

bool frame_read_band(struct frame *frame, struct band_slot *slot, struct workspace *workspace,
                     struct gpufilter_error *error)
{
    const struct chain *chain = &frame->target.chain;
    int height = chain->shape.height;
    int top = frame->next_top, rows = MIN(frame->band_rows, height - top);
    if (top == 0 && !take_frame_memory(frame, error))
        return false;
    frame->next_top += rows;
    slot->frame = frame;
    slot->ends_frame = frame->next_top == height;
    slot->band = (struct band){.destination = source_rows(frame, rows), .destination_top = top};
    slot->band.destination.layout = chain->output_layout;

    int end = chain->wraps ? height : MIN(frame->next_top + chain->halo_y, height);
    if (frame->holds_source) {
        slot->band.source = image_rows(&frame->kept, 0, end);
        if (!read_rows(frame, &slot->band.source, 0, workspace, error))
            return false;
    } else if (!read_own_source(frame, slot, MAX(top - chain->halo_y, 0), end, workspace, error)) {
        return false;
    }
    return !slot->ends_frame || finish_reading(frame, error);
}

bool band_filter(struct band_slot *slot, struct workspace *workspace, variant_set *ran,
                 struct gpufilter_error *error)
{
    const struct frame *frame = slot->frame;
    const struct target *target = &frame->target;
    if (!workspace->worker)
        workspace->worker = engine_worker_new(workspace->engine, error);
    if (!workspace->worker)
        return false;

    struct image *filtered = &slot->band.destination, *result = &slot->strip.rows;
    *result = *filtered;
    result->layout = target->picture.layout;
    slot->strip.top = slot->band.destination_top;
    bool converts = result->layout != filtered->layout;
    if (!image_place(result, &slot->result_memory, error) ||
        !image_place(filtered, converts ? &workspace->pixels : &slot->result_memory, error) ||
        !engine_filter_band(workspace->worker, &target->chain, &frame->route, &slot->band, ran,
                            error))
        return false;
    if (converts)
        convert_to_opaque(result, filtered, frame->job->options->background);
    if (target->turns_upright)
        convert_upright(&frame->upright, result, slot->strip.top, target->chain.shape.orientation);
    return true;
}

bool band_encode(struct band_slot *slot, struct workspace *workspace, struct gpufilter_error *error)
{
    const struct frame *frame = slot->frame;
    return frame->target.turns_upright ||
           writer_encode(frame->writer, &slot->strip, &workspace->encoder, error);
}

bool band_write(struct band_slot *slot, struct workspace *workspace, struct gpufilter_error *error)
{
    struct frame *frame = slot->frame;
    frame->spool.output = frame->job->output;
    if (frame->target.turns_upright) {
        /* Any row may depend on the last band, so the whole picture goes out with that. */
        if (!slot->ends_frame)
            return true;
        slot->strip.rows = frame->upright;
        slot->strip.top = 0;
        if (!writer_encode(frame->writer, &slot->strip, &workspace->encoder, error))
            return false;
    }
    if (!writer_put(frame->writer, &slot->strip, error))
        return false;
    return !slot->ends_frame ||
           (writer_finish(frame->writer, &frame->late, error) && spool_flush(&frame->spool, error));
}

void frame_close(struct frame *frame)
{
    reader_free(frame->reader);
    writer_free(frame->writer);
    target_free(&frame->target);
    metadata_free(&frame->late);
    spool_free(&frame->spool);
    *frame =
        (struct frame){.kept_memory = frame->kept_memory, .upright_memory = frame->upright_memory};
}

void frame_free(struct frame *frame)
{
    frame_close(frame);
    buffer_free(&frame->kept_memory);
    buffer_free(&frame->upright_memory);
}

void band_slot_free(struct band_slot *slot)
{
    buffer_free(&slot->source_memory);
    buffer_free(&slot->result_memory);
    buffer_free(&slot->strip.encoded);
}

void workspace_free(struct workspace *workspace)
{
    if (workspace->worker)
        engine_worker_free(workspace->worker);
    buffer_free(&workspace->pixels);
    buffer_free(&workspace->encoder);
}
