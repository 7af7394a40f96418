/* gpu/jpeg.h in host memory, with the CPU's codec. If FAKE_NVJPEG_QUALITY is set, it encodes at
 * that quality and not with the tables that it was given. */
#include "codec/codec.h"
#include "gpu/jpeg.h"
#include "tests/faults/gpu_faults.h"

#include <stdlib.h>

enum { GROUP_PICTURES = 3, GROUP_PIXELS = 1 << 18 };

struct gpu_jpeg {
    struct buffer decoded[GROUP_PICTURES], filtered, scratch;
};

struct gpu_jpeg *gpu_jpeg_new(int gpu_index, struct gpufilter_error *error)
{
    (void)gpu_index;
    struct gpu_jpeg *codec = calloc(1, sizeof *codec);
    if (!codec)
        (void)FAIL_NO_MEMORY(error);
    return codec;
}

void gpu_jpeg_free(struct gpu_jpeg *codec)
{
    if (!codec)
        return;
    for (int i = 0; i < GROUP_PICTURES; i++)
        buffer_free(&codec->decoded[i]);
    buffer_free(&codec->filtered);
    buffer_free(&codec->scratch);
    free(codec);
}

struct gpu_jpeg_group_size gpu_jpeg_group_size(const struct gpu_jpeg *codec)
{
    (void)codec;
    return (struct gpu_jpeg_group_size){GROUP_PICTURES, GROUP_PIXELS};
}

void *gpu_jpeg_stream(const struct gpu_jpeg *codec)
{
    (void)codec;
    return NULL;
}

/* Gives the pixels or the coding, whichever is not NULL. */
static bool read_file(const struct gpu_jpeg_file *file, const struct image *pixels,
                      struct jpeg_coding *coding)
{
    struct gpufilter_error error;
    struct read_options options = {.max_pixels = GPU_JPEG_MAX_PIXELS};
    struct source *source =
        source_from_memory((struct bytes){file->memory.data, file->size}, &error);
    struct file_reader *input = source ? file_reader_open(source, &options, &error) : NULL;
    struct reader *reader = input ? file_reader_next(input, &error) : NULL;
    bool ok = reader && (!pixels || reader_read(reader, pixels, &error));
    if (ok && coding)
        *coding = reader_picture(reader)->jpeg;
    reader_free(reader);
    file_reader_free(input);
    source_free(source);
    return ok;
}

bool gpu_jpeg_decode(struct gpu_jpeg *codec, struct gpu_jpeg_picture *const *pictures, int count,
                     struct gpufilter_error *error)
{
    for (int i = 0; i < count; i++) {
        struct gpu_jpeg_picture *picture = pictures[i];
        if (!image_place(&picture->decoded, &codec->decoded[i], error) ||
            !image_place(&picture->filtered, &codec->filtered, error))
            return false;
        picture->refused = read_file(&picture->input, &picture->decoded, NULL) ? NULL : "decode";
    }
    for (int i = 0; i < count; i++)
        pictures[i]->filtered.pixels = codec->filtered.data;
    return fake_call(error);
}

static bool append(void *list, const void *data, size_t size, struct gpufilter_error *error)
{
    return byte_list_append(list, (struct bytes){data, size}, error);
}

bool gpu_jpeg_encode(struct gpu_jpeg *codec, struct gpu_jpeg_picture *picture,
                     struct gpufilter_error *error)
{
    static const int luma_factors[][2] = {
        [SAMPLING_GRAY] = {1, 1}, [SAMPLING_444] = {1, 1}, [SAMPLING_422] = {2, 1},
        [SAMPLING_420] = {2, 2},  [SAMPLING_440] = {1, 2}, [SAMPLING_411] = {4, 1},
        [SAMPLING_410] = {4, 2}};
    struct encoded_strip strip = {.rows = picture->filtered};
    struct picture output = {.format = FORMAT_JPEG,
                             .width = strip.rows.width,
                             .height = strip.rows.height,
                             .layout = strip.rows.layout};
    if (!read_file(&picture->model, NULL, &output.jpeg))
        abort();
    output.jpeg.components->horizontal_sampling = luma_factors[picture->sampling][0];
    output.jpeg.components->vertical_sampling = luma_factors[picture->sampling][1];

    const char *quality = getenv("FAKE_NVJPEG_QUALITY");
    struct write_options options = {.format = FORMAT_JPEG,
                                    .quality = quality ? (int)strtol(quality, NULL, 10) : 0};
    struct byte_list file = {0};
    struct writer *writer = writer_open((struct sink){append, &file}, &output, &options, error);
    bool ok = writer && writer_encode(writer, &strip, &codec->scratch, error) &&
              writer_put(writer, &strip, error) &&
              writer_finish(writer, &(struct metadata){0}, error);
    writer_free(writer);
    buffer_free(&strip.encoded);
    buffer_free(&picture->output.memory);
    picture->output = (struct gpu_jpeg_file){{file.data, file.capacity}, file.size};
    return ok && fake_call(error);
}

bool gpu_jpeg_finish(struct gpu_jpeg *codec, struct gpufilter_error *error)
{
    (void)codec;
    return fake_call(error);
}
