#include "library_cases.h"

#include <stdlib.h>
#include <string.h>

struct sample new_sample(int index)
{
    /* The first step, then names and values. */
    static const char *const texts[SAMPLE_FILTERS][8] = {
        {"gauss5"},
        {"gauss:2.6", "border", "reflect101", "alpha", "straight"},
        {"sobel", "gray", NULL},
        {"unsharp:1.5,2,3", "border", "constant:77"},
        {"gauss3", "kernel", "sharpen", "kernel", "gauss5", "border", "wrap"},
        {"box:7", "linear", NULL},
        {"gauss5", "region", "20x9+0+0", "region", "16x99+0+0", "border", "wrap"},
        {"gauss:30", "alpha", "keep"},
        {"matrix:1,0,2;0,5,1;3,1,0", "gray", NULL, "region", "9x9+0+0"},
        {"dog:1,3,scale=8,bias=128", "kernel", "box:401,1"},
        {"fit:50x9", "kernel", "unsharp"},
        {"resize:130%,bicubic", "kernel", "crop:200x30", "linear", NULL},
    };
    const char *const *text = texts[index % SAMPLE_FILTERS];
    struct gpufilter_error error;
    struct sample sample = {.filter = gpufilter_filter_new(text[0], &error), .name = text[0]};
    EXPECT(sample.filter, "%s", error.message);
    sample.last_layout = GPUFILTER_CMYK;
    for (text++; *text; text += 2) {
        EXPECT(!gpufilter_filter_add_option(sample.filter, text[0], text[1], &error), "%s",
               error.message);
        if (strcmp(text[0], "linear") == 0)
            sample.last_layout = GPUFILTER_RGBA;
    }
    return sample;
}

static size_t row_bytes(const struct gpufilter_image *image)
{
    static const size_t channels[] = {1, 2, 3, 4, 4};
    return image->width * channels[image->layout];
}

static uint8_t *allocate(size_t size)
{
    void *bytes;
    if (posix_memalign(&bytes, 64, size))
        abort();
    return bytes;
}

struct block new_block(int width, int height, enum gpufilter_layout layout, struct placement place)
{
    struct block block = {.image = {.width = width, .height = height, .layout = layout}};
    size_t row = row_bytes(&block.image);
    block.image.stride = place.padding == ALIGNED_ROWS ? ROUND_UP(row, 16) : row + place.padding;
    block.size = place.offset + (height - 1) * block.image.stride + row;
    block.bytes = allocate(block.size);
    random_bytes(block.bytes, block.size);
    block.image.pixels = block.bytes + place.offset;
    return block;
}

static void copy_pixels(const struct gpufilter_image *to, const struct gpufilter_image *from)
{
    for (int y = 0; y < to->height; y++)
        memcpy((uint8_t *)to->pixels + y * to->stride, (uint8_t *)from->pixels + y * from->stride,
               row_bytes(to));
}

/* From `scalar`, in a new context, on rows with no gaps. */
static void put_reference(const struct gpufilter_image *place, const struct trial *trial)
{
    const struct gpufilter_image *source = &trial->source.image;
    struct placement packed = {0};
    struct block input = new_block(source->width, source->height, source->layout, packed);
    struct block output = new_block(place->width, place->height, place->layout, packed);
    copy_pixels(&input.image, source);
    struct gpufilter_error error;
    struct gpufilter_context *scalar = gpufilter_context_new(NULL, "scalar", &error);
    EXPECT(!gpufilter_apply(scalar, trial->sample.filter, &input.image, &output.image, &error),
           "%s", error.message);
    copy_pixels(place, &output.image);
    gpufilter_context_free(scalar);
    free(input.bytes);
    free(output.bytes);
}

struct trial new_trial(struct sample sample, int width, int height, enum gpufilter_layout layout,
                       struct placement source, struct placement destination)
{
    struct trial trial = {.sample = sample, .source = new_block(width, height, layout, source)};
    struct gpufilter_image result = trial.source.image;
    struct gpufilter_error error;
    EXPECT(!gpufilter_filter_result(sample.filter, &trial.source.image, &result, &error), "%s",
           error.message);
    trial.destination = new_block(result.width, result.height, result.layout, destination);
    trial.expected = allocate(trial.destination.size);
    memcpy(trial.expected, trial.destination.bytes, trial.destination.size);
    struct gpufilter_image place = trial.destination.image;
    place.pixels = trial.expected + destination.offset;
    put_reference(&place, &trial);
    return trial;
}

void end_trial(struct trial *trial, enum gpufilter_status status,
               const struct gpufilter_error *error)
{
    const struct gpufilter_image *from = &trial->source.image, *to = &trial->destination.image;
    if (EXPECT(status == GPUFILTER_OK, "%s: %s", trial->sample.name, error->message))
        EXPECT(memcmp(trial->destination.bytes, trial->expected, trial->destination.size) == 0,
               "%s on %dx%d of layout %d, from %p by %zu to %p by %zu: wrong bytes",
               trial->sample.name, from->width, from->height, from->layout, from->pixels,
               from->stride, to->pixels, to->stride);
    free(trial->source.bytes);
    free(trial->destination.bytes);
    free(trial->expected);
}

void try_on_host(struct gpufilter_context *context, struct trial trial)
{
    struct gpufilter_error error;
    enum gpufilter_status status = gpufilter_apply(
        context, trial.sample.filter, &trial.source.image, &trial.destination.image, &error);
    end_trial(&trial, status, &error);
}
