/* The table of formats, and the calls that go through it. */
#include "codec/backend.h"

#include <inttypes.h>
#include <strings.h>

static const struct format_entry {
    const char *extensions[4]; /* the usual one first */
    struct reader *(*open_reader)(struct source *, const struct read_options *,
                                  struct gpufilter_error *);
    struct writer *(*open_writer)(struct sink, const struct picture *, const struct write_options *,
                                  struct gpufilter_error *);
    bool holds_frames, holds_orientation, holds_alpha;
} formats[] = {
    [FORMAT_PNG] =
        {{"png"}, png_reader_open, png_writer_open, .holds_orientation = true, .holds_alpha = true},
    [FORMAT_JPEG] = {{"jpg", "jpeg", "jpe", "jfif"},
                     jpeg_reader_open,
                     jpeg_writer_open,
                     .holds_orientation = true},
    [FORMAT_PNM] =
        {{"pnm"}, pnm_reader_open, pnm_writer_open, .holds_frames = true, .holds_alpha = true},
    [FORMAT_PGM] = {{"pgm"}, pnm_reader_open, pnm_writer_open, .holds_frames = true},
    [FORMAT_PPM] = {{"ppm"}, pnm_reader_open, pnm_writer_open, .holds_frames = true},
    [FORMAT_PAM] =
        {{"pam"}, pnm_reader_open, pnm_writer_open, .holds_frames = true, .holds_alpha = true},
    [FORMAT_RAW] =
        {{"raw"}, raw_reader_open, pnm_writer_open, .holds_frames = true, .holds_alpha = true},
};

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

enum format format_from_name(const char *name)
{
    return format_from_extension(name);
}

const char *format_extension(enum format format)
{
    return formats[format].extensions[0];
}

bool format_holds_frames(enum format format)
{
    return formats[format].holds_frames;
}

bool format_holds_orientation(enum format format)
{
    return formats[format].holds_orientation;
}

bool format_layout(enum format format, enum gpufilter_layout layout, enum gpufilter_layout *stored,
                   struct gpufilter_error *error)
{
    bool gray = layout == GPUFILTER_GRAY || layout == GPUFILTER_GRAY_ALPHA;
    if (format == FORMAT_PGM && !gray)
        return FAIL(error, GPUFILTER_FAILED, "PGM cannot hold colour; add --gray, or write .ppm");
    if (layout == GPUFILTER_CMYK ? format == FORMAT_JPEG : formats[format].holds_alpha)
        *stored = layout;
    else
        *stored = gray && format != FORMAT_PPM ? GPUFILTER_GRAY : GPUFILTER_RGB;
    return true;
}

bool check_picture_size(int64_t width, int64_t height, const struct read_options *options,
                        struct gpufilter_error *error)
{
    if (width < 1 || height < 1)
        return FAIL(error, GPUFILTER_FAILED, "the image is %" PRId64 "x%" PRId64 ", with no pixels",
                    width, height);
    if (width > MAX_IMAGE_SIDE || height > MAX_IMAGE_SIDE)
        return FAIL(error, GPUFILTER_FAILED,
                    "%" PRId64 "x%" PRId64 " is past the limit of %d pixels a side", width, height,
                    MAX_IMAGE_SIDE);
    if (width * height > options->max_pixels)
        return FAIL(error, GPUFILTER_FAILED,
                    "%" PRId64 "x%" PRId64 " is past the limit of %" PRId64
                    " pixels; --max-pixels changes it",
                    width, height, options->max_pixels);
    return true;
}

struct reader *reader_open(struct source *source, const struct read_options *options,
                           struct gpufilter_error *error)
{
    enum format format = FORMAT_RAW;
    if (options->raw_width == 0 && !recognise_format(source, &format, error))
        return NULL;
    return formats[format].open_reader(source, options, error);
}

struct picture *reader_picture(struct reader *reader)
{
    return &reader->picture;
}

bool reader_read(struct reader *reader, const struct image *rows, struct gpufilter_error *error)
{
    return reader->methods->read(reader, rows, error);
}

bool reader_finish(struct reader *reader, struct gpufilter_error *error)
{
    return !reader->methods->finish || reader->methods->finish(reader, error);
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    metadata_free(&reader->picture.metadata);
    reader->methods->free(reader);
}

bool source_has_frame(struct source *source, enum format format, bool *has_frame,
                      struct gpufilter_error *error)
{
    *has_frame = false;
    if (!format_holds_frames(format))
        return true;
    if (format != FORMAT_RAW && !pnm_seek_frame(source, error))
        return false;
    struct bytes next;
    if (!source_peek(source, 1, &next, error))
        return false;
    *has_frame = next.size > 0;
    return true;
}

struct writer *writer_open(struct sink sink, const struct picture *picture,
                           const struct write_options *options, struct gpufilter_error *error)
{
    return formats[options->format].open_writer(sink, picture, options, error);
}

int writer_strip_rows(const struct writer *writer)
{
    return writer->strip_rows;
}

bool writer_encode(const struct writer *writer, struct strip *strip, struct buffer *scratch,
                   struct gpufilter_error *error)
{
    return !writer->methods->encode || writer->methods->encode(writer, strip, scratch, error);
}

bool writer_put(struct writer *writer, const struct strip *strip, struct gpufilter_error *error)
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
