#include "codec/deflate/inflater.h"
#include "codec/png/decoder.h"
#include "codec/png/predict.h"

#include <stdlib.h>

/* Rows are inflated and unfiltered a group at a time, while they are in the cache. */
struct plain_decoder {
    struct decoder base;
    struct chunk *chunk;
    struct inflater *inflater;
    unfilter_function *unfilter;
    struct buffer memory;
    uint8_t *filtered;
    struct image group; /* below a copy of the row above it */
    int delivered;      /* rows of the group */
    int undecoded;      /* rows of the picture */
};

/* Rows of more than 256 KiB go in smaller groups, which is slower but bounds the memory. */
enum { MAX_GROUP_BYTES = 8 << 20 };

static int next_group_rows(const struct plain_decoder *decoder)
{
    int affordable = MAX_GROUP_BYTES / image_row_bytes(&decoder->group);
    return MIN(decoder->undecoded, MIN(affordable, UNFILTER_ROWS));
}

/* Makes the buffers, with the margins that unfiltering asks for. */
static bool start(struct plain_decoder *decoder, struct gpufilter_error *error)
{
    size_t row_bytes = image_row_bytes(&decoder->group);
    size_t rows = next_group_rows(decoder);
    /* An odd number of cache lines, so that the rows do not compete for one set. */
    size_t stride = ROUND_UP(row_bytes + 2 * UNFILTER_MARGIN, BUFFER_ALIGNMENT) | BUFFER_ALIGNMENT;
    size_t pixels_size = (1 + rows) * stride;
    size_t filtered_size = rows * (1 + row_bytes) + 2 * UNFILTER_MARGIN;
    if (!buffer_reserve(&decoder->memory, pixels_size + filtered_size, error))
        return false;
    uint8_t *memory = decoder->memory.data;
    memset(memory, 0, stride);
    decoder->group.pixels = memory + stride + UNFILTER_MARGIN;
    decoder->group.stride = (ptrdiff_t)stride;
    decoder->filtered = memory + pixels_size + UNFILTER_MARGIN;
    return inflater_start(&decoder->inflater, chunk_image_data(decoder->chunk), error);
}

static bool decode_group(struct plain_decoder *decoder, struct gpufilter_error *error)
{
    struct image *group = &decoder->group;
    size_t row_bytes = image_row_bytes(group);
    if (decoder->inflater)
        memcpy(image_row(group, -1), image_row(group, group->height - 1), row_bytes);
    else if (!start(decoder, error))
        return false;
    group->height = next_group_rows(decoder);
    if (!inflater_read(decoder->inflater, decoder->filtered, group->height * (1 + row_bytes),
                       error))
        return false;
    for (int y = 0; y < group->height; y++)
        if (decoder->filtered[y * (1 + row_bytes)] >= PREDICTOR_COUNT)
            return FAIL_CORRUPT(error, "a row has an unknown filter type");
    decoder->unfilter(group, decoder->filtered);
    decoder->delivered = 0;
    decoder->undecoded -= group->height;
    return decoder->undecoded > 0 ||
           inflater_finish(decoder->inflater, &decoder->base.lacks_end, error);
}

static bool read_rows(struct decoder *base, const struct image *rows, struct gpufilter_error *error)
{
    struct plain_decoder *decoder = (struct plain_decoder *)base;
    for (int y = 0; y < rows->height;) {
        if (decoder->delivered == decoder->group.height && !decode_group(decoder, error))
            return false;
        int count = MIN(rows->height - y, decoder->group.height - decoder->delivered);
        struct image from = image_rows(&decoder->group, decoder->delivered, count);
        struct image to = image_rows(rows, y, count);
        image_copy(&to, &from);
        decoder->delivered += count;
        y += count;
    }
    return true;
}

static void free_decoder(struct decoder *base)
{
    struct plain_decoder *decoder = (struct plain_decoder *)base;
    inflater_free(decoder->inflater);
    buffer_free(&decoder->memory);
    free(decoder);
}

bool plain_decoder_takes(const struct pixel_format *format)
{
    return format->header.bit_depth == 8 && !format->header.interlaced &&
           !(format->header.colour_type & COLOUR_TYPE_PALETTE) && format->transparency_size == 0;
}

struct decoder *plain_decoder_new(const struct pixel_format *format, struct chunk *chunk,
                                  struct gpufilter_error *error)
{
    struct plain_decoder *decoder = malloc(sizeof *decoder);
    if (!decoder) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    enum gpufilter_layout layout = colour_type_layout(format->header.colour_type);
    *decoder = (struct plain_decoder){
        .base = {.read = read_rows, .free = free_decoder, .layout = layout},
        .chunk = chunk,
        .unfilter = fastest_predictors()->unfilter,
        .group = {.width = format->header.width, .layout = layout},
        .undecoded = format->header.height,
    };
    return &decoder->base;
}
