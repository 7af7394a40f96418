/* Writes baseline JPEG on any number of threads. A restart marker after each row of blocks makes
 * the rows independent, so each strip is compressed as a JPEG of its own, and their scans join into
 * the bytes that one pass over the picture would give.
 *
 * Huffman tables of its own, which a progressive file has too, follow from the whole picture. Then
 * one encoder takes all the strips, and holds their coefficients.
 *
 * Strips that bring the input's coefficients go the same two ways, once the changed MCUs are
 * replaced. */
#include "codec/backend.h"
#include "codec/jpeg/encoder.h"
#include "codec/jpeg/gpu/prepare.h"
#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/patches.h"
#include "codec/jpeg/segments.h"

#include <stdlib.h>
#include <string.h>

struct jpeg_writer {
    struct writer base;
    struct sink sink;
    struct warnings warnings;
    struct jpeg_coding coding;
    struct image whole; /* without pixels */
    struct areas changed;
    struct jpeg_encoder sole_encoder; /* this and the rest are for a file that is not joined */
    struct buffer file, scratch, all_blocks;
};

/* Gives the frame header its `height`, and returns where the compressed data begins. */
static uint8_t *patch_headers(uint8_t *at, int height)
{
    for (int marker = 0; marker != MARKER_SOS; at += 2 + big_endian_get(at + 2, 2)) {
        marker = at[1];
        if (marker == MARKER_SOF0 || marker == MARKER_SOF1)
            big_endian_set(at + 5, 2, height);
    }
    return at;
}

/* Every marker in the data ends a row of blocks, and is numbered after it: the last, EOI, too. */
static void number_restarts(uint8_t *at, const uint8_t *end, int block_row)
{
    for (; (at = memchr(at, 0xff, end - at)); at += 2)
        if (at[1] != 0)
            at[1] = MARKER_RST0 + block_row++ % 8;
}

/* Cuts a strip's own JPEG down to its share of the file. The first keeps the tables. */
static void fit_into_file(const struct jpeg_writer *writer, struct encoded_strip *strip)
{
    uint8_t *start = strip->encoded.data, *end = start + strip->encoded_size;
    uint8_t *tables = end - jpeg_after_preamble((struct bytes){start, strip->encoded_size}).size;
    uint8_t *data = patch_headers(tables, writer->whole.height);
    number_restarts(data, end, strip->top / writer->base.strip_rows);
    if (strip->top + strip->rows.height == writer->whole.height)
        end -= 2;
    const uint8_t *share = strip->top == 0 ? tables : data;
    strip->encoded_size = end - share;
    memmove(start, share, strip->encoded_size);
}

static bool encode_as_file(const struct jpeg_coding *coding, struct encoded_strip *strip,
                           struct buffer *scratch, struct gpufilter_error *error)
{
    struct jpeg_encoder encoder;
    jpeg_encoder_init(&encoder, coding, JPEG_RESTARTS, strip->rows, &strip->encoded);
    bool ok = jpeg_encoder_add(&encoder, &strip->rows, scratch, error);
    strip->encoded_size = encoder.size;
    jpeg_encoder_free(&encoder);
    return ok;
}

static bool encode_strip(const struct writer *base, struct encoded_strip *strip,
                         struct buffer *scratch, struct gpufilter_error *error)
{
    const struct jpeg_writer *writer = (const struct jpeg_writer *)base;
    if (!encode_as_file(&writer->coding, strip, scratch, error))
        return false;
    fit_into_file(writer, strip);
    return true;
}

static struct blocks blocks_in(const struct jpeg_writer *writer, struct interval rows, void *data)
{
    struct blocks blocks =
        blocks_for(&writer->coding, writer->whole.width, writer->whole.height, rows);
    blocks.data = data;
    return blocks;
}

static struct interval rows_of(const struct encoded_strip *strip)
{
    return (struct interval){strip->top, strip->rows.height};
}

static struct rectangle changed_part(const struct writer *writer, struct rectangle strip)
{
    const struct jpeg_writer *own = (const struct jpeg_writer *)writer;
    struct blocks grid = blocks_in(own, (struct interval){0}, NULL);
    return blocks_touched(&grid, own->changed, strip);
}

static bool replace_blocks(const struct writer *base, struct encoded_strip *strip,
                           struct buffer *scratch, struct gpufilter_error *error)
{
    const struct jpeg_writer *writer = (const struct jpeg_writer *)base;
    struct blocks blocks = blocks_in(writer, rows_of(strip), strip->coefficients.data);
    struct view rows = {.image = strip->rows, .top = strip->top};
    return patches_encode(&blocks, writer->changed, &rows, scratch, error);
}

static bool encode_blocks(const struct writer *base, struct encoded_strip *strip,
                          struct buffer *scratch, struct gpufilter_error *error)
{
    const struct jpeg_writer *writer = (const struct jpeg_writer *)base;
    struct blocks blocks = blocks_in(writer, rows_of(strip), strip->coefficients.data);
    struct jpeg_encoder encoder;
    jpeg_encoder_init(&encoder, &writer->coding, JPEG_RESTARTS, strip->rows, &strip->encoded);
    bool ok = replace_blocks(base, strip, scratch, error) &&
              jpeg_encoder_add_blocks(&encoder, &blocks, strip->top, error);
    strip->encoded_size = encoder.size;
    jpeg_encoder_free(&encoder);
    if (ok)
        fit_into_file(writer, strip);
    return ok;
}

/* From the headers of a file with the standard tables, those that any file has: up to the end of
 * the frame's. Returns their size. */
static size_t cut_after_frame(uint8_t *headers, bool is_progressive)
{
    uint8_t *at = headers;
    while (at[1] != MARKER_SOF0 && at[1] != MARKER_SOF1)
        at += 2 + big_endian_get(at + 2, 2);
    if (is_progressive)
        at[1] = MARKER_SOF2;
    return at + 2 + big_endian_get(at + 2, 2) - headers;
}

bool jpeg_writer_put_scans(struct writer *base, struct bytes scans, struct gpufilter_error *error)
{
    const struct jpeg_writer *writer = (const struct jpeg_writer *)base;
    enum jpeg_scans kind = writer->sole_encoder.scans;
    struct encoded_strip headers = {.rows = writer->whole};
    bool is_put = encode_as_file(&writer->coding, &headers, NULL, error);
    if (is_put) {
        uint8_t *start = headers.encoded.data;
        size_t size = jpeg_after_preamble((struct bytes){start, headers.encoded_size}).size;
        start += headers.encoded_size - size;
        if (kind != JPEG_RESTARTS)
            size = cut_after_frame(start, kind == JPEG_PROGRESSIVE);
        is_put = sink_write(writer->sink, start, size, error) &&
                 sink_write(writer->sink, scans.data, scans.size, error);
    }
    buffer_free(&headers.encoded);
    return is_put;
}

static bool put_strip(struct writer *base, const struct encoded_strip *strip,
                      struct gpufilter_error *error)
{
    return sink_write(((struct jpeg_writer *)base)->sink, strip->encoded.data, strip->encoded_size,
                      error);
}

static bool put_sole_file(const struct jpeg_writer *writer, struct gpufilter_error *error)
{
    struct bytes rest =
        jpeg_after_preamble((struct bytes){writer->file.data, writer->sole_encoder.size});
    return sink_write(writer->sink, rest.data, rest.size - 2, error); /* less its EOI */
}

static bool put_rows(struct writer *base, const struct encoded_strip *strip,
                     struct gpufilter_error *error)
{
    struct jpeg_writer *writer = (struct jpeg_writer *)base;
    if (!jpeg_encoder_add(&writer->sole_encoder, &strip->rows, &writer->scratch, error))
        return false;
    return strip->top + strip->rows.height < writer->whole.height || put_sole_file(writer, error);
}

static bool put_blocks(struct writer *base, const struct encoded_strip *strip,
                       struct gpufilter_error *error)
{
    struct jpeg_writer *writer = (struct jpeg_writer *)base;
    struct blocks all = blocks_in(writer, (struct interval){0, writer->whole.height}, NULL);
    struct blocks own = blocks_in(writer, rows_of(strip), strip->coefficients.data);
    if (!blocks_place(&all, &writer->all_blocks, error))
        return false;
    blocks_copy(&all, &own, rows_of(strip));
    return strip->top + strip->rows.height < writer->whole.height ||
           (jpeg_encoder_add_blocks(&writer->sole_encoder, &all, 0, error) &&
            put_sole_file(writer, error));
}

static bool finish(struct writer *base, const struct metadata *late, struct gpufilter_error *error)
{
    const struct jpeg_writer *writer = (struct jpeg_writer *)base;
    return (!late || write_late_segments(writer->sink, late, &writer->warnings, error)) &&
           sink_write(writer->sink, (uint8_t[]){0xff, MARKER_EOI}, 2, error);
}

static void free_writer(struct writer *base)
{
    struct jpeg_writer *writer = (struct jpeg_writer *)base;
    jpeg_encoder_free(&writer->sole_encoder);
    buffer_free(&writer->file);
    buffer_free(&writer->scratch);
    buffer_free(&writer->all_blocks);
    free(writer);
}

bool jpeg_is_joined(const struct write_options *options)
{
    return !options->is_progressive && !options->optimizes;
}

static struct writer *open_writer(struct sink sink, const struct picture *picture,
                                  const struct write_options *options,
                                  struct gpufilter_error *error)
{
    /* From pixels, and from coefficients. */
    static const struct writer_methods methods[] = {
        {encode_strip, put_strip, finish, free_writer},
        {encode_blocks, put_strip, finish, free_writer}};
    static const struct writer_methods sole_methods[] = {
        {NULL, put_rows, finish, free_writer}, {replace_blocks, put_blocks, finish, free_writer}};
    struct jpeg_coding coding;
    if (!jpeg_choose_coding(picture, options->quality, &coding, error) ||
        !jpeg_write_preamble(sink, &picture->metadata, &coding, &options->warnings, error))
        return NULL;
    struct jpeg_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    int sampling = 1;
    for (int c = 0; c < coding.component_count; c++)
        sampling = MAX(sampling, coding.components[c].vertical_sampling);
    *writer = (struct jpeg_writer){
        .base = {&methods[options->keeps_coefficients], .strip_rows = sampling * DCTSIZE},
        .sink = sink,
        .warnings = options->warnings,
        .coding = coding,
        .whole = {.width = picture->width, .height = picture->height, .layout = picture->layout},
        .changed = options->changed,
    };
    if (!jpeg_is_joined(options)) {
        writer->base =
            (struct writer){&sole_methods[options->keeps_coefficients],
                            .strip_rows = options->keeps_coefficients ? writer->base.strip_rows : 1,
                            .held_bytes = sizeof(JCOEF) * image_bytes(writer->whole)};
        jpeg_encoder_init(&writer->sole_encoder, &writer->coding,
                          options->is_progressive ? JPEG_PROGRESSIVE : JPEG_OPTIMIZED,
                          writer->whole, &writer->file);
    }
    writer->base.changed_part = changed_part;
    return &writer->base;
}

const struct format_writing jpeg_writing = {
    open_writer, .cost = 0.9, .gpu_encoders = {&jpeg_gpu_encoder, &jpeg_gpu_optimising_encoder}};
