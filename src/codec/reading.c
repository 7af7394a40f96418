/* From a file's signature to its pictures' rows, in any format. */
#include "codec/formats.h"

#include <inttypes.h>
#include <stdlib.h>

bool check_picture_size(int64_t width, int64_t height, const struct read_options *options,
                        struct gpufilter_error *error)
{
    return check_size(width, height, options->max_pixels, error);
}

void *reader_new(size_t size, const struct reader_methods *methods, struct gpufilter_error *error)
{
    struct reader *reader = calloc(1, size);
    if (reader)
        reader->methods = methods;
    else
        (void)FAIL_NO_MEMORY(error);
    return reader;
}

bool drop_trailing_data(struct file_reader *file, struct gpufilter_error *error)
{
    struct bytes rest;
    if (!source_pass_padding(file->source, error) || !source_peek(file->source, 1, &rest, error))
        return false;
    if (rest.size > 0)
        file->loss = TRAILING_DATA_LOSS;
    return true;
}

/* FORMAT_NONE after an error. Consumes nothing. */
static enum format recognise(struct source *source, bool is_raw, struct gpufilter_error *error)
{
    struct bytes start;
    if (!source_peek(source, is_raw ? 1 : SIGNATURE_BYTES, &start, error))
        return FORMAT_NONE;
    if (is_raw && start.size > 0)
        return FORMAT_RAW;
    enum format format = format_with_signature(start);
    if (format != FORMAT_NONE || !source_peek(source, LONG_SIGNATURE_BYTES, &start, error))
        return format;
    format = format_with_signature(start);
    if (format == FORMAT_NONE)
        explain_unknown_format(start, error);
    return format;
}

static bool pass_frame(struct file_reader *file, struct gpufilter_error *error)
{
    struct reader *reader = file_reader_next(file, error);
    if (!reader)
        return false;
    const struct picture *picture = &reader->picture;
    struct image row = {.width = picture->width, .height = 1, .layout = picture->layout};
    struct buffer memory = {0};
    bool ok = image_place(&row, &memory, error);
    for (int y = 0; ok && y < picture->height; y++)
        ok = reader_read(reader, &row, error);
    ok = ok && reader_finish(reader, error);
    buffer_free(&memory);
    reader_free(reader);
    return ok && formats[file->format].reading->seek_picture(file, &file->at_picture, error);
}

/* Up to the chosen page of a stream, and without their warnings or their need of a range. */
static bool pass_earlier_frames(struct file_reader *file, struct gpufilter_error *error)
{
    struct warnings warnings = file->options.warnings;
    struct sample_range range = file->options.range;
    file->options.warnings = (struct warnings){0};
    file->options.range.kind = RANGE_FULL;
    while (file->at_picture && file->pictures + 1 < file->options.page)
        if (!pass_frame(file, error))
            return false;
    file->options.warnings = warnings;
    file->options.range = range;
    file->leaves_pictures = file->pictures > 0;
    return file->at_picture || fail_missing_page(file, file->pictures, error);
}

bool fail_missing_page(const struct file_reader *file, int64_t pages, struct gpufilter_error *error)
{
    bool may_be_animated = file->format == FORMAT_PNG || file->format == FORMAT_WEBP ||
                           file->format == FORMAT_AVIF || file->format == FORMAT_GIF;
    return FAIL(error, GPUFILTER_FAILED, "has no page %" PRId64 ", only %" PRId64 "%s",
                file->options.page, pages, may_be_animated ? " (an animation counts as one)" : "");
}

struct file_reader *file_reader_open(struct source *source, const struct read_options *options,
                                     struct gpufilter_error *error)
{
    enum format format = recognise(source, options->raw_width != 0, error);
    if (format == FORMAT_NONE)
        return NULL;
    struct file_reader *file = calloc(1, formats[format].reading->file_size);
    if (!file) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *file = (struct file_reader){source, *options, format, .at_picture = true};
    const struct format_reading *reading = formats[format].reading;
    if ((!reading->open_file || reading->open_file(file, error)) &&
        (file->pages > 0 || pass_earlier_frames(file, error)))
        return file;
    file_reader_free(file);
    return NULL;
}

bool file_reader_set_output(struct file_reader *file, enum format output, bool is_stream,
                            struct gpufilter_error *error)
{
    if (holds(output, FRAMES))
        return true;
    if (!is_stream)
        file->sole_output = output;
    return file->pages <= 1 || FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_PAGE,
                                        "has %d pages, but a .%s file holds one; write TIFF",
                                        file->pages, format_extension(output));
}

void file_reader_set_threads(struct file_reader *file, int threads)
{
    file->options.threads = threads;
}

bool file_reader_seek(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    if (!file->at_picture &&
        !formats[file->format].reading->seek_picture(file, &file->at_picture, error))
        return false;
    if (file->options.page > 0) {
        file->leaves_pictures |= file->at_picture;
        *found = false;
        return true;
    }
    *found = file->at_picture && file->sole_output == FORMAT_NONE;
    if (*found || !file->at_picture)
        return true;
    if (format_holds_frames(file->format))
        return FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_PAGE,
                        "has several frames, but a .%s file holds one; write PNM or TIFF",
                        format_extension(file->sole_output));
    file->loss = "the further pictures in the file are dropped (PNM or standard output takes all)";
    return true;
}

static bool prepare_range(struct reader *reader, struct sample_range range,
                          struct gpufilter_error *error)
{
    struct sample_map *map = &reader->map;
    if (!map->levels && !reader->finds_range && range.kind == RANGE_GIVEN) {
        range.low *= MAX(reader->widening, 1);
        range.high *= MAX(reader->widening, 1);
        if (!sample_map_init(map, range, (struct stored_range){.highest = UINT8_MAX}, UINT8_MAX,
                             error))
            return false;
        reader->maps_rows = !map->is_full;
    }
    reader->stretches = range.kind == RANGE_AUTO && !reader->finds_range;
    if (reader->stretches)
        reader->picture.reader_bytes += stretch_bytes(reader);
    reader->picture.is_ranged |= range.kind == RANGE_AUTO || (map->levels && !map->is_full);
    return true;
}

struct reader *file_reader_next(struct file_reader *file, struct gpufilter_error *error)
{
    file->at_picture = false;
    file->pictures++;
    struct reader *reader = formats[file->format].reading->open_picture(file, error);
    if (!reader || prepare_range(reader, file->options.range, error))
        return reader;
    reader_free(reader);
    return NULL;
}

void file_reader_free(struct file_reader *file)
{
    if (file && formats[file->format].reading->close_file)
        formats[file->format].reading->close_file(file);
    free(file);
}

struct picture *reader_picture(struct reader *reader)
{
    return &reader->picture;
}

void reader_keep_indices(struct reader *reader, enum format output)
{
    const struct format_reading *reading = formats[reader->picture.format].reading;
    if (reading->keep_indices && holds(output, PALETTE) && !reader->picture.is_ranged)
        reading->keep_indices(reader);
}

bool reader_read(struct reader *reader, const struct image *rows, struct gpufilter_error *error)
{
    if (reader->stretches)
        return stretch_read(reader, rows, error);
    if (!reader->methods->read(reader, rows, error))
        return false;
    if (reader->maps_rows)
        sample_map_apply(&reader->map, rows);
    return true;
}

bool reader_finish(struct reader *reader, struct gpufilter_error *error)
{
    return (!reader->methods->finish || reader->methods->finish(reader, error)) &&
           sample_map_check(&reader->map, error);
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    metadata_free(&reader->picture.metadata);
    sample_map_free(&reader->map);
    buffer_free(&reader->stretch.memory);
    reader->methods->free(reader);
}

static const struct coefficient_methods *coefficients_of(const struct reader *reader)
{
    return formats[reader->picture.format].reading->coefficients;
}

bool reader_can_keep_coefficients(const struct reader *reader, const struct picture *output,
                                  const struct write_options *options)
{
    const struct picture *input = &reader->picture;
    return coefficients_of(reader) && !input->is_ranged && input->format == output->format &&
           input->width == output->width && input->height == output->height &&
           input->layout == output->layout &&
           coefficients_of(reader)->can_keep(reader, output, options);
}

bool reader_keep_coefficients(struct reader *reader, struct areas wanted, int lead,
                              struct buffer *memory, struct gpufilter_error *error)
{
    const struct coefficient_methods *methods = coefficients_of(reader);
    return !methods->keep || methods->keep(reader, wanted, lead, memory, error);
}

bool reader_take_coefficients(struct reader *reader, struct interval rows,
                              struct buffer *coefficients, struct gpufilter_error *error)
{
    return coefficients_of(reader)->take(reader, rows, coefficients, error);
}

size_t reader_coefficient_bytes(const struct reader *reader, int rows)
{
    const struct coefficient_methods *methods = coefficients_of(reader);
    return methods->strip_bytes ? methods->strip_bytes(reader, rows) : 0;
}
