/* libtiff decompresses, except for plain bytes and deflate. It would hold all of a strip's
 * compressed bytes, and checks no Adler-32 when it reads a strip by rows. */
#include "codec/tiff/striles.h"

#include <string.h>

enum {
    TALL_STRIP_BYTES = 1 << 20,
    SLAB_BYTES = 1 << 18, /* of such a strip; it stays in the L2 cache */
    COMPRESSED_BYTES = 1 << 17,
    SLACK_BYTES = 2,
};

static bool is_deflated(const struct tiff_page *page)
{
    return page->compression == COMPRESSION_ADOBE_DEFLATE ||
           page->compression == COMPRESSION_DEFLATE;
}

static bool needs_libtiff(const struct tiff_page *page)
{
    bool knows_predictor =
        page->predictor == PREDICTOR_NONE ||
        (page->predictor == PREDICTOR_HORIZONTAL && (page->bits == 8 || page->bits == 16) &&
         !tiff_page_is_subsampled(page));
    return page->reverses_bits ||
           !(page->compression == COMPRESSION_NONE || (is_deflated(page) && knows_predictor));
}

static bool can_read_by_rows(const struct tiff_page *page)
{
    static const int compressions[] = {
        COMPRESSION_NONE, COMPRESSION_CCITTRLE, COMPRESSION_CCITTFAX3,     COMPRESSION_CCITTFAX4,
        COMPRESSION_LZW,  COMPRESSION_JPEG,     COMPRESSION_ADOBE_DEFLATE, COMPRESSION_PACKBITS,
        COMPRESSION_LZMA, COMPRESSION_ZSTD,     COMPRESSION_DEFLATE};
    for (int i = 0; i < COUNT_OF(compressions); i++)
        if (page->compression == compressions[i])
            return !page->is_tiled && !tiff_page_is_subsampled(page);
    return false;
}

static TIFF *own_tiff(const struct strile_reader *reader)
{
    return reader->planes[0].handle.tiff;
}

TIFF *striles_open(struct strile_reader *reader, const struct store *input, uint64_t directory,
                   struct gpufilter_error *error)
{
    reader->directory = directory;
    for (int i = 0; i < MAX_USED_SAMPLES; i++)
        reader->planes[i].input = input;
    return tiff_handle_open_page(&reader->planes[0].handle, input, directory, error)
               ? own_tiff(reader)
               : NULL;
}

static bool survey_striles(struct strile_reader *reader, uint64_t *largest,
                           struct gpufilter_error *error)
{
    TIFF *tiff = own_tiff(reader);
    bool is_tiled = reader->page->is_tiled;
    uint32_t count = is_tiled ? libtiff.TIFFNumberOfTiles(tiff) : libtiff.TIFFNumberOfStrips(tiff);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = libtiff.TIFFGetStrileOffset(tiff, i);
        uint64_t size = libtiff.TIFFGetStrileByteCount(tiff, i);
        if (offset == 0 || size == 0)
            return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: %s %u of %u is missing",
                        is_tiled ? "tile" : "strip", i + 1, count);
        if (!store_holds(reader->planes[0].input, offset, size))
            return FAIL_TRUNCATED_TIFF(error);
        *largest = MAX(*largest, size);
        reader->end = MAX(reader->end, offset + size);
    }
    return true;
}

static size_t stored_bytes(const struct strile_reader *reader, int rows)
{
    return reader->row_bytes * DIVIDE_UP(rows, reader->page->block_height);
}

static size_t slab_bytes(const struct strile_reader *reader)
{
    return stored_bytes(reader, reader->most_rows) * reader->across * reader->plane_count;
}

bool striles_start(struct strile_reader *reader, const struct tiff_page *page,
                   struct gpufilter_error *error)
{
    reader->page = page;
    reader->plane_count = page->is_planar ? tiff_page_used_samples(page) : 1;
    reader->across = DIVIDE_UP(page->width, page->strile_width);
    reader->row_bytes = tiff_page_row_bytes(page);
    reader->most_rows = page->strile_height;
    if (can_read_by_rows(page) && stored_bytes(reader, page->strile_height) > TALL_STRIP_BYTES)
        reader->most_rows = (int)DIVIDE_UP(SLAB_BYTES, reader->row_bytes);
    /* Old-style JPEG may keep its data elsewhere. */
    uint64_t largest = 0;
    if (page->compression != COMPRESSION_OJPEG && !survey_striles(reader, &largest, error))
        return false;
    reader->held_bytes =
        slab_bytes(reader) + (needs_libtiff(page) ? largest * reader->plane_count : 0);
    return true;
}

/* What a slab takes of one strile. */
struct part {
    uint32_t strile;
    int plane, rows;
    bool is_first, is_last;
    uint8_t *data;
    size_t size;
};

static bool decode_by_libtiff(struct strile_reader *reader, const struct part *part,
                              struct gpufilter_error *error)
{
    const struct tiff_page *page = reader->page;
    if (part->is_first && part->is_last) {
        tmsize_t size =
            (page->is_tiled ? libtiff.TIFFReadEncodedTile : libtiff.TIFFReadEncodedStrip)(
                own_tiff(reader), part->strile, part->data, (tmsize_t)part->size);
        return tiff_handle_check(&reader->planes[0].handle, size == (tmsize_t)part->size, error);
    }
    /* A handle that went from plane to plane would begin its strip again each time. */
    struct plane_decoder *plane = &reader->planes[part->plane];
    struct tiff_handle *handle = &plane->handle;
    if (!handle->tiff && !tiff_handle_open_page(handle, plane->input, reader->directory, error))
        return false;
    bool ok = libtiff.TIFFScanlineSize64(handle->tiff) == reader->row_bytes;
    for (int y = 0; ok && y < part->rows; y++)
        ok = libtiff.TIFFReadScanline(handle->tiff, part->data + y * reader->row_bytes,
                                      reader->top + y, tiff_page_sample(page, part->plane)) > 0;
    return tiff_handle_check(handle, ok, error);
}

static bool take_compressed(void *context, size_t most, struct bytes *bytes, bool *is_cut,
                            struct gpufilter_error *error)
{
    struct plane_decoder *plane = context;
    size_t size = MIN(MIN(most, COMPRESSED_BYTES), plane->end - plane->offset);
    *is_cut = false;
    if (!buffer_reserve(&plane->compressed, COMPRESSED_BYTES, error) ||
        !store_read(plane->input, plane->offset, plane->compressed.data, size, error))
        return false;
    plane->offset += size;
    *bytes = (struct bytes){plane->compressed.data, size};
    return true;
}

static bool inflate_part(struct plane_decoder *plane, const struct part *part,
                         struct gpufilter_error *error)
{
    enum { MAX_STEP = 1 << 30 };
    struct inflater_input input = {"TIFF", take_compressed, plane};
    if (part->is_first && !inflater_start(&plane->inflater, input, error))
        return false;
    for (size_t done = 0; done < part->size; done += MAX_STEP)
        if (!inflater_read(plane->inflater, part->data + done, MIN(part->size - done, MAX_STEP),
                           error))
            return false;
    bool lacks_end = false;
    return !part->is_last || (inflater_finish(plane->inflater, &lacks_end, error) && !lacks_end);
}

static bool copy_part(struct plane_decoder *plane, const struct part *part,
                      struct gpufilter_error *error)
{
    if (part->size > plane->end - plane->offset)
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: its image data ends too soon");
    plane->offset += part->size;
    return store_read(plane->input, plane->offset - part->size, part->data, part->size, error);
}

/* With a constant `step`, the sums stay in registers. */
static inline __attribute__((always_inline)) void add_up_pixels(uint8_t *row, size_t size, int step)
{
    uint8_t sums[MAX_CHANNELS] = {0};
    for (size_t x = 0; x < size; x += step)
#pragma GCC unroll 4
        for (int c = 0; c < step; c++)
            row[x + c] = sums[c] += row[x + c];
}

/* Each sample was stored as its difference from the one `step` before it. */
static void undo_predictor(uint8_t *row, size_t size, int bits, int step)
{
    if (bits == 16)
        for (uint16_t *at = (uint16_t *)row + step; at < (uint16_t *)(row + size); at++)
            *at += at[-step];
    else if (step == 1)
        add_up_pixels(row, size, 1);
    else if (step == 3)
        add_up_pixels(row, size, 3);
    else if (step == 4)
        add_up_pixels(row, size, 4);
    else
        for (size_t x = step; x < size; x++)
            row[x] += row[x - step];
}

static bool decode_directly(struct strile_reader *reader, const struct part *part,
                            struct gpufilter_error *error)
{
    const struct tiff_page *page = reader->page;
    struct plane_decoder *plane = &reader->planes[part->plane];
    TIFF *tiff = own_tiff(reader);
    if (part->is_first) {
        plane->offset = libtiff.TIFFGetStrileOffset(tiff, part->strile);
        plane->end = plane->offset + libtiff.TIFFGetStrileByteCount(tiff, part->strile);
    }
    if (!(is_deflated(page) ? inflate_part : copy_part)(plane, part, error))
        return false;
    if (page->bits == 16 && libtiff.TIFFIsByteSwapped(tiff))
        libtiff.TIFFSwabArrayOfShort((uint16_t *)part->data, (tmsize_t)part->size / 2);
    if (is_deflated(page) && page->predictor == PREDICTOR_HORIZONTAL)
        for (size_t at = 0; at < part->size; at += reader->row_bytes)
            undo_predictor(part->data + at, reader->row_bytes, page->bits,
                           page->is_planar ? 1 : page->samples);
    return true;
}

static size_t part_offset(const struct strile_reader *reader, int plane, int column)
{
    return stored_bytes(reader, reader->most_rows) * ((size_t)plane * reader->across + column);
}

bool striles_next_slab(struct strile_reader *reader, struct gpufilter_error *error)
{
    const struct tiff_page *page = reader->page;
    if (!buffer_reserve(&reader->slab, slab_bytes(reader) + SLACK_BYTES, error))
        return false;
    int top = reader->top += reader->rows;
    int strile_end = (top / page->strile_height + 1) * page->strile_height;
    if (!page->is_tiled) /* only tiles are padded */
        strile_end = MIN(strile_end, page->height);
    reader->rows = MIN(reader->most_rows, strile_end - top);
    struct part part = {.rows = reader->rows,
                        .is_first = top % page->strile_height == 0,
                        .is_last = top + reader->rows == strile_end,
                        .size = stored_bytes(reader, reader->rows)};
    for (part.plane = 0; part.plane < reader->plane_count; part.plane++)
        for (int column = 0; column < reader->across; column++) {
            int x = column * page->strile_width, sample = tiff_page_sample(page, part.plane);
            part.strile = page->is_tiled
                              ? libtiff.TIFFComputeTile(own_tiff(reader), x, top, 0, sample)
                              : libtiff.TIFFComputeStrip(own_tiff(reader), top, sample);
            part.data = (uint8_t *)reader->slab.data + part_offset(reader, part.plane, column);
            if (!needs_libtiff(page)) {
                if (!decode_directly(reader, &part, error))
                    return false;
                continue;
            }
            /* Some of its codecs leave rows unwritten where the data ends early. */
            memset(part.data, 0, part.size);
            if (!decode_by_libtiff(reader, &part, error))
                return false;
        }
    return true;
}

const uint8_t *striles_row(const struct strile_reader *reader, int plane, int column, int row)
{
    return (const uint8_t *)reader->slab.data + part_offset(reader, plane, column) +
           row / reader->page->block_height * reader->row_bytes;
}

void striles_free(struct strile_reader *reader)
{
    for (int i = 0; i < MAX_USED_SAMPLES; i++) {
        tiff_handle_close(&reader->planes[i].handle);
        inflater_free(reader->planes[i].inflater);
        buffer_free(&reader->planes[i].compressed);
    }
    buffer_free(&reader->slab);
}
