#include "tests/unit/jpeg_trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct gpufilter_error error;

static void require(bool succeeded)
{
    if (succeeded)
        return;
    fprintf(stderr, "%s\n", error.message);
    abort();
}

static void note_warning(void *is_clean, const char *message)
{
    (void)message;
    *(bool *)is_clean = false;
}

static bool read_on_cpu(struct jpeg_trial *trial, struct file_reader *file)
{
    trial->is_clean = true;
    file->options.warnings = (struct warnings){note_warning, &trial->is_clean};
    return load_frame(file, &trial->expected, &error);
}

/* A warning about the header is given on either path. */
static bool pack(struct jpeg_trial *trial, struct file_reader *file)
{
    struct gpu_picture *picture = &trial->picture;
    bool has_clean_header = true;
    file->options.warnings = (struct warnings){note_warning, &has_clean_header};
    struct reader *reader = file_reader_next(file, &error);
    const struct gpu_decoder *decoder =
        reader && has_clean_header ? reader_gpu_decoder(reader) : NULL;
    bool is_packed = decoder && gpu_picture_pack(picture, decoder, reader);
    reader_free(reader);
    return is_packed;
}

static bool with_file(struct jpeg_trial *trial, struct bytes bytes,
                      bool (*work)(struct jpeg_trial *trial, struct file_reader *file))
{
    struct source *source = source_from_memory(bytes, &error);
    struct file_reader *file = open_frames(source, &error);
    bool is_done = file && work(trial, file);
    file_reader_free(file);
    source_free(source);
    return is_done;
}

bool jpeg_trial_begin(struct jpeg_trial *trial, struct bytes file)
{
    static const struct filter no_steps;
    struct gpu_picture *picture = &trial->picture;
    const struct picture *input = &trial->expected.picture;
    bool is_read = with_file(trial, file, read_on_cpu);
    trial->is_clean &= is_read;
    if (!(trial->decodes ? with_file(trial, file, pack) : trial->is_clean))
        return false;
    struct write_options options = {
        .format = input->format, .quality = trial->quality, .compression = -1};
    const struct gpu_encoder *encoder =
        trial->encodes && is_read ? picture_gpu_encoder(input, &options) : NULL;
    if (trial->encodes && !(encoder && gpu_picture_prepare(picture, encoder, input, &options)))
        return false;
    struct shape shape = {.width = input->width, .height = input->height, .layout = input->layout};
    require(chain_init(&trial->chain, &no_steps, shape, &(struct format_needs){0}, &error));
    if (!trial->decodes) {
        struct image rows = gpu_picture_rows(shape, NULL);
        require(buffer_reserve(&picture->memory, (size_t)rows.stride * rows.height, &error));
        rows.pixels = picture->memory.data;
        image_copy(&rows, &trial->expected.image);
    }
    return true;
}

void jpeg_trials_run(struct jpeg_trial *trials, int count)
{
    static struct device gpu;
    require(gpu.methods || gpu_open(&gpu, 0, &error));
    struct gpu_group group = {.queue = gpu.methods->new_queue(&gpu, &error)};
    require(group.queue && gpu.methods->enter(group.queue, NULL, &error));
    for (int halves = 1; halves < 4; halves++) {
        group.count = 0;
        for (struct jpeg_trial *trial = trials; trial < trials + count; trial++) {
            trial->picture.chain = &trial->chain;
            if (trial->decodes + 2 * trial->encodes == halves)
                group.pictures[group.count++] = &trial->picture;
        }
        require(group.count == 0 || gpu_group_run(&group, &error));
    }
    gpu.methods->leave(group.queue);
    queue_free(group.queue);
}

static bool has_same_pixels(const struct jpeg_trial *trial)
{
    struct image rows = gpu_picture_rows(trial->chain.output, trial->picture.memory.data);
    for (int y = 0; y < rows.height; y++)
        if (memcmp(image_row(&rows, y), image_row(&trial->expected.image, y),
                   image_row_bytes(&rows)) != 0)
            return false;
    return true;
}

static bool has_same_file(const struct jpeg_trial *trial)
{
    struct write_options options = {
        .format = trial->expected.picture.format, .quality = trial->quality, .compression = -1};
    struct byte_list expected = {0}, actual = {0};
    const struct gpu_picture *picture = &trial->picture;
    struct writer *writer =
        writer_open(byte_list_sink(&actual), &trial->expected.picture, &options, &error);
    require(
        writer &&
        picture->coders.encoder->put(writer, picture->memory.data, picture->encoded_size, &error) &&
        writer_finish(writer, NULL, &error) &&
        save_file(&trial->expected, options, 1000, &expected, &error));
    bool is_same = bytes_equal(byte_list_view(&expected), byte_list_view(&actual));
    writer_free(writer);
    free(expected.data);
    free(actual.data);
    return is_same;
}

const char *jpeg_trial_fault(const struct jpeg_trial *trial)
{
    if (!trial->is_clean)
        return "the CPU finds fault with the file";
    if (trial->encodes)
        return has_same_file(trial) ? NULL : "the output differs";
    return has_same_pixels(trial) ? NULL : "the pixels differ";
}

void jpeg_trial_free(struct jpeg_trial *trial)
{
    loaded_free(&trial->expected);
    chain_free(&trial->chain);
    gpu_picture_free(&trial->picture);
}
