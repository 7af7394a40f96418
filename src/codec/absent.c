/* Stands in for the libraries that the build lacks. */
#include "codec/backend.h"
#include "codec/icc/icc.h"

#define FAIL_WITHOUT(error, need)                                                                  \
    FAIL(error, GPUFILTER_FAILED, "%s, and this gpufilter was built without it", need)

static const char *const needs[] = {[FORMAT_TIFF] = "TIFF needs libtiff",
                                    [FORMAT_WEBP] = "WebP needs libwebp",
                                    [FORMAT_AVIF] = "AVIF needs libheif",
                                    [FORMAT_HEIC] = "HEIC needs libheif",
                                    [FORMAT_GIF] = "GIF needs giflib"};

__attribute__((unused)) static bool refuse_input(struct file_reader *file,
                                                 struct gpufilter_error *error)
{
    return FAIL_WITHOUT(error, needs[file->format]);
}

__attribute__((unused)) static struct writer *refuse_output(struct sink sink,
                                                            const struct picture *picture,
                                                            const struct write_options *options,
                                                            struct gpufilter_error *error)
{
    (void)sink, (void)picture;
    (void)FAIL_WITHOUT(error, needs[options->format]);
    return NULL;
}

#define NOT_READ(recognise)                                                                        \
    {                                                                                              \
        recognise, sizeof(struct file_reader), .open_file = refuse_input                           \
    }

#ifndef HAVE_TIFF
const struct format_reading tiff_reading = NOT_READ(tiff_recognise);
const struct format_writing tiff_writing = {.open = refuse_output};
#endif

#ifndef HAVE_WEBP
const struct format_reading webp_reading = NOT_READ(webp_recognise);
const struct format_writing webp_writing = {.open = refuse_output};
#endif

#ifndef HAVE_HEIF
const struct format_reading avif_reading = NOT_READ(avif_recognise);
const struct format_reading heic_reading = NOT_READ(heic_recognise);
const struct format_writing avif_writing = {.open = refuse_output};
#endif

#ifndef HAVE_GIF
const struct format_reading gif_reading = NOT_READ(gif_recognise);
#endif

#ifndef HAVE_LCMS
#define FAIL_WITHOUT_LCMS(error) FAIL_WITHOUT(error, "getting its colours right needs lcms2")

bool icc_make_profile(const struct colour_space *space, bool is_gray, struct byte_list *profile,
                      struct gpufilter_error *error)
{
    (void)space, (void)is_gray, (void)profile;
    return FAIL_WITHOUT_LCMS(error);
}

bool icc_transform_open(struct icc_transform **transform, struct bytes profile,
                        enum gpufilter_layout layout, enum icc_result result,
                        struct gpufilter_error *error)
{
    (void)profile, (void)layout, (void)result;
    *transform = NULL;
    return FAIL_WITHOUT_LCMS(error);
}

bool icc_transform_open_lab(struct icc_transform **transform, enum gpufilter_layout layout,
                            struct gpufilter_error *error)
{
    (void)transform, (void)layout;
    return FAIL_WITHOUT_LCMS(error);
}

/* No transform is ever opened. */
void icc_transform_run(struct icc_transform *transform, void *to, const void *from, int pixels)
{
    (void)transform, (void)to, (void)from, (void)pixels;
}

void icc_transform_free(struct icc_transform *transform)
{
    (void)transform;
}
#endif
