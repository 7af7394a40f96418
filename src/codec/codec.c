/* The table of formats, and the calls that go through it. */
#include "codec/backend.h"

#include <stdlib.h>
#include <strings.h>

static const struct format_entry {
    const char *extensions[4]; /* the usual one first */
    const struct format_reading *reading;
    const struct format_writing *writing;
    bool holds_frames, holds_orientation, holds_alpha, holds_profile, holds_png_colour;
} formats[] = {
    [FORMAT_PNG] = {{"png"},
                    &png_reading,
                    &png_writing,
                    .holds_orientation = true,
                    .holds_alpha = true,
                    .holds_profile = true,
                    .holds_png_colour = true},
    [FORMAT_JPEG] = {{"jpg", "jpeg", "jpe", "jfif"},
                     &jpeg_reading,
                     &jpeg_writing,
                     .holds_orientation = true,
                     .holds_profile = true},
    [FORMAT_PNM] = {{"pnm"}, &pnm_reading, &pnm_writing, .holds_frames = true, .holds_alpha = true},
    [FORMAT_PGM] = {{"pgm"}, &pnm_reading, &pnm_writing, .holds_frames = true},
    [FORMAT_PPM] = {{"ppm"}, &pnm_reading, &pnm_writing, .holds_frames = true},
    [FORMAT_PAM] = {{"pam"}, &pnm_reading, &pnm_writing, .holds_frames = true, .holds_alpha = true},
    [FORMAT_RAW] = {{"raw"}, &raw_reading, &pnm_writing, .holds_frames = true, .holds_alpha = true},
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

bool check_picture_size(int64_t width, int64_t height, const struct read_options *options,
                        struct gpufilter_error *error)
{
    return check_size(width, height, options->max_pixels, error);
}

/* FORMAT_NONE after an error. Consumes nothing. */
static enum format recognise(struct source *source, bool is_raw, struct gpufilter_error *error)
{
    struct bytes start;
    if (!source_peek(source, is_raw ? 1 : SIGNATURE_BYTES, &start, error))
        return FORMAT_NONE;
    if (is_raw && start.size > 0)
        return FORMAT_RAW;
    for (enum format format = FORMAT_PNG; format < FORMAT_RAW; format++)
        if (formats[format].reading->recognise(start))
            return format;
    explain_unknown_format(source, error);
    return FORMAT_NONE;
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
    return file;
}

void file_reader_keep_first(struct file_reader *file, enum format output)
{
    file->sole_output = output;
}

bool file_reader_seek(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    if (!file->at_picture &&
        !formats[file->format].reading->seek_picture(file, &file->at_picture, error))
        return false;
    *found = file->at_picture && file->sole_output == FORMAT_NONE;
    if (*found || !file->at_picture)
        return true;
    if (format_holds_frames(file->format))
        return FAIL(error, GPUFILTER_FAILED,
                    "has several frames, but a .%s file holds one; write PNM instead",
                    format_extension(file->sole_output));
    file->loss = "the further pictures in the file are dropped (PNM or standard output takes all)";
    return true;
}

struct reader *file_reader_next(struct file_reader *file, struct gpufilter_error *error)
{
    file->at_picture = false;
    file->pictures++;
    return formats[file->format].reading->open_picture(file, error);
}

void file_reader_free(struct file_reader *file)
{
    free(file);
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

struct writer *writer_open(struct sink sink, const struct picture *picture,
                           const struct write_options *options, struct gpufilter_error *error)
{
    const struct format_entry *entry = &formats[options->format];
    const char *colour =
        entry->holds_png_colour
            ? NULL
            : metadata_colour_beyond_srgb(&picture->metadata, entry->holds_profile);
    if (colour)
        warnings_add(&options->warnings,
                     "the colours will look different, since a .%s file cannot hold the input's "
                     "%s; write PNG to keep it",
                     format_extension(options->format), colour);
    return entry->writing->open(sink, picture, options, error);
}

int writer_strip_rows(const struct writer *writer)
{
    return writer->strip_rows;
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
