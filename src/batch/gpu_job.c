#include "batch/gpu_job.h"

#include "base/clock.h"
#include "codec/jpeg/jpeg.h"
#include "io/spool.h"

#include <stdlib.h>
#include <string.h>

/* Larger files' memory is not kept, lest every place in a group come to hold one. */
enum { MAX_SPARE_BYTES = 1 << 20 };

static struct bytes file_bytes(const struct gpu_jpeg_file *file)
{
    return (struct bytes){file->memory.data, file->size};
}

/* Judged without opening the input, since a pipe can be read only once. */
static bool has_suitable_files(const struct job *job)
{
    struct stat input, output;
    if ((job->format != FORMAT_NONE && job->format != FORMAT_JPEG) ||
        strcmp(job->input, "-") == 0 || stat(job->input, &input) != 0 || !S_ISREG(input.st_mode))
        return false;
    return stat(job->output, &output) != 0 || output.st_dev != input.st_dev ||
           output.st_ino != input.st_ino;
}

static bool read_if_jpeg(const struct input *input, struct gpu_jpeg_file *file,
                         struct gpufilter_error *error)
{
    struct bytes start;
    file->size = input->file.st_size;
    return file->size <= GPU_JPEG_MAX_FILE_BYTES && source_peek(input->source, 2, &start, error) &&
           bytes_begin_with(start, LITERAL_BYTES("\xff\xd8")) &&
           buffer_reserve(&file->memory, file->size, error) &&
           source_read(input->source, file->memory.data, file->size, error);
}

static void hold_warning(void *context, const char *message)
{
    struct gpu_job *job = context;
    struct gpufilter_error error;
    struct bytes text = {(const uint8_t *)message, strlen(message) + 1};
    job->lost_warning |= !byte_list_append(&job->warnings, text, &error);
}

static bool has_same_table(const struct jpeg_component_coding *a,
                           const struct jpeg_component_coding *b)
{
    return memcmp(a->quantisation, b->quantisation, sizeof a->quantisation) == 0;
}

static enum gpu_jpeg_sampling sampling_of(const struct jpeg_coding *coding)
{
    static const enum gpu_jpeg_sampling by_luma[5][5] = {
        [1] = {[1] = SAMPLING_444, SAMPLING_440},
        [2] = {[1] = SAMPLING_422, SAMPLING_420},
        [4] = {[1] = SAMPLING_411, SAMPLING_410},
    };
    const struct jpeg_component_coding *components = coding->components;
    if (coding->component_count == 1)
        return SAMPLING_GRAY;
    for (int c = 1; c < coding->component_count; c++)
        if (components[c].horizontal_sampling != 1 || components[c].vertical_sampling != 1)
            return SAMPLING_OTHER;
    return by_luma[components->horizontal_sampling][components->vertical_sampling];
}

/* nvJPEG writes one table for luma and one for chroma, of 8-bit steps. */
static bool has_suitable_tables(const struct jpeg_coding *coding)
{
    const struct jpeg_component_coding *components = coding->components;
    for (int c = 0; c < coding->component_count; c++)
        for (int k = 0; k < COUNT_OF(components->quantisation); k++)
            if (components[c].quantisation[k] > UINT8_MAX)
                return false;
    return coding->component_count == 1 || has_same_table(&components[1], &components[2]);
}

static bool plan_output(struct gpu_job *job, struct reader *reader, struct engine *engine,
                        struct gpufilter_error *error)
{
    struct job_state *state = &job->state;
    struct picture *input = reader_picture(reader);
    if ((int64_t)input->width * input->height > GPU_JPEG_MAX_PIXELS ||
        !jpeg_reader_skip_pixels(reader, error) || !jpeg_reader_is_common(reader) ||
        sampling_of(&input->jpeg) == SAMPLING_OTHER ||
        !target_init(&job->target, state, input, error) ||
        !jpeg_choose_coding(&job->target.picture, state->options->quality, &job->coding, error))
        return false;
    const struct chain *chain = &job->target.chain;
    struct gpu_jpeg_picture *picture = &job->picture;
    picture->has_one_scan = input->reader_bytes == 0;
    picture->sampling = sampling_of(&job->coding);
    picture->decoded =
        (struct image){.width = input->width, .height = input->height, .layout = input->layout};
    picture->filtered = shape_rows(chain->output, chain->output.height);
    job->loss = input->loss;
    return has_suitable_tables(&job->coding) &&
           jpeg_make_model(&job->coding, &picture->model.memory, &picture->model.size, error) &&
           engine_route(engine, chain, (struct workload){.threads = 1}, &state->result.route,
                        error);
}

/* A stream of frames is for the ordinary pipeline. */
static bool is_sole_picture(struct gpu_job *job, struct file_reader *file,
                            struct gpufilter_error *error)
{
    const char *path = job->state.job->output;
    struct stat output;
    if (strcmp(path, "-") != 0 && (stat(path, &output) != 0 || S_ISREG(output.st_mode)))
        file_reader_keep_first(file, FORMAT_JPEG);
    bool has_more;
    if (!file_reader_seek(file, &has_more, error))
        return false;
    if (!job->loss)
        job->loss = file->loss;
    return !has_more;
}

bool gpu_job_prepare(struct gpu_job *job, struct engine *engine)
{
    struct job_state *state = &job->state;
    struct gpufilter_error error;
    if (!has_suitable_files(state->job) || !input_open(&state->input, state->job->input, &error))
        return false;
    bool is_read = read_if_jpeg(&state->input, &job->picture.input, &error);
    input_close(&state->input);

    struct read_options options = state->options->read;
    options.warnings = (struct warnings){hold_warning, job};
    struct source *source = is_read && options.raw_width == 0
                                ? source_from_memory(file_bytes(&job->picture.input), &error)
                                : NULL;
    struct file_reader *file = source ? file_reader_open(source, &options, &error) : NULL;
    struct reader *reader = file ? file_reader_next(file, &error) : NULL;
    bool planned =
        reader && plan_output(job, reader, engine, &error) && is_sole_picture(job, file, &error);
    reader_free(reader);
    file_reader_free(file);
    source_free(source);
    state->result.decode_ms = monotonic_ms() - state->start_ms;
    return planned && !job->lost_warning;
}

static bool is_as_planned(const struct gpu_job *job, const struct picture *output)
{
    const struct jpeg_coding *planned = &job->coding, *made = &output->jpeg;
    bool same = output->width == job->picture.filtered.width &&
                output->height == job->picture.filtered.height &&
                made->component_count == planned->component_count &&
                made->colour_space == planned->colour_space &&
                sampling_of(made) == job->picture.sampling;
    for (int c = 0; same && c < made->component_count; c++)
        same = has_same_table(&made->components[c], &planned->components[c]);
    return same;
}

bool gpu_job_has_output(const struct gpu_job *job, struct gpufilter_error *why_not)
{
    if (job->picture.refused)
        return FAIL(why_not, GPUFILTER_FAILED, "would not %s a picture (status %d)",
                    job->picture.refused, job->picture.status);
    struct gpufilter_error error;
    error_set(&error, GPUFILTER_FAILED, "it had other tables or sampling than were asked for");
    struct read_options options = {.max_pixels = GPU_JPEG_MAX_PIXELS};
    struct source *source = source_from_memory(file_bytes(&job->picture.output), &error);
    struct file_reader *file = source ? file_reader_open(source, &options, &error) : NULL;
    struct reader *reader = file ? file_reader_next(file, &error) : NULL;
    bool good = reader && is_as_planned(job, reader_picture(reader)) &&
                jpeg_reader_skip_pixels(reader, &error);
    reader_free(reader);
    file_reader_free(file);
    source_free(source);
    return good || FAIL(why_not, GPUFILTER_FAILED, "made an unfit output: %s", error.message);
}

static bool write_output(struct gpu_job *job, struct gpufilter_error *error)
{
    struct job_state *state = &job->state;
    if (!job_open_output(state, error) || !job_accept_loss(state, job->loss, error))
        return false;
    struct spool spool = {.output = state->output};
    struct warnings warnings = job_warnings(state);
    struct bytes rest = jpeg_after_preamble(file_bytes(&job->picture.output));
    bool written = jpeg_write_preamble(spool_sink(&spool), &job->target.picture.metadata,
                                       &job->coding, &warnings, error) &&
                   spool_flush(&spool, error) &&
                   output_write(state->output, rest.data, rest.size, error);
    spool_free(&spool);
    return written;
}

void gpu_job_write(struct gpu_job *job)
{
    struct job_state *state = &job->state;
    double start = monotonic_ms();
    const char *held = (const char *)job->warnings.data;
    for (size_t at = 0; at < job->warnings.size; at += strlen(held + at) + 1)
        report_warning(state->reporter, state->job->input, held + at);

    struct gpufilter_error error;
    int height = job->picture.filtered.height;
    if (write_output(job, &error))
        job_advance(state, height, height, true);
    else
        job_fail(state, state->job->output, &error);
    state->result.encode_ms += monotonic_ms() - start;
}

void gpu_job_clear(struct gpu_job *job)
{
    struct gpu_jpeg_picture kept = {.input.memory = job->picture.input.memory,
                                    .output.memory = job->picture.output.memory,
                                    .model.memory = job->picture.model.memory};
    if (kept.input.memory.capacity > MAX_SPARE_BYTES)
        buffer_free(&kept.input.memory);
    if (kept.output.memory.capacity > MAX_SPARE_BYTES)
        buffer_free(&kept.output.memory);
    target_free(&job->target);
    free(job->warnings.data);
    *job = (struct gpu_job){.picture = kept};
}

void gpu_job_free(struct gpu_job *job)
{
    buffer_free(&job->picture.input.memory);
    buffer_free(&job->picture.output.memory);
    buffer_free(&job->picture.model.memory);
}
