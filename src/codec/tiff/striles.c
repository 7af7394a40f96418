/* libtiff decompresses, except for plain bytes, deflate, PackBits and JPEG. It would hold all of a
 * strip's compressed bytes, and checks no Adler-32 when it reads a strip by rows. */
#include "codec/tiff/striles.h"

#include "codec/tiff/fax.h"

#include <errno.h>
#include <string.h>

enum {
    TALL_STRIP_BYTES = 1 << 20,
    SLAB_BYTES = 1 << 18, /* of such a strip; it stays in the L2 cache */
    COMPRESSED_BYTES = 1 << 17,
    SLACK_BYTES = 2,
    PETTY_BYTES = 1 << 24, /* not worth a pass over the file to save from the budget */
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
    return !(page->compression == COMPRESSION_NONE || page->compression == COMPRESSION_PACKBITS ||
             page->compression == COMPRESSION_JPEG || (is_deflated(page) && knows_predictor));
}

static bool can_read_by_rows(const struct tiff_page *page)
{
    static const int compressions[] = {
        COMPRESSION_NONE,     COMPRESSION_LZW,  COMPRESSION_JPEG, COMPRESSION_ADOBE_DEFLATE,
        COMPRESSION_PACKBITS, COMPRESSION_LZMA, COMPRESSION_ZSTD, COMPRESSION_DEFLATE};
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

static size_t stored_bytes(const struct strile_reader *reader, int rows)
{
    return reader->row_bytes * DIVIDE_UP(rows, reader->page->block_height);
}

static size_t slab_bytes(const struct strile_reader *reader)
{
    return stored_bytes(reader, reader->most_rows) * reader->across * reader->plane_count;
}

static const char *strile_word(const struct tiff_page *page)
{
    return page->is_tiled ? "tile" : "strip";
}

/* One that is left out has a size of 0. */
static struct strile_place place_of(const struct strile_reader *reader, uint32_t strile)
{
    const struct tiff_page *page = reader->page;
    int x = (int)(strile % reader->across) * page->strile_width;
    int y = (int)(strile / reader->across % DIVIDE_UP(page->height, page->strile_height)) *
            page->strile_height;
    uint64_t offset = libtiff.TIFFGetStrileOffset(own_tiff(reader), strile);
    uint64_t size = offset > 0 ? libtiff.TIFFGetStrileByteCount(own_tiff(reader), strile) : 0;
    int height = MIN(page->strile_height, page->height - y);
    if (offset > 0 && reader->lacks_counts)
        size = stored_bytes(reader, page->is_tiled ? page->strile_height : height);
    return (struct strile_place){reader->planes[0].input, offset, size,
                                 MIN(page->strile_width, page->width - x), height};
}

/* Striles that are all blank take no room. If theirs differ, the counts were never filled in. */
static bool lacks_counts(const struct strile_reader *reader, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (place_of(reader, i).size > 0)
            return false;
    return place_of(reader, 0).offset != (count > 1 ? place_of(reader, count - 1).offset : 0);
}

static bool survey_striles(struct strile_reader *reader, uint64_t *largest,
                           struct gpufilter_error *error)
{
    uint32_t count = tiff_handle_strile_count(&reader->planes[0].handle);
    reader->lacks_counts =
        reader->page->compression != COMPRESSION_OJPEG && lacks_counts(reader, count);
    if (reader->lacks_counts && reader->page->compression != COMPRESSION_NONE)
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: every %s has a byte count of 0",
                    strile_word(reader->page));
    for (uint32_t i = 0; i < count; i++) {
        struct strile_place place = place_of(reader, i);
        if (place.size == 0 && i >= reader->page->listed_striles)
            return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: %s %u of %u is missing",
                        strile_word(reader->page), i + 1, count);
        if (!store_holds(place.input, place.offset, place.size))
            return FAIL_TRUNCATED_TIFF(error);
        *largest = MAX(*largest, place.size);
        reader->end = MAX(reader->end, place.offset + place.size);
    }
    return true;
}

static bool open_jpeg(struct strile_reader *reader, int plane, uint32_t strile,
                      struct gpufilter_error *error)
{
    /* As in libtiff, a byte count that overshoots by far is not believed. */
    enum { MAX_GROWTH = 10, HEADER_BYTES = 1 << 20 };
    struct strile_place place = place_of(reader, strile);
    place.size = MIN(place.size,
                     HEADER_BYTES + MAX_GROWTH * stored_bytes(reader, reader->page->strile_height));
    return jpeg_strile_open(&reader->planes[plane].jpeg, reader->page, own_tiff(reader), place,
                            reader->warnings, error);
}

/* Data that stops where a count was clipped has been cut off with the file. */
static bool is_cut(const struct strile_reader *reader, uint32_t strile)
{
    struct strile_place place = place_of(reader, strile);
    return reader->planes[0].handle.is_clipped && place.offset + place.size == place.input->size;
}

static bool explain_failure(const struct strile_reader *reader, uint32_t strile,
                            struct gpufilter_error *error)
{
    if (gpufilter_error_cause(error) != GPUFILTER_CAUSE_OTHER)
        return false;
    if (reader->page->compression == COMPRESSION_JPEG)
        return FAIL_WITHIN(error, "%s %u of the TIFF: ", strile_word(reader->page), strile + 1);
    return is_cut(reader, strile) && FAIL_TRUNCATED_TIFF(error);
}

/* Any of the JPEGs may have several scans, and must then be held whole. */
static bool measure_jpegs(struct strile_reader *reader, size_t *bytes,
                          struct gpufilter_error *error)
{
    *bytes = jpeg_strile_most_bytes(reader->page);
    if (*bytes <= PETTY_BYTES)
        return true;
    *bytes = 0;
    struct jpeg_strile *jpeg = &reader->planes[0].jpeg;
    for (uint32_t i = 0; i < tiff_handle_strile_count(&reader->planes[0].handle); i++) {
        if (place_of(reader, i).size == 0)
            continue;
        if (!open_jpeg(reader, 0, i, error))
            return explain_failure(reader, i, error);
        *bytes = MAX(*bytes, jpeg_strile_held_bytes(jpeg));
    }
    jpeg_strile_free(jpeg); /* the job may have to wait for its turn */
    return true;
}

/* Of libtiff's codecs: a window that may span the strile, or whole copies of it. */
static size_t codec_bytes(const struct strile_reader *reader)
{
    const struct tiff_page *page = reader->page;
    size_t strile_bytes = stored_bytes(reader, page->strile_height);
    if (page->compression == COMPRESSION_WEBP || page->compression == COMPRESSION_LERC ||
        page->compression == COMPRESSION_PIXARLOG)
        return 3 * strile_bytes;
    return page->compression == COMPRESSION_LZW || is_deflated(page) || tiff_page_is_fax(page)
               ? 0
               : strile_bytes;
}

bool striles_start(struct strile_reader *reader, const struct tiff_page *page,
                   const struct warnings *warnings, struct gpufilter_error *error)
{
    reader->page = page;
    reader->warnings = warnings;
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
    bool is_jpeg = page->compression == COMPRESSION_JPEG;
    size_t working = needs_libtiff(page) ? codec_bytes(reader) : 0;
    if (is_jpeg && !measure_jpegs(reader, &working, error))
        return false;
    if (is_jpeg || needs_libtiff(page))
        working += largest;
    reader->held_bytes = slab_bytes(reader) + working * reader->plane_count;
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
    struct tiff_handle *own = &reader->planes[0].handle;
    /* Some of its codecs leave rows unwritten where the data ends early. */
    memset(part->data, 0, part->size);
    if (part->is_first && part->is_last)
        return tiff_handle_check(own, tiff_handle_decode(own, part->strile, part->data, part->size),
                                 error);
    /* A handle that went from plane to plane would begin its strip again each time. */
    struct plane_decoder *plane = &reader->planes[part->plane];
    struct tiff_handle *handle = &plane->handle;
    if (!handle->tiff && !tiff_handle_open_page(handle, plane->input, reader->directory, error))
        return false;
    errno = 0;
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
    if (plane->reverses_bits)
        libtiff.TIFFReverseBits(plane->compressed.data, (tmsize_t)size);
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
    if (!store_read(plane->input, plane->offset - part->size, part->data, part->size, error))
        return false;
    if (plane->reverses_bits)
        libtiff.TIFFReverseBits(part->data, (tmsize_t)part->size);
    return true;
}

static bool unpack_part(struct plane_decoder *plane, const struct part *part,
                        struct gpufilter_error *error)
{
    if (part->is_first)
        plane->unpacker = (struct unpacker){0};
    return packbits_read(&plane->unpacker, (struct inflater_input){"TIFF", take_compressed, plane},
                         part->data, part->size, error);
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

static void reverse_bytes(uint8_t *samples, size_t size, int width)
{
    for (uint8_t *end = samples + size; samples < end; samples += width) {
        for (int i = 0; i < width / 2; i++) {
            uint8_t first = samples[i];
            samples[i] = samples[width - 1 - i];
            samples[width - 1 - i] = first;
        }
    }
}

static bool decode_directly(struct strile_reader *reader, const struct part *part,
                            struct gpufilter_error *error)
{
    const struct tiff_page *page = reader->page;
    struct plane_decoder *plane = &reader->planes[part->plane];
    TIFF *tiff = own_tiff(reader);
    if (part->is_first) {
        struct strile_place place = place_of(reader, part->strile);
        plane->offset = place.offset;
        plane->end = place.offset + place.size;
        plane->reverses_bits = page->reverses_bits;
    }
    bool is_packed = page->compression == COMPRESSION_PACKBITS;
    if (!(is_deflated(page) ? inflate_part
          : is_packed       ? unpack_part
                            : copy_part)(plane, part, error))
        return false;
    reader->has_long_run |= part->is_last && plane->unpacker.run > 0;
    if (page->bits == 16 && libtiff.TIFFIsByteSwapped(tiff))
        libtiff.TIFFSwabArrayOfShort((uint16_t *)part->data, (tmsize_t)part->size / 2);
    else if (page->bits > 16 && page->bits % 8 == 0 && libtiff.TIFFIsByteSwapped(tiff))
        reverse_bytes(part->data, part->size, page->bits / 8);
    if (is_deflated(page) && page->predictor == PREDICTOR_HORIZONTAL)
        for (size_t at = 0; at < part->size; at += reader->row_bytes)
            undo_predictor(part->data + at, reader->row_bytes, page->bits,
                           page->is_planar ? 1 : page->samples);
    return true;
}

/* Zeros, as other programs give. In YCbCr those would be green. */
static void make_blank(const struct tiff_page *page, const struct part *part)
{
    enum { NO_CHROMA = 128 };
    bool is_ycbcr = page->photometric == PHOTOMETRIC_YCBCR;
    memset(part->data, is_ycbcr && (part->plane == 1 || part->plane == 2) ? NO_CHROMA : 0,
           part->size);
    size_t lumas = (size_t)page->block_width * page->block_height;
    for (size_t at = 0; is_ycbcr && !page->is_planar && at < part->size;
         at += lumas + page->samples - 1)
        memset(part->data + at + lumas, NO_CHROMA, 2);
}

static bool decode_part(struct strile_reader *reader, const struct part *part,
                        struct gpufilter_error *error)
{
    const struct tiff_page *page = reader->page;
    if (page->compression != COMPRESSION_OJPEG && place_of(reader, part->strile).size == 0) {
        make_blank(page, part);
        reader->has_blanks = true;
        return true;
    }
    if (page->compression == COMPRESSION_JPEG)
        return (!part->is_first || open_jpeg(reader, part->plane, part->strile, error)) &&
               jpeg_strile_read(&reader->planes[part->plane].jpeg, part->data, part->rows, error);
    if (!tiff_page_is_fax(page))
        return (needs_libtiff(page) ? decode_by_libtiff : decode_directly)(reader, part, error);
    int64_t made_up_before = reader->made_up_rows;
    return fax_decode(&reader->planes[0].handle, page, part->strile, part->data, part->rows,
                      &reader->made_up_rows, error) &&
           (reader->made_up_rows == made_up_before || !is_cut(reader, part->strile) ||
            FAIL_TRUNCATED_TIFF(error));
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
            if (!decode_part(reader, &part, error))
                return explain_failure(reader, part.strile, error);
        }
    return true;
}

void striles_rewind(struct strile_reader *reader)
{
    reader->top = reader->rows = 0;
}

const uint8_t *striles_row(const struct strile_reader *reader, int plane, int column, int row)
{
    return (const uint8_t *)reader->slab.data + part_offset(reader, plane, column) +
           row / reader->page->block_height * reader->row_bytes;
}

void striles_finish(const struct strile_reader *reader, struct picture *picture)
{
    const struct warnings *warnings = reader->warnings;
    if (reader->planes[0].handle.is_clipped)
        warnings_add(warnings,
                     "a byte count runs past the end of the file, but every pixel is there");
    if (reader->lacks_counts)
        warnings_add(warnings, "the byte counts are all 0, but every pixel is there");
    if (reader->has_long_run)
        warnings_add(warnings,
                     "a run goes on past the end of its %s, so the picture may be damaged",
                     strile_word(reader->page));
    if (reader->has_blanks)
        add_loss(&picture->loss, "the strips or tiles that the TIFF leaves out are made blank",
                 warnings);
    if (reader->made_up_rows > 0)
        add_loss(&picture->loss, "the fax's damaged or missing rows are made up", warnings);
}

void striles_free(struct strile_reader *reader)
{
    for (int i = 0; i < MAX_USED_SAMPLES; i++) {
        tiff_handle_close(&reader->planes[i].handle);
        inflater_free(reader->planes[i].inflater);
        jpeg_strile_free(&reader->planes[i].jpeg);
        buffer_free(&reader->planes[i].compressed);
    }
    buffer_free(&reader->slab);
}
