/* Writes binary PBM, PGM, PPM and PAM, and raw frames. */
#include "codec/backend.h"
#include "codec/bilevel.h"
#include "codec/pnm/pnm_header.h"

#include <stdio.h>
#include <stdlib.h>

struct pnm_writer {
    struct writer base;
    struct sink sink;
};

static bool is_padded(const struct image *rows)
{
    return rows->stride != image_row_bytes(rows);
}

/* Padded rows are packed, so that any strip is one write. */
static bool encode_strip(const struct writer *writer, struct encoded_strip *strip,
                         struct buffer *scratch, struct gpufilter_error *error)
{
    (void)writer, (void)scratch;
    if (!is_padded(&strip->rows))
        return true;
    struct image packed = strip->rows;
    if (!image_place(&packed, &strip->encoded, error))
        return false;
    image_copy(&packed, &strip->rows);
    return true;
}

static bool put_strip(struct writer *base, const struct encoded_strip *strip,
                      struct gpufilter_error *error)
{
    const struct image *rows = &strip->rows;
    return sink_write(((struct pnm_writer *)base)->sink,
                      is_padded(rows) ? strip->encoded.data : rows->pixels,
                      (size_t)image_row_bytes(rows) * rows->height, error);
}

static bool encode_bits(const struct writer *writer, struct encoded_strip *strip,
                        struct buffer *scratch, struct gpufilter_error *error)
{
    (void)writer, (void)scratch;
    strip->encoded_size = image_bytes(bilevel_rows(&strip->rows));
    if (!buffer_reserve(&strip->encoded, strip->encoded_size, error))
        return false;
    bilevel_pack(&strip->rows, ONE_IS_BLACK, strip->encoded.data);
    return true;
}

static bool put_bits(struct writer *base, const struct encoded_strip *strip,
                     struct gpufilter_error *error)
{
    return sink_write(((struct pnm_writer *)base)->sink, strip->encoded.data, strip->encoded_size,
                      error);
}

static void free_writer(struct writer *writer)
{
    free(writer);
}

static bool write_header(struct sink sink, const struct picture *picture, enum format format,
                         struct gpufilter_error *error)
{
    char text[128];
    int length;
    if (format == FORMAT_PBM)
        length = snprintf(text, sizeof text, "P4\n%d %d\n", picture->width, picture->height);
    else if (format == FORMAT_PAM || layout_has_alpha(picture->layout))
        length = snprintf(text, sizeof text,
                          "P7\nWIDTH %d\nHEIGHT %d\nDEPTH %d\nMAXVAL 255\nTUPLTYPE %s\nENDHDR\n",
                          picture->width, picture->height, layout_channels(picture->layout),
                          pnm_tuple_type(picture->layout));
    else
        length =
            snprintf(text, sizeof text, "P%d\n%d %d\n255\n",
                     picture->layout == GPUFILTER_GRAY ? 5 : 6, picture->width, picture->height);
    return sink_write(sink, text, length, error);
}

static struct writer *open_writer(struct sink sink, const struct picture *picture,
                                  const struct write_options *options,
                                  struct gpufilter_error *error)
{
    static const struct writer_methods methods = {
        .encode = encode_strip, .put = put_strip, .free = free_writer};
    static const struct writer_methods bit_methods = {
        .encode = encode_bits, .put = put_bits, .free = free_writer};
    enum format format = options->is_bilevel ? FORMAT_PBM : options->format;
    if (format != FORMAT_RAW && !write_header(sink, picture, format, error))
        return NULL;
    struct pnm_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *writer = (struct pnm_writer){
        .base = {format == FORMAT_PBM ? &bit_methods : &methods, .strip_rows = 1}, .sink = sink};
    return &writer->base;
}

const struct format_writing pnm_writing = {open_writer, .cost = COPY_COST};
