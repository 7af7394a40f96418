/* Runs one PNG decoder by itself, so that tests and the fuzz target can compare the two. */
#ifndef TESTS_PNG_DECODERS_H
#define TESTS_PNG_DECODERS_H

#include "codec/png/decoder.h"
#include "memory_file.h"

#include <stdlib.h>

/* Appends `stream` in IDAT chunks of at most `chunk_size` bytes, and then IEND. */
static inline bool append_image_data(struct byte_list *file, struct bytes stream, size_t chunk_size,
                                     struct gpufilter_error *error)
{
    const struct sink sink = byte_list_sink(file);
    const struct bytes none = {0};
    do {
        struct bytes part = {stream.data, MIN(stream.size, chunk_size)};
        if (!chunk_write(sink, "IDAT", none, part, error))
            return false;
        stream = bytes_after(stream, part.size);
    } while (stream.size > 0);
    return chunk_write(sink, "IEND", none, none, error);
}

/* Decodes a zlib stream into `image`, which has the header's size, `band` rows at a time. */
static inline bool decode_stream(decoder_constructor *construct, struct header header,
                                 struct bytes stream, size_t chunk_size, int band,
                                 const struct image *image, struct gpufilter_error *error)
{
    struct byte_list file = {0};
    struct chunk chunk = {0};
    struct decoder *decoder = NULL;
    if (append_image_data(&file, stream, chunk_size, error))
        chunk.source = source_from_memory(byte_list_view(&file), error);
    if (chunk.source && chunk_begin(&chunk, error))
        decoder = construct(&(struct pixel_format){.header = header}, &chunk, error);
    bool ok = decoder != NULL;
    for (int y = 0; ok && y < image->height; y += band) {
        struct image rows = image_rows(image, y, MIN(band, image->height - y));
        ok = decoder->read(decoder, &rows, error);
    }
    if (decoder)
        decoder->free(decoder);
    source_free(chunk.source);
    free(file.data);
    return ok;
}

static inline struct header plain_header(const struct image *image)
{
    return (struct header){image->width, image->height, 8, layout_colour_type(image->layout),
                           false};
}

#endif
