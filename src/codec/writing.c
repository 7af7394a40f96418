/* From pictures' strips to a file, in any format. */
#include "codec/formats.h"

#include <stdlib.h>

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
    struct colour_statement stated = metadata_colour(&picture->metadata);
    if (!holds(options->format, METADATA) && stated.source != COLOUR_UNSTATED &&
        !(stated.has_usual_curve && stated.has_usual_primaries))
        warnings_add(&options->warnings,
                     "the colours will look different, since a .%s file cannot hold the input's "
                     "%s; write PNG to keep it, or convert them to sRGB",
                     format_extension(options->format), stated.name);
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

struct rectangle writer_changed_part(const struct writer *writer, struct rectangle strip)
{
    return writer->changed_part ? writer->changed_part(writer, strip) : (struct rectangle){0};
}
