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
    int bit_depth;
    bool is_indexed;
    uint32_t adler;
};

/* Then the checksum is known in time to share the only IDAT chunk. */
static bool is_one_piece(const struct png_writer *writer)
{
    return writer->height <= writer->base.strip_rows;
}

static struct image stored_rows(const struct png_writer *writer, const struct image *rows)
{
    if (writer->bit_depth == 8)
        return *rows;
    int bytes = DIVIDE_UP(rows->width * writer->bit_depth, 8);
    return (struct image){
        .stride = bytes, .width = bytes, .height = rows->height, .layout = GPUFILTER_GRAY};
}

/* For fewer than 8 bits. The first pixel has a byte's highest. */
static struct image pack_rows(const struct png_writer *writer, const struct image *rows,
                              uint8_t *memory)
{
    if (!writer->is_indexed)
        return bilevel_pack(rows, ONE_IS_WHITE, memory);
    struct image packed = stored_rows(writer, rows);
    packed.pixels = memset(memory, 0, image_bytes(packed));
    for (int y = 0, bits = writer->bit_depth; y < rows->height; y++) {
        const uint8_t *from = image_row(rows, y);
        uint8_t *to = image_row(&packed, y);
        for (int x = 0; x < rows->width; x++)
            to[x * bits / 8] |= from[x] << (8 - bits - x * bits % 8);
    }
    return packed;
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
        .holds_codes = writer->is_indexed || writer->bit_depth < 8,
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
    bool packs = writer->bit_depth < 8;
    if (!buffer_reserve(&strip->encoded, bound + (packs ? image_bytes(rows) : 0), error))
        return false;
    if (packs)
        rows = pack_rows(writer, &strip->rows, (uint8_t *)strip->encoded.data + bound);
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
        .colour_type = picture->is_indexed ? COLOUR_TYPE_COLOUR | COLOUR_TYPE_PALETTE
                                           : layout_colour_type(picture->layout),
    };
    uint8_t start[FILE_SIGNATURE_SIZE + CHUNK_OVERHEAD + HEADER_SIZE] = FILE_SIGNATURE;
    header_frame(start + FILE_SIGNATURE_SIZE, &header);
    return sink_write(sink, start, sizeof start, error);
}

/* Behind the colour information. */
static bool write_palette(struct sink sink, const struct palette *palette,
                          struct gpufilter_error *error)
{
    const struct bytes none = {0};
    struct bytes colours = {(const uint8_t *)palette->colours,
                            palette->count * sizeof *palette->colours};
    struct bytes alphas = {palette->alphas, palette->alpha_count};
    return chunk_write(sink, "PLTE", none, colours, error) &&
           (alphas.size == 0 || chunk_write(sink, "tRNS", none, alphas, error));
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
        .bit_depth = picture->is_indexed   ? picture->palette.index_bits
                     : options->is_bilevel ? 1
                                           : 8,
        .is_indexed = picture->is_indexed,
        .adler = ADLER_START,
    };
    if (write_header(sink, picture, writer->bit_depth, error) &&
        ancillary_write(sink, &picture->metadata, error) &&
        (!picture->is_indexed || write_palette(sink, &picture->palette, error)))
        return &writer->base;
    free(writer);
    return NULL;
}

const struct format_writing png_writing = {open_writer, .cost = 1.0,
                                           .cost_by_level = deflate_cost_by_level,
                                           .gpu_encoders = {&png_gpu_encoder}};
