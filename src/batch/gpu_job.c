#include "batch/gpu_job.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Larger pictures stream through the CPU in bands. The largest that is taken needs 3 GB on the GPU,
 * and on the host the file, or the pixels of a half that the CPU does. */
enum { MAX_PIXELS = 1 << 27, MAX_FILE_BYTES = 64 << 20, MAX_HOST_PIXEL_BYTES = 64 << 20 };

bool gpu_job_may_suit(const struct job *job, const struct pipeline_options *options)
{
    if (job->input_bytes == 0 || options->read.raw_width > 0 || options->read.page > 0)
        return false;
    const char *dot = strrchr(job->input, '.');
    enum format named = dot ? format_from_extension(dot + 1) : FORMAT_NONE;
    return job->format == FORMAT_JPEG || named == FORMAT_JPEG || named == FORMAT_NONE ||
           options->codec == CODEC_GPU;
}

static size_t shape_bytes(struct shape shape)
{
    return image_bytes(shape_rows(shape, shape.height));
}

static bool fits_gpu(const struct chain *chain)
{
    for (int i = 0; i <= chain->node_count; i++) {
        struct shape shape = i < chain->node_count ? chain->nodes[i].input : chain->output;
        if ((int64_t)shape.width * shape.height > MAX_PIXELS)
            return false;
    }
    return true;
}

struct gpu_halves gpu_job_halves(const struct pipeline_options *options, struct reader *reader,
                                 const struct target *target, size_t jobs_left,
                                 struct jpeg_encoding *encoding)
{
    const struct chain *chain = &target->chain;
    if (target->keeps_blocks || !fits_gpu(chain))
        return (struct gpu_halves){0};
    struct gpu_halves halves = {
        jpeg_reader_can_pack(reader),
        jpeg_is_joined(&options->write) &&
            jpeg_encoding_init(encoding, &target->picture, options->write.quality)};
    if (halves.decodes == halves.encodes)
        return halves;
    /* The CPU's half is one thread's work, and its pixels must cross the bus. */
    size_t coded = shape_bytes(halves.decodes ? chain->input : chain->output);
    size_t crossing = shape_bytes(halves.decodes ? chain->output : chain->input);
    bool pays = crossing <= 2 * coded && jobs_left >= (size_t)options->threads;
    bool is_taken = crossing + reader_picture(reader)->reader_bytes <= MAX_HOST_PIXEL_BYTES &&
                    (pays || options->codec == CODEC_GPU);
    return is_taken ? halves : (struct gpu_halves){0};
}

static bool read_pixels(struct gpu_picture *picture, struct reader *reader,
                        struct gpufilter_error *error)
{
    struct image rows = gpu_picture_rows(picture->chain->input, NULL);
    if (!buffer_reserve(&picture->memory, (size_t)rows.stride * rows.height, error))
        return false;
    rows.pixels = picture->memory.data;
    return reader_read(reader, &rows, error) && reader_finish(reader, error);
}

static struct remarks remarks_so_far(const struct gpu_job *job, const char *loss)
{
    return (struct remarks){job->state.held_warnings.size, loss};
}

static bool prepare_picture(struct gpu_job *job, struct reader *reader, size_t jobs_left,
                            struct engine *engine, struct gpufilter_error *error)
{
    struct job_state *state = &job->state;
    struct gpu_picture *picture = &job->picture;
    struct picture *input = reader_picture(reader);
    picture->chain = &job->target.chain;
    if (!target_init(&job->target, state, input, error) ||
        !engine_check_chain(engine, picture->chain, error))
        return false;
    job->on_header = remarks_so_far(job, input->loss);
    state->halves =
        gpu_job_halves(state->options, reader, &job->target, jobs_left, &picture->task.encoding);
    bool is_read =
        state->halves.decodes
            ? jpeg_reader_pack(reader, &picture->task.decoding, &picture->scan, &picture->memory)
            : state->halves.encodes && read_pixels(picture, reader, error);
    job->on_pixels = remarks_so_far(job, input->loss);
    return is_read && target_take_metadata(&job->target, state, input, &job->late, error);
}

/* A stream of frames is the CPU's. */
static bool is_last_picture(struct gpu_job *job, struct file_reader *file,
                            struct gpufilter_error *error)
{
    bool has_more;
    if (!file_reader_seek(file, &has_more, error))
        return false;
    job->on_trailer = remarks_so_far(job, file->loss);
    job->drops_blocks = job->late.drops_blocks || file->drops_blocks;
    return !has_more;
}

static bool prepare_file(struct gpu_job *job, struct source *source, size_t jobs_left,
                         struct engine *engine, struct gpufilter_error *error)
{
    struct read_options options = job_read_options(&job->state);
    struct file_reader *file = source ? file_reader_open(source, &options, error) : NULL;
    struct reader *reader = file ? file_reader_next(file, error) : NULL;
    bool is_prepared = reader && prepare_picture(job, reader, jobs_left, engine, error);
    reader_free(reader);
    is_prepared = is_prepared && is_last_picture(job, file, error);
    file_reader_free(file);
    return is_prepared;
}

/* A JPEG is packed from memory. */
static bool prepare_input(struct gpu_job *job, size_t jobs_left, struct workspace *workspace,
                          struct gpufilter_error *error)
{
    struct input *input = &job->state.input;
    struct bytes start;
    if (input_may_block(input) || !source_peek(input->source, 2, &start, error))
        return false;
    if (!bytes_begin_with(start, LITERAL_BYTES("\xff\xd8")))
        return prepare_file(job, input->source, jobs_left, workspace->engine, error);
    size_t size = input->file.st_size;
    if (size > MAX_FILE_BYTES || !buffer_reserve(&workspace->pixels, size, error) ||
        !source_read(input->source, workspace->pixels.data, size, error))
        return false;
    struct source *source = source_from_memory((struct bytes){workspace->pixels.data, size}, error);
    bool is_prepared = prepare_file(job, source, jobs_left, workspace->engine, error);
    source_free(source);
    return is_prepared;
}

bool gpu_job_prepare(struct gpu_job *job, size_t jobs_left, struct workspace *workspace)
{
    struct job_state *state = &job->state;
    struct gpufilter_error error;
    state->holds_warnings = true;
    bool is_prepared = input_open(&state->input, state->job->input, &error) &&
                       prepare_input(job, jobs_left, workspace, &error) && !state->lost_warning;
    input_close(&state->input);
    /* Metadata stays on the host, but counting it bounds what waiting jobs hold there. */
    if (is_prepared)
        job->device_bytes =
            gpu_picture_bytes(&job->picture) + job->target.picture.metadata.total_size;
    state->result.decode_ms = monotonic_ms() - state->start_ms;
    return is_prepared;
}

static bool put_pixels(struct writer *writer, const struct gpu_picture *picture,
                       struct workspace *workspace, struct gpufilter_error *error)
{
    enum { STRIP_BYTES = 256 << 10 };
    struct image all = gpu_picture_rows(picture->chain->output, picture->memory.data);
    int rows = ROUND_UP(DIVIDE_UP(STRIP_BYTES, (int)all.stride), writer_strip_rows(writer));
    struct encoded_strip strip = {.encoded = workspace->pixels};
    bool is_put = true;
    for (; is_put && strip.top < all.height; strip.top += rows) {
        strip.rows = image_rows(&all, strip.top, MIN(rows, all.height - strip.top));
        is_put = writer_encode(writer, &strip, &workspace->encoder, error) &&
                 writer_put(writer, &strip, error);
    }
    workspace->pixels = strip.encoded;
    return is_put;
}

static bool put_picture(struct writer *writer, const struct gpu_picture *picture,
                        struct workspace *workspace, struct gpufilter_error *error)
{
    struct bytes scan = {picture->memory.data, picture->scan_size};
    return gpu_picture_encodes(picture) ? jpeg_writer_put_scan(writer, scan, error)
                                        : put_pixels(writer, picture, workspace, error);
}

static bool accept_remarks(struct job_state *state, struct remarks remarks,
                           struct gpufilter_error *error)
{
    job_release_warnings(state, remarks.warnings_end);
    return job_accept_loss(state, remarks.loss, error);
}

/* Warns and fails in the order of the ordinary path. Returns the file that it failed on, or NULL.
 */
static const char *write_output(struct gpu_job *job, struct workspace *workspace,
                                struct gpufilter_error *error)
{
    struct job_state *state = &job->state;
    const char *failed = state->job->output;
    job_release_warnings(state, job->on_header.warnings_end);
    if (!job_open_output(state, job->target.picture.format, error) ||
        !job_accept_loss(state, job->on_header.loss, error))
        return failed;
    struct spool spool = {.output = state->output};
    struct write_options options = job_write_options(state, job->target.picture.format);
    struct writer *writer = writer_open(spool_sink(&spool), &job->target.picture, &options, error);
    if (writer && (!accept_remarks(state, job->on_pixels, error) ||
                   !accept_remarks(state, job->on_trailer, error)))
        failed = state->job->input;
    else if (writer && put_picture(writer, &job->picture, workspace, error) &&
             writer_finish(writer, &job->late, error) && spool_flush(&spool, error))
        failed = NULL;
    writer_free(writer);
    spool_free(&spool);
    return failed;
}

void gpu_job_deliver(struct gpu_job *job, struct workspace *workspace)
{
    struct job_state *state = &job->state;
    struct job_result *result = &state->result;
    double start = monotonic_ms();
    result->variants = job->picture.ran;
    snprintf(result->route.reason, sizeof result->route.reason, "JPEG %s on the GPU",
             !state->halves.encodes   ? "decoded"
             : !state->halves.decodes ? "encoded"
                                      : "decoded and encoded");
    struct gpufilter_error error;
    const char *error_file = write_output(job, workspace, &error);
    if (error_file) {
        job_fail(state, error_file, &error);
    } else {
        job_note_dropped_blocks(state, job->drops_blocks);
        job_advance(state, 1, 1, true);
    }
    result->encode_ms = monotonic_ms() - start;
    job_end(state);
}

void gpu_job_clear(struct gpu_job *job)
{
    target_free(&job->target);
    metadata_free(&job->late);
    free(job->state.held_warnings.data);
    *job = (struct gpu_job){.picture.memory = job->picture.memory};
}
