/* Stands in for the formats whose libraries the build lacks. */
#include "codec/backend.h"

#if !defined HAVE_TIFF || !defined HAVE_WEBP
static bool name_library(enum format format, struct gpufilter_error *error)
{
    return FAIL(error, GPUFILTER_FAILED, "%s, and this gpufilter was built without it",
                format == FORMAT_TIFF ? "TIFF needs libtiff" : "WebP needs libwebp");
}

static bool refuse_input(struct file_reader *file, struct gpufilter_error *error)
{
    return name_library(file->format, error);
}

static struct writer *refuse_output(struct sink sink, const struct picture *picture,
                                    const struct write_options *options,
                                    struct gpufilter_error *error)
{
    (void)sink, (void)picture;
    name_library(options->format, error);
    return NULL;
}
#endif

#ifndef HAVE_TIFF
const struct format_reading tiff_reading = {tiff_recognise, sizeof(struct file_reader),
                                            .open_file = refuse_input};
const struct format_writing tiff_writing = {.open = refuse_output};
#endif

#ifndef HAVE_WEBP
const struct format_reading webp_reading = {webp_recognise, sizeof(struct file_reader),
                                            .open_file = refuse_input};
const struct format_writing webp_writing = {.open = refuse_output};
#endif
