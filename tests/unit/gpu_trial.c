#include "tests/unit/gpu_trial.h"

#include "tests/unit/kept_trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gpu_trial {
    struct trial_plan plan;
    bool is_read; /* by the CPU */
    struct byte_list cpu_warnings, gpu_warnings;
    struct loaded expected;
    struct byte_list expected_file; /* where coefficients are kept */
    struct chain chain;
    struct gpu_picture picture;
};

static struct gpufilter_error error;

static void require(bool succeeded)
{
    if (succeeded)
        return;
    fprintf(stderr, "%s\n", error.message);
    abort();
}

static void note_warning(void *list, const char *message)
{
    require(byte_list_append(list, (struct bytes){(const uint8_t *)message, strlen(message) + 1},
                             &error));
}

static bool read_on_cpu(struct gpu_trial *trial, struct file_reader *file)
{
    file->options.warnings = (struct warnings){note_warning, &trial->cpu_warnings};
    return load_frame(file, &trial->expected, &error);
}

static bool pack(struct gpu_trial *trial, struct file_reader *file)
{
    file->options.warnings = (struct warnings){note_warning, &trial->gpu_warnings};
    struct reader *reader = file_reader_next(file, &error);
    const struct gpu_decoder *decoder = reader ? reader_gpu_decoder(reader) : NULL;
    bool is_packed = decoder && gpu_picture_pack(&trial->picture, decoder, reader);
    reader_free(reader);
    return is_packed;
}

static bool with_file(struct gpu_trial *trial, struct bytes bytes,
                      bool (*work)(struct gpu_trial *trial, struct file_reader *file))
{
    struct source *source = source_from_memory(bytes, &error);
    struct file_reader *file = open_frames_up_to(trial->plan.max_pixels, source, &error);
    bool is_done = file && work(trial, file);
    file_reader_free(file);
    source_free(source);
    return is_done;
}

static struct write_options write_options_of(const struct gpu_trial *trial)
{
    return (struct write_options){.format = trial->expected.picture.format,
                                  .quality = trial->plan.quality,
                                  .compression = -1,
                                  .optimizes = trial->plan.optimizes,
                                  .is_progressive = trial->plan.is_progressive,
                                  .keeps_coefficients = trial->plan.keeps_coefficients,
                                  .changed = trial->plan.changed};
}

/* False if the CPU would not, or the decoder cannot. */
static bool keep_on_cpu(struct gpu_trial *trial, struct bytes file)
{
    struct kept_trial kept = kept_trial_for(trial->plan.changed, 1000, 0);
    kept.optimizes = trial->plan.optimizes;
    kept.is_progressive = trial->plan.is_progressive;
    kept_trial_run(&kept, file, NULL);
    trial->expected_file = kept.output;
    return !kept.is_declined && trial->picture.coders.decoder->coefficient_bytes;
}

static bool begin(struct gpu_trial *trial, struct bytes file)
{
    static const struct filter no_steps;
    struct gpu_picture *picture = &trial->picture;
    const struct picture *input = &trial->expected.picture;
    bool decodes = trial->plan.halves & TRIAL_DECODES, encodes = trial->plan.halves & TRIAL_ENCODES;
    trial->is_read = with_file(trial, file, read_on_cpu);
    if (!(decodes ? with_file(trial, file, pack) : trial->is_read))
        return false;
    if (trial->plan.keeps_coefficients && !keep_on_cpu(trial, file))
        return false;
    struct write_options options = write_options_of(trial);
    const struct gpu_encoder *encoder =
        encodes && trial->is_read ? picture_gpu_encoder(input, &options) : NULL;
    if (encodes && !(encoder && gpu_picture_prepare(picture, encoder, input, &options)))
        return false;
    struct shape shape = {.width = input->width, .height = input->height, .layout = input->layout};
    require(chain_init(&trial->chain, &no_steps, shape, &(struct format_needs){0}, &error));
    if (!decodes) {
        struct image rows = gpu_picture_rows(shape, NULL);
        require(buffer_reserve(&picture->memory, (size_t)rows.stride * rows.height, &error));
        rows.pixels = picture->memory.data;
        image_copy(&rows, &trial->expected.image);
    }
    return true;
}

struct gpu_trial *gpu_trial_new(struct bytes file, struct trial_plan plan)
{
    struct gpu_trial *trial = calloc(1, sizeof *trial);
    require(trial || FAIL_NO_MEMORY(&error));
    trial->plan = plan;
    trial->plan.max_pixels = plan.max_pixels ? plan.max_pixels : FEW_PIXELS;
    trial->picture.chain = &trial->chain;
    if (begin(trial, file))
        return trial;
    gpu_trial_free(trial);
    return NULL;
}

static bool have_same_coders(const struct gpu_trial *one, const struct gpu_trial *other)
{
    return one && other && one->picture.coders.decoder == other->picture.coders.decoder &&
           one->picture.coders.encoder == other->picture.coders.encoder;
}

void gpu_trials_run(struct gpu_trial *const *trials, int count)
{
    static struct device gpu;
    require(gpu.methods || gpu_open(&gpu, 0, &error));
    struct gpu_group group = {.queue = gpu.methods->new_queue(&gpu, &error)};
    require(group.queue && gpu.methods->enter(group.queue, NULL, &error));
    for (int first = 0; first < count; first++) {
        group.count = 0;
        for (int i = 0; i < count; i++)
            if (have_same_coders(trials[first], trials[i]))
                group.pictures[group.count++] = &trials[i]->picture;
        if (group.count > 0 && group.pictures[0] == &trials[first]->picture)
            require(gpu_group_run(&group, &error));
    }
    gpu.methods->leave(group.queue);
    queue_free(group.queue);
}

static bool has_same_warnings(const struct gpu_trial *trial)
{
    struct bytes cpu = byte_list_view(&trial->cpu_warnings),
                 gpu = byte_list_view(&trial->gpu_warnings);
    return cpu.size == gpu.size && (cpu.size == 0 || bytes_equal(cpu, gpu));
}

static bool has_same_pixels(const struct gpu_trial *trial)
{
    struct image rows = gpu_picture_rows(trial->chain.output, trial->picture.memory.data);
    for (int y = 0; y < rows.height; y++)
        if (memcmp(image_row(&rows, y), image_row(&trial->expected.image, y),
                   image_row_bytes(&rows)) != 0)
            return false;
    return true;
}

static bool has_same_file(const struct gpu_trial *trial)
{
    struct write_options options = write_options_of(trial);
    struct byte_list expected = {0}, actual = {0};
    const struct gpu_picture *picture = &trial->picture;
    struct writer *writer =
        writer_open(byte_list_sink(&actual), &trial->expected.picture, &options, &error);
    require(
        writer &&
        picture->coders.encoder->put(writer, picture->memory.data, picture->encoded_size, &error) &&
        writer_finish(writer, NULL, &error) &&
        (options.keeps_coefficients ||
         save_file(&trial->expected, options, 1000, &expected, &error)));
    bool is_same =
        bytes_equal(byte_list_view(options.keeps_coefficients ? &trial->expected_file : &expected),
                    byte_list_view(&actual));
    writer_free(writer);
    free(expected.data);
    free(actual.data);
    return is_same;
}

bool gpu_trial_is_done(const struct gpu_trial *trial)
{
    return trial && trial->picture.is_done;
}

const char *gpu_trial_fault(const struct gpu_trial *trial)
{
    if (!gpu_trial_is_done(trial))
        return NULL;
    if (!trial->is_read)
        return "the CPU finds fault with the file";
    if (trial->plan.halves & TRIAL_DECODES && !has_same_warnings(trial))
        return "the warnings differ";
    if (trial->plan.halves & TRIAL_ENCODES)
        return has_same_file(trial) ? NULL : "the output differs";
    return has_same_pixels(trial) ? NULL : "the pixels differ";
}

void gpu_trial_free(struct gpu_trial *trial)
{
    if (!trial)
        return;
    loaded_free(&trial->expected);
    chain_free(&trial->chain);
    gpu_picture_free(&trial->picture);
    free(trial->expected_file.data);
    free(trial->cpu_warnings.data);
    free(trial->gpu_warnings.data);
    free(trial);
}
