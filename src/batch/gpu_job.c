#include "batch/gpu_job.h"

#include "base/clock.h"
#include "io/path.h"

#include <stdio.h>
#include <string.h>

/* Larger pictures stream in bands. The largest that is taken needs 3 GB on the GPU, and on the host
 * the file, or the pixels of a half that the CPU does. */
enum { MAX_PIXELS = 1 << 27, MAX_HOST_PIXEL_BYTES = 64 << 20 };

static bool is_on_gpu(const struct view *array)
{
    return array && array->on_gpu;
}

static bool may_be_decoded(const struct job_input *input)
{
    if (input->medium != MEDIUM_FILE)
        return input->medium == MEDIUM_BYTES &&
               gpu_decoder_for_file((struct bytes){input->data, input->size});
    enum format named = path_format(input->path);
    return named == FORMAT_NONE || format_has_gpu_coder(named);
}

bool gpu_job_may_suit(const struct job *job)
{
    const struct job_options *options = job->options;
    if (job->input.size == 0 || job->output.medium == MEDIUM_NONE || options->codec == CODEC_CPU ||
        options->read.raw_width > 0 || options->read.page > 1)
        return false;
    return options->codec == CODEC_GPU || is_on_gpu(job->output.pixels) ||
           format_has_gpu_coder(job->output.format) || may_be_decoded(&job->input);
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

/* Of one that is open. */
static int64_t input_size(const struct job_state *job)
{
    return job->job->input.medium == MEDIUM_FILE ? job->input.file.st_size : job->job->input.size;
}

static struct gpu_coders find_coders(struct job_state *job, const struct target *target)
{
    struct write_options options = target_write_options(target, job);
    bool is_in_memory = input_size(job) <= MAX_LOADED_BYTES;
    return (struct gpu_coders){
        target->reader && is_in_memory ? reader_gpu_decoder(target->reader) : NULL,
        job_encodes(job->job) ? picture_gpu_encoder(&target->picture, &options) : NULL};
}

static struct gpu_halves weigh_halves(const struct job *job, const struct target *target,
                                      struct gpu_coders coders, bool is_busy)
{
    const struct chain *chain = &target->chain;
    bool can_keep = coders.encoder && coders.decoder && coders.decoder->coefficient_bytes;
    if ((target->keeps_coefficients && !can_keep) || !fits_gpu(chain))
        return (struct gpu_halves){0};
    struct gpu_halves halves = {coders.decoder || is_on_gpu(job->input.pixels),
                                coders.encoder || is_on_gpu(job->output.pixels)};
    if (halves.decodes == halves.encodes)
        return halves;
    /* Its other half's pixels must cross the bus, and coding them is one thread's work. */
    size_t coded = shape_bytes(halves.decodes ? chain->input : chain->output);
    size_t crossing = shape_bytes(halves.decodes ? chain->output : chain->input);
    size_t held =
        target->reader && !halves.decodes ? reader_picture(target->reader)->reader_bytes : 0;
    bool pays = job->input.pixels || job->output.pixels || (crossing <= 2 * coded && is_busy);
    bool is_taken =
        crossing + held <= MAX_HOST_PIXEL_BYTES && (pays || job->options->codec == CODEC_GPU);
    return is_taken ? halves : (struct gpu_halves){0};
}

struct gpu_halves gpu_job_halves(struct job_state *job, const struct target *target, bool is_busy)
{
    return weigh_halves(job->job, target, find_coders(job, target), is_busy);
}

/* Where the GPU does not decode. */
static bool take_pixels(struct gpu_job *job, struct gpufilter_error *error)
{
    const struct view *array = job->state.job->input.pixels;
    struct gpu_picture *picture = &job->picture;
    if (picture->source)
        return true;
    struct view rows = {.image = gpu_picture_rows(picture->chain->input, NULL)};
    if (!buffer_reserve_amply(&picture->memory, (size_t)rows.image.stride * rows.image.height,
                              error))
        return false;
    rows.image.pixels = picture->memory.data;
    if (array)
        view_copy(&rows, array);
    struct reader *reader = job->target.reader;
    return array || (reader_read(reader, &rows.image, error) && reader_finish(reader, error));
}

/* A failure needs no word: if it lasts, a group meets it too. */
static bool carry(const struct device *gpu, struct workspace *workspace, struct host_span span,
                  void *on_gpu, bool sends)
{
    struct gpufilter_error error;
    if (!workspace->courier)
        workspace->courier = gpu->methods->new_queue(gpu, &error);
    struct queue *queue = workspace->courier;
    if (!queue || !gpu->methods->enter(queue, NULL, &error))
        return false;
    bool is_carried = gpu->methods->carry(queue, span, on_gpu, sends, &error);
    queue_leave(queue);
    return is_carried;
}

static bool send_alone(struct gpu_job *job, struct workspace *workspace)
{
    struct host_span input = {job->picture.memory.data, gpu_picture_input_size(&job->picture)};
    void *parcel = depot_take(job->depot, job->gpu, input.size);
    if (parcel && carry(job->gpu, workspace, input, parcel, true))
        job->picture.sent_to = parcel;
    else if (parcel)
        depot_give_back(job->depot, parcel);
    return job->picture.sent_to;
}

static void exchange(struct buffer *one, struct buffer *other)
{
    struct buffer first = *one;
    *one = *other;
    *other = first;
}

/* Fills the picture's memory, or if it is large, a parcel on the GPU. */
static bool take_input(struct gpu_job *job, const struct gpu_decoder *decoder,
                       struct workspace *workspace, struct gpufilter_error *error)
{
    struct gpu_picture *picture = &job->picture;
    size_t size = decoder ? (size_t)input_size(&job->state) : gpu_picture_input_size(picture);
    bool is_large = job->gpu && size >= LARGE_TRANSFER_BYTES;
    if (is_large)
        exchange(&picture->memory, &workspace->cargo);
    bool is_taken =
        decoder ? gpu_picture_pack(picture, decoder, job->target.reader) : take_pixels(job, error);
    if (is_large && (!is_taken || send_alone(job, workspace)))
        exchange(&picture->memory, &workspace->cargo);
    return is_taken;
}

static bool prepare_picture(struct gpu_job *job, bool is_busy, struct workspace *workspace,
                            struct gpufilter_error *error)
{
    struct job_state *state = &job->state;
    struct target *target = &job->target;
    struct gpu_picture *picture = &job->picture;
    struct gpu_coders coders = find_coders(state, target);
    struct write_options options = target_write_options(target, state);
    state->halves = weigh_halves(state->job, target, coders, is_busy);
    picture->chain = &target->chain;
    picture->source = is_on_gpu(state->job->input.pixels) ? state->job->input.pixels : NULL;
    picture->destination = is_on_gpu(state->job->output.pixels) ? state->job->output.pixels : NULL;
    return (state->halves.decodes || state->halves.encodes) &&
           (!coders.encoder ||
            gpu_picture_prepare(picture, coders.encoder, &target->picture, &options)) &&
           take_input(job, coders.decoder, workspace, error);
}

bool gpu_job_prepare(struct gpu_job *job, bool is_busy, struct workspace *workspace)
{
    struct job_state *state = &job->state;
    const struct job_input *input = &state->job->input;
    int64_t size = input->is_size_guessed ? path_file_size(input->path) : input->size;
    struct gpufilter_error error;
    bool has_more; /* a stream of frames, or a file of pages, goes in bands */
    bool is_prepared = size > 0 && job_open_input(state, &workspace->pixels, &error) &&
                       !state->input.may_block &&
                       target_open(&job->target, state, workspace->engine, &error) &&
                       (!state->file || state->file->pages <= 1) &&
                       prepare_picture(job, is_busy, workspace, &error) &&
                       target_end_input(&job->target, state, &error) &&
                       job_seek_picture(state, &has_more, &error) && !has_more;
    if (!is_prepared)
        target_free(&job->target); /* whose reader must go before its file */
    job_close_input(state);
    /* Metadata stays on the host, but counting it bounds what waiting jobs hold there. */
    if (is_prepared)
        job->device_bytes = gpu_picture_bytes(&job->picture) +
                            profile_bytes(job->target.conversion) +
                            job->target.picture.metadata.total_size;
    state->result.decode_ms = monotonic_ms() - state->start_ms;
    return is_prepared;
}

bool gpu_job_fetch(struct gpu_job *job, struct workspace *workspace)
{
    size_t size = gpu_picture_result_size(&job->picture);
    return buffer_reserve_amply(&workspace->cargo, size, &(struct gpufilter_error){0}) &&
           carry(job->gpu, workspace, (struct host_span){workspace->cargo.data, size},
                 job->picture.left_at, false);
}

static bool put_pixels(struct writer *writer, struct image all, struct workspace *workspace,
                       struct gpufilter_error *error)
{
    enum { STRIP_BYTES = 256 << 10 };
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

/* Returns the side that it failed on. */
static enum job_side write_output(struct gpu_job *job, struct workspace *workspace,
                                  struct gpufilter_error *error)
{
    const struct gpu_picture *picture = &job->picture;
    const struct gpu_encoder *encoder = picture->coders.encoder;
    void *result = picture->left_at ? workspace->cargo.data : picture->memory.data;
    struct view rows = {.image = gpu_picture_rows(picture->chain->output, result)};
    if (!job_encodes(job->state.job)) {
        if (!picture->destination)
            view_copy(job->state.job->output.pixels, &rows);
        return SIDE_NONE;
    }
    struct spool spool = {0};
    struct writer *writer;
    enum job_side failed =
        target_open_writer(&job->target, &job->state, spool_sink(&spool), &writer, error);
    spool.output = job->state.output;
    if (!failed && !((encoder ? encoder->put(writer, result, picture->encoded_size, error)
                              : put_pixels(writer, rows.image, workspace, error)) &&
                     writer_finish(writer, &job->target.late, error) && spool_flush(&spool, error)))
        failed = SIDE_OUTPUT;
    writer_free(writer);
    spool_free(&spool);
    return failed;
}

static void describe_route(struct route *route, struct gpu_coders coders)
{
    const char *decoded = coders.decoder ? coders.decoder->coder.name : "";
    const char *encoded = coders.encoder ? coders.encoder->coder.name : "";
    bool names_both = strcmp(decoded, encoded) != 0;
    snprintf(route->reason, sizeof route->reason, "%s%s%s%s%s on the GPU", decoded,
             *decoded ? " decoded" : "", *decoded && *encoded ? names_both ? " and " : " and" : "",
             names_both ? encoded : "", *encoded ? " encoded" : "");
}

void gpu_job_deliver(struct gpu_job *job, struct workspace *workspace)
{
    struct job_state *state = &job->state;
    double start = monotonic_ms();
    state->result.variants = job->picture.ran;
    describe_route(&state->result.route, job->picture.coders);
    struct gpufilter_error error;
    enum job_side failed = write_output(job, workspace, &error);
    if (failed)
        job_fail(state, failed, &error);
    else
        job_advance(state, 1, 1, true);
    state->result.encode_ms = monotonic_ms() - start;
    job_end(state);
}

void gpu_job_clear(struct gpu_job *job)
{
    target_free(&job->target);
    if (job->picture.sent_to)
        depot_give_back(job->depot, job->picture.sent_to);
    gpu_picture_clear(&job->picture);
    *job = (struct gpu_job){.picture = job->picture};
}
