/* The table of formats, and what it tells of each. */
#include "codec/formats.h"

#include <strings.h>

const struct format_entry formats[] = {
    [FORMAT_PNG] = {{"png"},
                    &png_reading,
                    &png_writing,
                    .holds = METADATA | CODE_POINTS | ALPHA | BITS | PALETTE},
    [FORMAT_JPEG] = {{"jpg", "jpeg", "jpe", "jfif"},
                     &jpeg_reading,
                     &jpeg_writing,
                     .holds = METADATA | CMYK},
    [FORMAT_PNM] = {{"pnm"}, &pnm_reading, &pnm_writing, .holds = FRAMES | ALPHA | BITS},
    [FORMAT_PBM] = {{"pbm"}, &pnm_reading, &pnm_writing, .holds = FRAMES | BITS},
    [FORMAT_PGM] = {{"pgm"}, &pnm_reading, &pnm_writing, .holds = FRAMES},
    [FORMAT_PPM] = {{"ppm"}, &pnm_reading, &pnm_writing, .holds = FRAMES},
    [FORMAT_PAM] = {{"pam"}, &pnm_reading, &pnm_writing, .holds = FRAMES | ALPHA},
    [FORMAT_TIFF] = {{"tif", "tiff"},
                     &tiff_reading,
                     &tiff_writing,
                     .holds = METADATA | FRAMES | ALPHA | CMYK | BITS | GEOTIFF},
    [FORMAT_WEBP] = {{"webp"},
                     &webp_reading,
                     &webp_writing,
                     .holds = METADATA | ALPHA | ONLY_COLOUR},
    /* libheif 1.15 states the wrong size for a picture that it marks as turned. */
    [FORMAT_AVIF] = {{"avif"},
                     &avif_reading,
                     &avif_writing,
                     .holds = METADATA | CODE_POINTS | ALPHA | ONLY_UPRIGHT},
    [FORMAT_HEIC] = {{"heic", "heic", "heif", "hif"}, &heic_reading, .successor = FORMAT_JPEG},
    [FORMAT_GIF] = {{"gif"}, &gif_reading, .successor = FORMAT_PNG},
    [FORMAT_BMP] = {{"bmp"}, &bmp_reading, .successor = FORMAT_PNG},
    [FORMAT_RAW] = {{"raw"}, &raw_reading, &pnm_writing, .holds = FRAMES | ALPHA},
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

bool format_is_written(enum format format)
{
    return formats[format].writing;
}

enum format format_following(enum format input, bool is_bilevel)
{
    if (!format_is_written(input))
        return formats[input].successor;
    return format_is_pnm(input) && is_bilevel ? FORMAT_PBM : input;
}

bool format_holds_frames(enum format format)
{
    return holds(format, FRAMES);
}

bool format_holds_orientation(enum format format)
{
    return holds(format, METADATA) && !holds(format, ONLY_UPRIGHT);
}

bool format_holds_metadata(enum format format)
{
    return holds(format, METADATA);
}

bool format_holds_code_points(enum format format)
{
    return holds(format, CODE_POINTS);
}

bool format_holds_gray(enum format format)
{
    return !holds(format, ONLY_COLOUR);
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
                            .lossless_format = input->lossless_format,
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

enum format format_with_signature(struct bytes start)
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

bool format_has_gpu_coder(enum format format)
{
    return format != FORMAT_NONE && formats[format].reading->gpu_decoders[0];
}

const struct gpu_decoder *gpu_decoder_for_file(struct bytes start)
{
    enum format format = format_with_signature(start);
    return format == FORMAT_NONE ? NULL : formats[format].reading->gpu_decoders[0];
}

const struct gpu_decoder *reader_gpu_decoder(struct reader *reader)
{
    const struct gpu_decoder *const *all = formats[reader->picture.format].reading->gpu_decoders;
    bool is_plain = !reader->picture.is_ranged && !reader->picture.is_indexed;
    for (int i = 0; is_plain && i < FORMAT_GPU_CODERS && all[i]; i++)
        if (all[i]->takes(reader))
            return all[i];
    return NULL;
}

const struct gpu_encoder *picture_gpu_encoder(const struct picture *picture,
                                              const struct write_options *options)
{
    const struct gpu_encoder *const *all = formats[picture->format].writing->gpu_encoders;
    for (int i = 0; !picture->is_indexed && i < FORMAT_GPU_CODERS && all[i]; i++)
        if (all[i]->takes(picture, options))
            return all[i];
    return NULL;
}
