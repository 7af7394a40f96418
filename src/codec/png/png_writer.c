/* The picture is cut into pieces of strip_rows rows. Each is filtered and deflated without regard
 * to the others, ends on a byte, and is one IDAT chunk; joined, they are one zlib stream. */
#include "codec/backend.h"
#include "codec/bilevel.h"
#include "codec/deflate/checksum.h"
#include "codec/png/ancillary.h"
#include "codec/png/gpu/coders.h"
#include "codec/png/gpu/passes.h"
#include "codec/png/header.h"
#include "codec/png/piece.h"

#include <stdlib.h>
#include <zlib.h>

struct png_writer {
    struct writer base;
    struct sink sink;
    struct warnings warnings;
    int height, row_bytes, level;
    bool is_bilevel;
    uint32_t adler;
};

/* Then the checksum is known in time to share the only IDAT chunk. */
static bool is_one_piece(const struct png_writer *writer)
{
    return writer->height <= writer->base.strip_rows;
}

static struct image stored_rows(const struct png_writer *writer, const struct image *rows)
{
    return writer->is_bilevel ? bilevel_rows(rows) : *rows;
}

/* Frames a piece's deflated data, which ends at `end`, and returns the chunk's size. */
static size_t frame_piece(const struct png_writer *writer, uint8_t *chunk, uint8_t *end,
                          uint32_t adler)
{
    if (is_one_piece(writer)) {
        big_endian_set(end, ADLER_SIZE, adler);
        end += ADLER_SIZE;
    }
    return chunk_frame(chunk, "IDAT", end - chunk - CHUNK_HEAD_SIZE) - chunk;
}

/* Appends the chunk for a strip's stored `rows` from `first` on. */
static bool encode_piece(const struct png_writer *writer, struct encoded_strip *strip,
                         const struct image *rows, int first, struct buffer *scratch,
                         struct gpufilter_error *error)
{
    int count = MIN(writer->base.strip_rows, strip->rows.height - first);
    uint8_t *chunk = (uint8_t *)strip->encoded.data + strip->encoded_size;
    uint8_t *data = chunk + CHUNK_HEAD_SIZE;
    struct piece piece = {
        .rows = image_rows(rows, first, count),
        .holds_bits = writer->is_bilevel,
        .level = writer->level,
        .is_last = strip->top + first + count == writer->height,
        .output = data,
    };
    if (strip->top + first == 0)
        piece.output = zlib_write_header(piece.output, writer->level);
    if (!piece_compress(&piece, scratch, error))
        return false;
    strip->checksum =
        adler32_combine(strip->checksum, piece.adler, (z_off_t)filtered_size(&piece.rows));
    strip->encoded_size += frame_piece(writer, chunk, piece.output, piece.adler);
    return true;
}

static bool encode(const struct writer *base, struct encoded_strip *strip, struct buffer *scratch,
                   struct gpufilter_error *error)
{
    const struct png_writer *writer = (const struct png_writer *)base;
    struct image rows = stored_rows(writer, &strip->rows), tallest = rows;
    tallest.height = MIN(base->strip_rows, rows.height);
    size_t chunk_bound =
        CHUNK_OVERHEAD + ZLIB_HEADER_SIZE + deflated_bound(filtered_size(&tallest)) + ADLER_SIZE;
    size_t bound = DIVIDE_UP(rows.height, base->strip_rows) * chunk_bound;
    if (!buffer_reserve(&strip->encoded, bound + (writer->is_bilevel ? image_bytes(rows) : 0),
                        error))
        return false;
    if (writer->is_bilevel)
        rows = bilevel_pack(&strip->rows, ONE_IS_WHITE, (uint8_t *)strip->encoded.data + bound);
    strip->encoded_size = 0;
    strip->checksum = ADLER_START;
    for (int first = 0; first < strip->rows.height; first += base->strip_rows)
        if (!encode_piece(writer, strip, &rows, first, scratch, error))
            return false;
    return true;
}

static bool put(struct writer *base, const struct encoded_strip *strip,
                struct gpufilter_error *error)
{
    struct png_writer *writer = (struct png_writer *)base;
    struct image rows = stored_rows(writer, &strip->rows);
    writer->adler = adler32_combine(writer->adler, strip->checksum, (z_off_t)filtered_size(&rows));
    return sink_write(writer->sink, strip->encoded.data, strip->encoded_size, error);
}

bool png_writer_put_records(struct writer *base, void *records, size_t size,
                            struct gpufilter_error *error)
{
    struct png_writer *writer = (struct png_writer *)base;
    uint8_t *record = records, small[CHUNK_OVERHEAD + ZLIB_HEADER_SIZE + 3 * MIN_FAST_BYTES];
    for (int top = 0; record < (uint8_t *)records + size; top += base->strip_rows) {
        uint32_t head[2];
        memcpy(head, record, sizeof head);
        int rows = MIN(base->strip_rows, writer->height - top);
        struct deflate_job job = {record + RECORD_HEAD, rows * (1 + writer->row_bytes),
                                  .is_last = top + rows == writer->height};
        uint8_t *chunk = job.size < MIN_FAST_BYTES ? small : record, *end = chunk + CHUNK_HEAD_SIZE;
        if (top == 0)
            end = zlib_write_header(end, writer->level);
        if (chunk == record)
            end = record + RECORD_HEAD + head[0];
        else if (!deflate_at_level(&end, &job, writer->level, NULL, error))
            return false;
        writer->adler = adler32_combine(writer->adler, head[1], job.size);
        if (!sink_write(writer->sink, chunk, frame_piece(writer, chunk, end, head[1]), error))
            return false;
        record += record_size(head[0]);
    }
    return true;
}

static bool finish(struct writer *base, const struct metadata *late, struct gpufilter_error *error)
{
    struct png_writer *writer = (struct png_writer *)base;
    const struct bytes none = {0};
    uint8_t adler[ADLER_SIZE];
    big_endian_set(adler, 4, writer->adler);
    return (is_one_piece(writer) ||
            chunk_write(writer->sink, "IDAT", none, (struct bytes){adler, sizeof adler}, error)) &&
           (!late || ancillary_write_late(writer->sink, late, &writer->warnings, error)) &&
           chunk_write(writer->sink, "IEND", none, none, error);
}

static void free_writer(struct writer *base)
{
    free(base);
}

static bool write_header(struct sink sink, const struct picture *picture, int bit_depth,
                         struct gpufilter_error *error)
{
    const struct header header = {
        .width = picture->width,
        .height = picture->height,
        .bit_depth = bit_depth,
        .colour_type = layout_colour_type(picture->layout),
    };
    uint8_t start[FILE_SIGNATURE_SIZE + CHUNK_OVERHEAD + HEADER_SIZE] = FILE_SIGNATURE;
    header_frame(start + FILE_SIGNATURE_SIZE, &header);
    return sink_write(sink, start, sizeof start, error);
}

static struct writer *open_writer(struct sink sink, const struct picture *picture,
                                  const struct write_options *options,
                                  struct gpufilter_error *error)
{
    static const struct writer_methods methods = {encode, put, finish, free_writer};
    struct png_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    int row_bytes = picture->width * layout_channels(picture->layout);
    *writer = (struct png_writer){
        .base = {.methods = &methods, .strip_rows = piece_rows(row_bytes, options->compression)},
        .sink = sink,
        .warnings = options->warnings,
        .height = picture->height,
        .row_bytes = row_bytes,
        .level = options->compression,
        .is_bilevel = options->is_bilevel,
        .adler = ADLER_START,
    };
    if (write_header(sink, picture, options->is_bilevel ? 1 : 8, error) &&
        ancillary_write(sink, &picture->metadata, error))
        return &writer->base;
    free(writer);
    return NULL;
}

const struct format_writing png_writing = {open_writer, .cost = 1.0,
                                           .cost_by_level = deflate_cost_by_level,
                                           .gpu_encoder = &png_gpu_encoder};
