/* A file is a header, each page's strips and long values, and then all the directories. So strips
 * are compressed on any thread and written once, and only the end decides whether the file must be
 * a BigTIFF. libtiff codes Group 4; its own writing would deflate on one thread, and seek. */
#include "codec/bilevel.h"
#include "codec/deflate/checksum.h"
#include "codec/deflate/levels.h"
#include "codec/png/predict.h"
#include "codec/tiff/tags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Only a writer's `put` and `finish` touch it, since those of all pages come in turn. */
struct tiff_output {
    struct file_writer base;
    uint64_t size;
    struct byte_list pages; /* of struct ifd_draft */
    uint8_t header[IFD_HEADER_BYTES];
};

struct tiff_writer {
    struct writer base;
    struct tiff_output *file;
    struct sink sink;
    struct warnings warnings;
    struct image whole; /* without pixels */
    int level;
    bool is_bilevel;
    struct metadata metadata;
    uint64_t first_strip;
    struct byte_list strip_sizes; /* of uint32_t */
};

static int page_count(const struct tiff_output *file)
{
    return (int)(file->pages.size / sizeof(struct ifd_draft));
}

static struct ifd_draft *pages_of(const struct tiff_output *file)
{
    return (struct ifd_draft *)file->pages.data;
}

/* Group 4 takes at most 7 bits a pixel, and some 30 more for a row. */
static size_t strip_bound(const struct image *rows)
{
    return ZLIB_HEADER_SIZE + deflated_bound(image_bytes(*rows) + 2 * rows->height) + ADLER_SIZE;
}

/* These move `output` past a compressed strip. */
static bool deflate_strip(uint8_t **output, const struct image *rows, int level,
                          struct buffer *scratch, struct gpufilter_error *error)
{
    int row_bytes = image_row_bytes(rows), size = row_bytes * rows->height;
    uint8_t *differences = deflate_make_room(scratch, size, error);
    if (!differences)
        return false;
    for (int y = 0; y < rows->height; y++) {
        const uint8_t *row = image_row(rows, y);
        const struct row_and_above pair = {row, row, row_bytes, layout_channels(rows->layout)};
        fastest_predictors()->filter(differences + y * row_bytes, &pair, PREDICT_SUB);
    }
    *output = zlib_write_header(*output, level);
    const struct deflate_job job = {differences, size, row_bytes, .is_last = true,
                                    .is_dense = true};
    if (!deflate_at_level(output, &job, level, scratch, error))
        return false;
    big_endian_set(*output, ADLER_SIZE, adler_update(ADLER_START, differences, size));
    *output += ADLER_SIZE;
    return true;
}

static bool code_group4(struct tiff_handle *handle, const struct image *rows, uint8_t *bits,
                        struct gpufilter_error *error)
{
    TIFF *tiff = handle->tiff;
    tmsize_t size = (tmsize_t)image_bytes(bilevel_pack(rows, ONE_IS_BLACK, bits));
    errno = 0;
    bool is_coded = libtiff.TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, rows->width) &&
                    libtiff.TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, rows->height) &&
                    libtiff.TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 1) &&
                    libtiff.TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4) &&
                    libtiff.TIFFWriteEncodedStrip(tiff, 0, bits, size) == size;
    return tiff_handle_check(handle, is_coded, error);
}

static bool fax_strip(uint8_t **output, const struct image *rows, struct buffer *scratch,
                      struct gpufilter_error *error)
{
    struct tiff_handle handle = {0};
    struct byte_list coded = {0};
    bool ok = buffer_reserve(scratch, image_bytes(bilevel_rows(rows)), error) &&
              tiff_handle_open_output(&handle, &coded, error) &&
              code_group4(&handle, rows, scratch->data, error) &&
              ((coded.size > 0 && coded.size <= strip_bound(rows)) ||
               FAIL(error, GPUFILTER_FAILED, "libtiff cannot compress the rows"));
    tiff_handle_close(&handle);
    if (ok)
        *output = mempcpy(*output, coded.data, coded.size);
    free(coded.data);
    return ok;
}

static int strip_count(const struct writer *writer, const struct image *rows)
{
    return DIVIDE_UP(rows->height, writer->strip_rows);
}

/* Gives the sizes of the file's strips, and then their bytes. */
static bool encode(const struct writer *base, struct encoded_strip *strip, struct buffer *scratch,
                   struct gpufilter_error *error)
{
    const struct tiff_writer *writer = (const struct tiff_writer *)base;
    const struct image *all = &strip->rows;
    struct image rows = image_rows(all, 0, MIN(base->strip_rows, all->height));
    int count = strip_count(base, all);
    if (!buffer_reserve(&strip->encoded, count * (sizeof(uint32_t) + strip_bound(&rows)), error))
        return false;
    uint32_t *sizes = strip->encoded.data;
    uint8_t *data = (uint8_t *)(sizes + count), *end = data;
    for (int i = 0, top = 0; i < count; i++, top += base->strip_rows) {
        const uint8_t *start = end;
        rows = image_rows(all, top, MIN(base->strip_rows, all->height - top));
        if (writer->is_bilevel ? !fax_strip(&end, &rows, scratch, error)
                               : !deflate_strip(&end, &rows, writer->level, scratch, error))
            return false;
        sizes[i] = end - start;
    }
    strip->encoded_size = end - data;
    return true;
}

static bool write_bytes(struct tiff_writer *writer, const void *data, size_t size,
                        struct gpufilter_error *error)
{
    writer->file->size += size;
    return sink_write(writer->sink, data, size, error);
}

static bool put(struct writer *base, const struct encoded_strip *strip,
                struct gpufilter_error *error)
{
    struct tiff_writer *writer = (struct tiff_writer *)base;
    struct tiff_output *file = writer->file;
    if (page_count(file) == MAX_PAGES)
        return FAIL(error, GPUFILTER_FAILED, "is past the limit of %d pages in a TIFF", MAX_PAGES);
    if (file->size == 0 && !write_bytes(writer, file->header, sizeof file->header, error))
        return false;
    if (strip->top == 0)
        writer->first_strip = file->size;
    struct bytes sizes = {strip->encoded.data, strip_count(base, &strip->rows) * sizeof(uint32_t)};
    return byte_list_append(&writer->strip_sizes, sizes, error) &&
           write_bytes(writer, sizes.data + sizes.size, strip->encoded_size, error);
}

static bool describe_strips(const struct tiff_writer *writer, struct ifd_draft *draft,
                            struct gpufilter_error *error)
{
    int count = strip_count(&writer->base, &writer->whole);
    const uint32_t *sizes = (const uint32_t *)writer->strip_sizes.data;
    bool are_far = writer->file->size > UINT32_MAX;
    struct buffer offsets = {0};
    if (!buffer_reserve(&offsets, count * sizeof(uint64_t), error))
        return false;
    uint64_t offset = writer->first_strip;
    for (int i = 0; i < count; offset += sizes[i++])
        if (are_far)
            ((uint64_t *)offsets.data)[i] = offset;
        else
            ((uint32_t *)offsets.data)[i] = offset;
    ifd_draft_add(draft, TIFFTAG_STRIPOFFSETS, are_far ? IFD_LONG8 : IFD_LONG, count, offsets.data);
    ifd_draft_add(draft, TIFFTAG_STRIPBYTECOUNTS, IFD_LONG, count, sizes);
    ifd_draft_add_number(draft, TIFFTAG_ROWSPERSTRIP,
                         MIN(writer->base.strip_rows, writer->whole.height));
    buffer_free(&offsets);
    return true;
}

static void describe_pixels(const struct tiff_writer *writer, struct ifd_draft *draft)
{
    enum gpufilter_layout layout = writer->whole.layout;
    int channels = layout_channels(layout);
    uint16_t bits = writer->is_bilevel ? 1 : 8;
    ifd_draft_add_number(draft, TIFFTAG_IMAGEWIDTH, writer->whole.width);
    ifd_draft_add_number(draft, TIFFTAG_IMAGELENGTH, writer->whole.height);
    ifd_draft_add_number(draft, TIFFTAG_SAMPLESPERPIXEL, channels);
    ifd_draft_add(draft, TIFFTAG_BITSPERSAMPLE, IFD_SHORT, channels,
                  (uint16_t[]){bits, bits, bits, bits});
    ifd_draft_add_number(draft, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    ifd_draft_add_number(draft, TIFFTAG_PHOTOMETRIC,
                         writer->is_bilevel         ? PHOTOMETRIC_MINISWHITE
                         : layout == GPUFILTER_CMYK ? PHOTOMETRIC_SEPARATED
                         : channels >= 3            ? PHOTOMETRIC_RGB
                                                    : PHOTOMETRIC_MINISBLACK);
    ifd_draft_add_number(draft, TIFFTAG_COMPRESSION,
                         writer->is_bilevel ? COMPRESSION_CCITTFAX4 : COMPRESSION_ADOBE_DEFLATE);
    if (!writer->is_bilevel)
        ifd_draft_add_number(draft, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    if (layout_has_alpha(layout))
        ifd_draft_add_number(draft, TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_UNASSALPHA);
}

static bool finish(struct writer *base, const struct metadata *late, struct gpufilter_error *error)
{
    struct tiff_writer *writer = (struct tiff_writer *)base;
    struct tiff_output *file = writer->file;
    struct ifd_draft draft = {0};
    describe_pixels(writer, &draft);
    bool ok =
        describe_strips(writer, &draft, error) && metadata_merge(&writer->metadata, late, error) &&
        tiff_tags_write(&draft, &writer->metadata, &writer->warnings, error) &&
        write_bytes(writer, "", file->size % 2, error) &&
        ifd_draft_write_values(&draft, writer->sink, &file->size, error) &&
        byte_list_append(&file->pages, (struct bytes){(uint8_t *)&draft, sizeof draft}, error);
    if (!ok)
        ifd_draft_free(&draft);
    return ok;
}

static void free_writer(struct writer *base)
{
    struct tiff_writer *writer = (struct tiff_writer *)base;
    metadata_free(&writer->metadata);
    free(writer->strip_sizes.data);
    free(writer);
}

static struct writer *open_writer(struct sink sink, const struct picture *picture,
                                  const struct write_options *options,
                                  struct gpufilter_error *error)
{
    static const struct writer_methods methods = {encode, put, finish, free_writer};
    struct tiff_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    struct image whole = {
        .width = picture->width, .height = picture->height, .layout = picture->layout};
    *writer = (struct tiff_writer){
        .base = {&methods, .strip_rows = piece_rows(image_row_bytes(&whole), options->compression)},
        .file = (struct tiff_output *)options->file,
        .sink = sink,
        .warnings = options->warnings,
        .whole = whole,
        .level = options->compression,
        .is_bilevel = options->is_bilevel,
    };
    if (metadata_merge(&writer->metadata, &picture->metadata, error))
        return &writer->base;
    free_writer(&writer->base);
    return NULL;
}

static bool finish_file(struct file_writer *base, struct sink sink, struct bytes *start,
                        struct gpufilter_error *error)
{
    struct tiff_output *file = (struct tiff_output *)base;
    int count = page_count(file);
    uint64_t classic_size = file->size;
    for (int i = 0; i < count; i++)
        classic_size += ifd_draft_directories_size(&pages_of(file)[i], false);
    bool is_bigtiff = classic_size > UINT32_MAX;
    ifd_draft_make_header(file->header, is_bigtiff, file->size);
    *start = (struct bytes){file->header, sizeof file->header};
    for (int i = 0; i < count; i++)
        if (!ifd_draft_write_directories(&pages_of(file)[i], is_bigtiff, i == count - 1, sink,
                                         &file->size, error))
            return false;
    return true;
}

static void close_file(struct file_writer *base)
{
    struct tiff_output *file = (struct tiff_output *)base;
    for (int i = 0; i < page_count(file); i++)
        ifd_draft_free(&pages_of(file)[i]);
    free(file->pages.data);
}

const struct format_writing tiff_writing = {open_writer,
                                            .cost = 9,
                                            .cost_by_level = deflate_cost_by_level,
                                            .file_size = sizeof(struct tiff_output),
                                            .finish_file = finish_file,
                                            .close_file = close_file};
