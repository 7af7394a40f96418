/* The table of formats, and the calls that go through it. */
#include "codec/backend.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum feature {
    FRAMES = 1 << 0,
    METADATA = 1 << 1, /* an orientation and a colour profile, at least */
    PNG_COLOUR = 1 << 2,
    ALPHA = 1 << 3,
    CMYK = 1 << 4,
    BITS = 1 << 5, /* one a pixel */
    PALETTE = 1 << 6,
    GEOTIFF = 1 << 7,
};

static const struct format_entry {
    const char *extensions[4]; /* the usual one first, and then any that is the full name */
    const struct format_reading *reading;
    const struct format_writing *writing;
    unsigned holds;
} formats[] = {
    [FORMAT_PNG] = {{"png"},
                    &png_reading,
                    &png_writing,
                    METADATA | PNG_COLOUR | ALPHA | BITS | PALETTE},
    [FORMAT_JPEG] = {{"jpg", "jpeg", "jpe", "jfif"}, &jpeg_reading, &jpeg_writing, METADATA | CMYK},
    [FORMAT_PNM] = {{"pnm"}, &pnm_reading, &pnm_writing, FRAMES | ALPHA | BITS},
    [FORMAT_PBM] = {{"pbm"}, &pnm_reading, &pnm_writing, FRAMES | BITS},
    [FORMAT_PGM] = {{"pgm"}, &pnm_reading, &pnm_writing, FRAMES},
    [FORMAT_PPM] = {{"ppm"}, &pnm_reading, &pnm_writing, FRAMES},
    [FORMAT_PAM] = {{"pam"}, &pnm_reading, &pnm_writing, FRAMES | ALPHA},
    [FORMAT_TIFF] = {{"tif", "tiff"},
                     &tiff_reading,
                     &tiff_writing,
                     METADATA | FRAMES | ALPHA | CMYK | BITS | GEOTIFF},
    [FORMAT_WEBP] = {{"webp"}, &webp_reading, &webp_writing, METADATA | ALPHA},
    [FORMAT_RAW] = {{"raw"}, &raw_reading, &pnm_writing, FRAMES | ALPHA},
};

static bool holds(enum format format, enum feature feature)
{
    return formats[format].holds & feature;
}

enum format format_from_extension(const char *extension)
{
    /* Raw frames follow from --raw alone, since cameras use that extension too. */
    for (enum format format = FORMAT_PNG; format < FORMAT_RAW; format++) {
        const struct format_entry *entry = &formats[format];
        for (int i = 0; i < COUNT_OF(entry->extensions) && entry->extensions[i]; i++)
            if (strcasecmp(extension, entry->extensions[i]) == 0)
                return format;
    }
    return FORMAT_NONE;
}

const char *format_extension(enum format format)
{
    return formats[format].extensions[0];
}

const char *format_name(enum format format)
{
    if (format == FORMAT_NONE || format_is_pnm(format))
        return format == FORMAT_NONE ? "" : "pnm";
    const char *const *extensions = formats[format].extensions;
    return extensions[extensions[1] != NULL];
}

bool format_is_pnm(enum format format)
{
    return formats[format].reading == &pnm_reading;
}

enum format format_following(enum format input, bool is_bilevel)
{
    return format_is_pnm(input) && is_bilevel ? FORMAT_PBM : input;
}

bool format_holds_frames(enum format format)
{
    return holds(format, FRAMES);
}

bool format_holds_orientation(enum format format)
{
    return holds(format, METADATA);
}

bool format_holds_colour(enum format format)
{
    return format != FORMAT_PGM && !format_is_bilevel(format);
}

bool format_is_bilevel(enum format format)
{
    return format == FORMAT_PBM;
}

bool format_layout(enum format format, enum gpufilter_layout layout, enum gpufilter_layout *stored,
                   struct gpufilter_error *error)
{
    bool gray = layout == GPUFILTER_GRAY || layout == GPUFILTER_GRAY_ALPHA;
    if (format == FORMAT_PGM && !gray)
        return FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_GRAY,
                        "PGM cannot hold colour; write .ppm");
    if (holds(format, layout == GPUFILTER_CMYK ? CMYK : ALPHA))
        *stored = layout;
    else
        *stored = gray && format != FORMAT_PPM ? GPUFILTER_GRAY : GPUFILTER_RGB;
    return true;
}

double format_decode_cost(enum format format)
{
    return formats[format].reading->cost;
}

double format_encode_cost(enum format format, int compression)
{
    const struct format_writing *writing = formats[format].writing;
    return writing->cost_by_level && compression >= 0 ? writing->cost_by_level[compression]
                                                      : writing->cost;
}

double format_serial_encode_cost(enum format format)
{
    return formats[format].writing->is_serial ? formats[format].writing->cost : COPY_COST;
}

struct picture picture_like(const struct picture *input, enum format format, struct shape shape)
{
    return (struct picture){.format = format,
                            .width = shape.width,
                            .height = shape.height,
                            .layout = shape.layout,
                            .jpeg = input->jpeg,
                            .is_lossless_webp = input->is_lossless_webp,
                            .is_indexed = input->is_indexed,
                            .palette = input->palette};
}

const char *picture_lost_metadata(const struct picture *output, unsigned input_kinds)
{
    unsigned written = holds(output->format, GEOTIFF) ? output->metadata.kinds_held : 0;
    return input_kinds & ~written & 1U << METADATA_GEOTIFF
               ? "GeoTIFF's tags are dropped (only a TIFF of the same size keeps them)"
               : NULL;
}

void add_loss(const char **loss, const char *another, const struct warnings *warnings)
{
    if (!*loss)
        *loss = another;
    else if (another && another != *loss)
        warnings_add(warnings, "%s", another);
}

bool check_picture_size(int64_t width, int64_t height, const struct read_options *options,
                        struct gpufilter_error *error)
{
    return check_size(width, height, options->max_pixels, error);
}

static enum format format_with_signature(struct bytes start)
{
    for (enum format format = FORMAT_PNG; format < FORMAT_RAW; format++)
        if (formats[format].reading->recognise(start))
            return format;
    return FORMAT_NONE;
}

bool file_may_be_picture(struct bytes start)
{
    return format_with_signature(start) != FORMAT_NONE || foreign_format_name(start);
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

bool format_has_gpu_coder(enum format format)
{
    return format != FORMAT_NONE && formats[format].reading->gpu_decoder;
}

const struct gpu_decoder *gpu_decoder_for_file(struct bytes start)
{
    enum format format = format_with_signature(start);
    return format == FORMAT_NONE ? NULL : formats[format].reading->gpu_decoder;
}

const struct gpu_decoder *reader_gpu_decoder(struct reader *reader)
{
    const struct gpu_decoder *decoder = formats[reader->picture.format].reading->gpu_decoder;
    bool is_plain = !reader->picture.is_ranged && !reader->picture.is_indexed;
    return decoder && is_plain && decoder->takes(reader) ? decoder : NULL;
}

const struct gpu_encoder *picture_gpu_encoder(const struct picture *picture,
                                              const struct write_options *options)
{
    const struct gpu_encoder *encoder = formats[picture->format].writing->gpu_encoder;
    return encoder && !picture->is_indexed && encoder->takes(picture, options) ? encoder : NULL;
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
    bool may_be_animated = file->format == FORMAT_PNG || file->format == FORMAT_WEBP;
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
    if (!map->levels && range.kind == RANGE_GIVEN) {
        range.low *= MAX(reader->widening, 1);
        range.high *= MAX(reader->widening, 1);
        if (!sample_map_init(map, range, (struct stored_range){.highest = UINT8_MAX}, UINT8_MAX,
                             error))
            return false;
        reader->maps_rows = !map->is_full;
    }
    reader->picture.is_ranged = map->levels && !map->is_full;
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
    reader->methods->free(reader);
}

bool write_options_check(const struct write_options *options, struct gpufilter_error *error)
{
    enum format format = options->format;
    if (options->is_bilevel && !holds(format, BITS))
        return FAIL(error, GPUFILTER_INVALID, "bilevel output is PNG, TIFF or PBM, not a .%s file",
                    format_extension(format));
    if (!options->is_bilevel && format_is_bilevel(format))
        return FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_NEEDS_BILEVEL,
                        "PBM holds only black and white; write .pgm");
    return !options->is_lossless || format != FORMAT_JPEG ||
           FAIL(error, GPUFILTER_INVALID, "JPEG cannot be lossless; write WebP, PNG or TIFF");
}

bool file_writer_open(struct file_writer **file, enum format format, struct gpufilter_error *error)
{
    const struct format_writing *writing = formats[format].writing;
    *file = writing->file_size ? calloc(1, writing->file_size) : NULL;
    if (*file)
        (*file)->writing = writing;
    return *file || !writing->file_size || FAIL_NO_MEMORY(error);
}

bool file_writer_finish(struct file_writer *file, struct sink sink, struct bytes *start,
                        struct gpufilter_error *error)
{
    return file->writing->finish_file(file, sink, start, error);
}

void file_writer_free(struct file_writer *file)
{
    if (file)
        file->writing->close_file(file);
    free(file);
}

struct writer *writer_open(struct sink sink, const struct picture *picture,
                           const struct write_options *options, struct gpufilter_error *error)
{
    /* WebP stores grey as colour, which a profile for grey does not fit. */
    bool keeps_profile = holds(options->format, METADATA) &&
                         (options->format != FORMAT_WEBP || layout_channels(picture->layout) >= 3);
    const char *colour = holds(options->format, PNG_COLOUR)
                             ? NULL
                             : metadata_colour_beyond_srgb(&picture->metadata, keeps_profile,
                                                           holds(options->format, METADATA));
    if (colour)
        warnings_add(&options->warnings,
                     "the colours will look different, since a .%s file cannot hold the input's "
                     "%s; write PNG to keep it",
                     format_extension(options->format), colour);
    return formats[options->format].writing->open(sink, picture, options, error);
}

int writer_strip_rows(const struct writer *writer)
{
    return writer->strip_rows;
}

size_t writer_held_bytes(const struct writer *writer)
{
    return writer->held_bytes;
}

bool writer_encode(const struct writer *writer, struct encoded_strip *strip, struct buffer *scratch,
                   struct gpufilter_error *error)
{
    return !writer->methods->encode || writer->methods->encode(writer, strip, scratch, error);
}

bool writer_put(struct writer *writer, const struct encoded_strip *strip,
                struct gpufilter_error *error)
{
    return writer->methods->put(writer, strip, error);
}

bool writer_finish(struct writer *writer, const struct metadata *late,
                   struct gpufilter_error *error)
{
    return !writer->methods->finish || writer->methods->finish(writer, late, error);
}

void writer_free(struct writer *writer)
{
    if (writer)
        writer->methods->free(writer);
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

struct rectangle writer_changed_part(const struct writer *writer, struct rectangle strip)
{
    return writer->changed_part ? writer->changed_part(writer, strip) : (struct rectangle){0};
}
