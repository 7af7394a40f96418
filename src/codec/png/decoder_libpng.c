/* libpng is shown only the chunks that decide the pixels. It therefore applies no gamma, has no
 * opinion of the metadata, and spends no memory on it. The image data reaches it inflated, in
 * stored blocks, so that both decoders judge a damaged or unfinished stream alike. */
#include "codec/deflate/checksum.h"
#include "codec/deflate/inflater.h"
#include "codec/png/decoder.h"

#include <png.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 1 << 15, BLOCK_HEADER_SIZE = 5, ADLER_SIZE = 4 };

struct libpng_decoder {
    struct decoder base;
    png_structp png;
    png_infop info;
    struct chunk *chunk;
    struct inflater *inflater;
    struct sample_map *deep_map;
    uint64_t uninflated; /* bytes of the picture */
    uint32_t adler;
    struct gpufilter_error *error; /* of the call in progress */
    bool out_of_memory;
    bool interlaced;
    int next_row;
    struct buffer memory;
    struct image whole; /* of an interlaced file */
    size_t feed_position, feed_size;
    uint8_t feed[CHUNK_OVERHEAD + BLOCK_HEADER_SIZE + BLOCK_BYTES + ADLER_SIZE];
};

static png_voidp allocate(png_structp png, png_alloc_size_t size)
{
    struct libpng_decoder *decoder = png_get_mem_ptr(png);
    void *memory = malloc(size);
    decoder->out_of_memory |= !memory;
    return memory;
}

static void release(png_structp png, png_voidp memory)
{
    (void)png;
    free(memory);
}

static void on_error(png_structp png, png_const_charp message)
{
    struct libpng_decoder *decoder = png_get_error_ptr(png);
    if (decoder->out_of_memory)
        (void)FAIL_NO_MEMORY(decoder->error);
    else
        (void)FAIL_CORRUPT(decoder->error, "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static bool feed_image_data(struct libpng_decoder *decoder)
{
    struct gpufilter_error *error = decoder->error;
    size_t size = MIN(decoder->uninflated, BLOCK_BYTES);
    uint8_t *block = decoder->feed + CHUNK_HEAD_SIZE, *data = block + BLOCK_HEADER_SIZE;
    if (size == 0)
        return FAIL_CORRUPT(error, "its image data ends too soon");
    if ((!decoder->inflater &&
         !inflater_start(&decoder->inflater, chunk_image_data(decoder->chunk), error)) ||
        !inflater_read(decoder->inflater, data, size, error))
        return false;
    decoder->uninflated -= size;
    decoder->adler = adler_update(decoder->adler, data, size);
    bool is_last = decoder->uninflated == 0;
    const uint8_t header[BLOCK_HEADER_SIZE] = {is_last, size, size >> 8, ~size, ~size >> 8};
    memcpy(block, header, sizeof header);
    big_endian_set(data + size, ADLER_SIZE, decoder->adler);
    size += BLOCK_HEADER_SIZE + (is_last ? ADLER_SIZE : 0);
    decoder->feed_position = 0;
    decoder->feed_size = chunk_frame(decoder->feed, "IDAT", size) - decoder->feed;
    return !is_last || inflater_finish(decoder->inflater, &decoder->base.lacks_end, error);
}

static void on_read(png_structp png, png_bytep data, size_t size)
{
    struct libpng_decoder *decoder = png_get_io_ptr(png);
    while (size > 0) {
        if (decoder->feed_position == decoder->feed_size && !feed_image_data(decoder))
            png_longjmp(png, 1);
        size_t part = MIN(size, decoder->feed_size - decoder->feed_position);
        memcpy(data, decoder->feed + decoder->feed_position, part);
        decoder->feed_position += part;
        data += part;
        size -= part;
    }
}

static void feed_chunk(struct libpng_decoder *decoder, const char *name, const uint8_t *data,
                       size_t size)
{
    if (size == 0)
        return;
    uint8_t *start = decoder->feed + decoder->feed_size;
    memcpy(start + CHUNK_HEAD_SIZE, data, size);
    decoder->feed_size = chunk_frame(start, name, size) - decoder->feed;
}

static bool read_header(struct libpng_decoder *decoder, const struct pixel_format *format)
{
    decoder->feed_size = header_frame(decoder->feed, &format->header) - decoder->feed;
    feed_chunk(decoder, "PLTE", format->palette, format->palette_size);
    /* libpng would drop a palette's transparency altogether for having entries to spare. */
    size_t entries = MIN(format->palette_size / 3, (size_t)1 << format->header.bit_depth);
    feed_chunk(decoder, "tRNS", format->transparency,
               entries > 0 ? MIN(format->transparency_size, entries) : format->transparency_size);
    feed_chunk(decoder, "IDAT", (const uint8_t[]){0x78, 0x01}, 2); /* zlib's header */

    png_structp png = decoder->png;
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, decoder, on_read);
    png_set_sig_bytes(png, FILE_SIGNATURE_SIZE);
    png_set_user_limits(png, MAX_IMAGE_SIDE, MAX_IMAGE_SIDE);
    png_set_benign_errors(png, 1);
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE); /* chunk_end() checks them */
    png_read_info(png, decoder->info);

    int added_alpha = png_get_valid(png, decoder->info, PNG_INFO_tRNS) ? COLOUR_TYPE_ALPHA : 0;
    decoder->base.layout = colour_type_layout(format->header.colour_type | added_alpha);
    return true;
}

static void read_into(png_structp png, const struct image *rows)
{
    for (int y = 0; y < rows->height; y++)
        png_read_row(png, image_row(rows, y), NULL);
}

/* libpng calls this on each row of 16-bit samples, before it places those of an interlaced pass. */
static void map_deep_row(png_structp png, png_row_infop row, png_bytep samples)
{
    struct sample_map *shared = png_get_user_transform_ptr(png), map = *shared;
    int channels = row->channels, alpha = channels % 2 ? channels : channels - 1;
    for (size_t at = 0, end = (size_t)row->width * channels; at < end;)
        for (int c = 0; c < channels; c++, at++)
            samples[at] =
                sample_map_level(&map, samples[2 * at] << 8 | samples[2 * at + 1], c == alpha);
    *shared = map;
}

static void start_rows(struct libpng_decoder *decoder)
{
    png_structp png = decoder->png;
    if (decoder->base.gives_indices) {
        png_set_packing(png);
        decoder->whole.layout = GPUFILTER_GRAY;
    } else {
        png_set_expand(png);
    }
    if (decoder->deep_map) {
        decoder->deep_map->is_interlaced = decoder->interlaced;
        png_set_read_user_transform_fn(png, map_deep_row);
        png_set_user_transform_info(png, decoder->deep_map, 8, 0);
    }
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, decoder->info);
    if (png_get_rowbytes(png, decoder->info) != (size_t)image_row_bytes(&decoder->whole))
        png_error(png, "its rows have an unexpected size");
    if (!decoder->interlaced)
        return;
    if (!image_place(&decoder->whole, &decoder->memory, decoder->error))
        png_longjmp(png, 1);
    for (int pass = 0; pass < passes; pass++)
        read_into(png, &decoder->whole);
}

static bool read_rows(struct decoder *base, const struct image *rows, struct gpufilter_error *error)
{
    struct libpng_decoder *decoder = (struct libpng_decoder *)base;
    decoder->error = error;
    if (setjmp(png_jmpbuf(decoder->png)))
        return false;
    if (decoder->next_row == 0)
        start_rows(decoder);
    if (decoder->interlaced) {
        struct image held = image_rows(&decoder->whole, decoder->next_row, rows->height);
        image_copy(rows, &held);
    } else {
        read_into(decoder->png, rows);
    }
    decoder->next_row += rows->height;
    return true;
}

static void free_decoder(struct decoder *base)
{
    struct libpng_decoder *decoder = (struct libpng_decoder *)base;
    png_destroy_read_struct(&decoder->png, &decoder->info, NULL);
    inflater_free(decoder->inflater);
    buffer_free(&decoder->memory);
    free(decoder);
}

struct decoder *libpng_decoder_new(const struct pixel_format *format, struct chunk *chunk,
                                   struct gpufilter_error *error)
{
    struct libpng_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    decoder->base = (struct decoder){.read = read_rows, .free = free_decoder};
    decoder->chunk = chunk;
    decoder->deep_map = format->deep_map;
    decoder->uninflated = header_filtered_size(&format->header);
    decoder->adler = ADLER_START;
    decoder->error = error;
    decoder->interlaced = format->header.interlaced;
    decoder->png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, decoder, on_error, on_warning,
                                            decoder, allocate, release);
    decoder->info = png_create_info_struct(decoder->png);
    if (!(decoder->info ? read_header(decoder, format) : FAIL_NO_MEMORY(error))) {
        free_decoder(&decoder->base);
        return NULL;
    }
    decoder->whole = (struct image){.width = format->header.width,
                                    .height = format->header.height,
                                    .layout = decoder->base.layout};
    if (format->header.interlaced)
        decoder->base.held_bytes = (size_t)image_row_bytes(&decoder->whole) * format->header.height;
    return &decoder->base;
}
