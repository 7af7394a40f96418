/* Writes AVIF through libheif, which encodes a picture whole, on the thread that finishes it. One
 * that is coded already only gets its metadata. */
#include "codec/backend.h"
#include "codec/heif/library.h"
#include "codec/heif/repack.h"
#include "codec/metadata/as_exif.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_QUALITY = 60, FULL_CHROMA_QUALITY = 90 };

/* libheif refuses to read more, by default. */
enum { MAX_AVIF_SIDE = 32767 };

struct avif_writer {
    struct writer base;
    struct sink sink;
    struct write_options options;
    struct picture picture;
    struct heif_context *context;
    struct heif_encoder *encoder;
    struct heif_image *image;
    struct byte_list bare; /* in its place, the reader's file */
    struct gpufilter_error *sink_error;
    bool is_written;
};

static bool check(struct heif_error result, struct gpufilter_error *error)
{
    return libheif_check(result, "cannot encode AVIF", error);
}

static bool is_gray(const struct avif_writer *writer)
{
    return layout_colours(writer->picture.layout) == 1;
}

/* Grey and its alpha are planes, and colour is interleaved. */
static bool make_image(struct avif_writer *writer, struct gpufilter_error *error)
{
    int width = writer->picture.width, height = writer->picture.height;
    bool gray = is_gray(writer), has_alpha = layout_has_alpha(writer->picture.layout);
    enum heif_chroma chroma = gray        ? heif_chroma_monochrome
                              : has_alpha ? heif_chroma_interleaved_RGBA
                                          : heif_chroma_interleaved_RGB;
    return check(libheif.heif_image_create(width, height,
                                           gray ? heif_colorspace_monochrome : heif_colorspace_RGB,
                                           chroma, &writer->image),
                 error) &&
           check(libheif.heif_image_add_plane(writer->image,
                                              gray ? heif_channel_Y : heif_channel_interleaved,
                                              width, height, 8),
                 error) &&
           (!gray || !has_alpha ||
            check(libheif.heif_image_add_plane(writer->image, heif_channel_Alpha, width, height, 8),
                  error));
}

static uint8_t *plane_row(const struct avif_writer *writer, enum heif_channel channel, int y)
{
    int stride;
    uint8_t *plane = libheif.heif_image_get_plane(writer->image, channel, &stride);
    return plane + (size_t)y * stride;
}

static bool put(struct writer *base, const struct encoded_strip *strip,
                struct gpufilter_error *error)
{
    struct avif_writer *writer = (struct avif_writer *)base;
    const struct image *rows = &strip->rows;
    if (!writer->image && !make_image(writer, error))
        return false;
    for (int y = 0; y < rows->height; y++) {
        const uint8_t *from = image_row(rows, y);
        uint8_t *to = plane_row(writer, is_gray(writer) ? heif_channel_Y : heif_channel_interleaved,
                                strip->top + y);
        if (rows->layout != GPUFILTER_GRAY_ALPHA) {
            memcpy(to, from, image_row_bytes(rows));
            continue;
        }
        uint8_t *alphas = plane_row(writer, heif_channel_Alpha, strip->top + y);
        for (int x = 0; x < rows->width; x++) {
            to[x] = from[2 * x];
            alphas[x] = from[2 * x + 1];
        }
    }
    return true;
}

/* The first strip brings them all, as a file behind its size. */
static bool put_coefficients(struct writer *base, const struct encoded_strip *strip,
                             struct gpufilter_error *error)
{
    const size_t *size = strip->coefficients.data;
    return strip->top > 0 ||
           byte_list_append(&((struct avif_writer *)base)->bare,
                            (struct bytes){(const uint8_t *)(size + 1), *size}, error);
}

/* Without loss, the planes are green, blue and red themselves. */
static void describe_colours(const struct avif_writer *writer, struct heif_color_profile_nclx *nclx)
{
    const struct metadata *metadata = &writer->picture.metadata;
    struct colour_statement stated = metadata_colour(metadata);
    const uint8_t *cicp = metadata_code_points(metadata);
    bool is_srgb = stated.source == COLOUR_UNSTATED;
    bool keeps_points =
        cicp && (stated.hdr_name || (stated.source == COLOUR_BY_CHUNKS && !stated.space.is_narrow));
    nclx->color_primaries = keeps_points ? cicp[CICP_PRIMARIES]
                            : is_srgb    ? H273_BT709
                                         : H273_UNSPECIFIED;
    nclx->transfer_characteristics = keeps_points ? cicp[CICP_TRANSFER]
                                     : is_srgb    ? H273_SRGB
                                                  : H273_UNSPECIFIED;
    nclx->matrix_coefficients = writer->options.is_lossless && !is_gray(writer)
                                    ? heif_matrix_coefficients_RGB_GBR
                                    : heif_matrix_coefficients_ITU_R_BT_601_6;
    nclx->full_range_flag = true;
}

static bool encode(struct avif_writer *writer, struct heif_image_handle **handle,
                   struct gpufilter_error *error)
{
    const struct metadata *metadata = &writer->picture.metadata;
    struct bytes profile = metadata_bytes(metadata, METADATA_ICC);
    struct heif_color_profile_nclx *nclx = libheif.heif_nclx_color_profile_alloc();
    if (!nclx)
        return FAIL_NO_MEMORY(error);
    describe_colours(writer, nclx);
    struct heif_encoding_options *options = libheif.heif_encoding_options_alloc();
    options->output_nclx_profile = nclx;
    options->save_two_colr_boxes_when_ICC_and_nclx_available = true;
    options->macOS_compatibility_workaround_no_nclx_profile = false;
    bool ok = check(libheif.heif_image_set_nclx_color_profile(writer->image, nclx), error) &&
              (profile.size == 0 || check(libheif.heif_image_set_raw_color_profile(
                                              writer->image, "prof", profile.data, profile.size),
                                          error)) &&
              check(libheif.heif_context_encode_image(writer->context, writer->image,
                                                      writer->encoder, options, handle),
                    error);
    libheif.heif_encoding_options_free(options);
    libheif.heif_nclx_color_profile_free(nclx);
    return ok;
}

static struct heif_error pass_to_sink(struct heif_context *context, const void *data, size_t size,
                                      void *user_data)
{
    (void)context;
    struct avif_writer *writer = user_data;
    writer->is_written = sink_write(writer->sink, data, size, writer->sink_error);
    return (struct heif_error){heif_error_Ok, heif_suberror_Unspecified, "Success"};
}

static bool write_encoded(struct avif_writer *writer, struct bytes exif, struct bytes xmp,
                          struct gpufilter_error *error)
{
    struct heif_image_handle *handle = NULL;
    writer->sink_error = error;
    bool ok = encode(writer, &handle, error) &&
              (exif.size == 0 || check(libheif.heif_context_add_exif_metadata(
                                           writer->context, handle, exif.data, (int)exif.size),
                                       error)) &&
              (xmp.size == 0 || check(libheif.heif_context_add_XMP_metadata(
                                          writer->context, handle, xmp.data, (int)xmp.size),
                                      error)) &&
              check(libheif.heif_context_write(writer->context,
                                               &(struct heif_writer){1, pass_to_sink}, writer),
                    error) &&
              writer->is_written;
    if (handle)
        libheif.heif_image_handle_release(handle);
    return ok;
}

static bool write_repacked(struct avif_writer *writer, struct bytes exif, struct bytes xmp,
                           struct gpufilter_error *error)
{
    struct byte_list file = {0};
    bool ok = avif_repack(&file, byte_list_view(&writer->bare), exif, xmp, error) &&
              (file.size > 0 || FAIL(error, GPUFILTER_FAILED, "the AVIF has too many parts")) &&
              sink_write(writer->sink, file.data, file.size, error);
    free(file.data);
    return ok;
}

static bool finish(struct writer *base, const struct metadata *late, struct gpufilter_error *error)
{
    struct avif_writer *writer = (struct avif_writer *)base;
    struct metadata *metadata = &writer->picture.metadata;
    struct byte_list exif_memory = {0};
    struct bytes exif;
    bool ok = metadata_merge(metadata, late, error) &&
              metadata_as_exif(metadata, &exif, &exif_memory, &writer->options.warnings, error) &&
              (writer->options.keeps_coefficients ? write_repacked : write_encoded)(
                  writer, exif, metadata_bytes(metadata, METADATA_XMP), error);
    if (ok)
        warn_of_photoshop_data(metadata, "AVIF", &writer->options.warnings);
    free(exif_memory.data);
    return ok;
}

static void free_writer(struct writer *base)
{
    struct avif_writer *writer = (struct avif_writer *)base;
    if (writer->image)
        libheif.heif_image_release(writer->image);
    if (writer->encoder)
        libheif.heif_encoder_release(writer->encoder);
    libheif.heif_context_free(writer->context);
    metadata_free(&writer->picture.metadata);
    free(writer->bare.data);
    free(writer);
}

static bool open_encoder(struct avif_writer *writer, struct gpufilter_error *error)
{
    static const char *const chromas[] = {
        [SUBSAMPLING_444] = "444", [SUBSAMPLING_422] = "422", [SUBSAMPLING_420] = "420"};
    bool is_lossless = writer->options.is_lossless;
    int quality = is_lossless               ? 100
                  : writer->options.quality ? writer->options.quality
                                            : DEFAULT_QUALITY;
    enum subsampling chroma = is_lossless ? SUBSAMPLING_444 : writer->picture.subsampling;
    if (chroma == SUBSAMPLING_DEFAULT)
        chroma = quality >= FULL_CHROMA_QUALITY ? SUBSAMPLING_444 : SUBSAMPLING_420;
    if (!check(libheif.heif_context_get_encoder_for_format(writer->context, heif_compression_AV1,
                                                           &writer->encoder),
               error))
        return false;
    /* These are wishes, which not every encoder knows. One thread gives the same bytes anywhere. */
    struct heif_encoder *encoder = writer->encoder;
    libheif.heif_encoder_set_parameter(encoder, "threads", "1");
    libheif.heif_encoder_set_parameter(encoder, "speed", "6");
    if (is_lossless) /* which the default of libheif 1.23 forbids for grey */
        libheif.heif_encoder_set_parameter(encoder, "tune", "ssim");
    libheif.heif_encoder_set_parameter(encoder, "lossless-alpha", "true");
    bool has_chroma = libheif.heif_encoder_set_parameter(encoder, "chroma", chromas[chroma]).code ==
                      heif_error_Ok;
    return check(libheif.heif_encoder_set_lossy_quality(encoder, quality), error) &&
           (!is_lossless ||
            (has_chroma &&
             libheif.heif_encoder_set_lossless(encoder, true).code == heif_error_Ok) ||
            FAIL(error, GPUFILTER_FAILED, "lossless AVIF needs libheif's plugin for aom"));
}

static bool can_write(const struct picture *picture, struct gpufilter_error *error)
{
    if (MAX(picture->width, picture->height) > MAX_AVIF_SIDE)
        return FAIL(error, GPUFILTER_FAILED,
                    "%dx%d is past AVIF's limit of %d pixels a side; shrink it with fit:%d",
                    picture->width, picture->height, MAX_AVIF_SIDE, MAX_AVIF_SIDE);
    struct colour_statement stated = metadata_colour(&picture->metadata);
    if (stated.hdr_name && stated.space.is_narrow)
        return FAIL(error, GPUFILTER_FAILED,
                    "AVIF cannot state HDR (%s) in RGB of narrow range; write PNG",
                    stated.hdr_name);
    return libheif_load(error) &&
           (libheif.heif_have_encoder_for_format(heif_compression_AV1) ||
            FAIL(error, GPUFILTER_FAILED,
                 "writing AVIF needs libheif's plugin for aom, which is missing"));
}

static struct writer *open_writer(struct sink sink, const struct picture *picture,
                                  const struct write_options *options,
                                  struct gpufilter_error *error)
{
    enum { BYTES_A_PIXEL = 24 }; /* with aom, as measured on a photograph */
    static const struct writer_methods methods[] = {{NULL, put, finish, free_writer},
                                                    {NULL, put_coefficients, finish, free_writer}};
    bool encodes = !options->keeps_coefficients;
    if (encodes && !can_write(picture, error))
        return NULL;
    struct avif_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *writer = (struct avif_writer){
        .base = {&methods[!encodes], .strip_rows = 1,
                 .held_bytes =
                     encodes ? (size_t)picture->width * picture->height * BYTES_A_PIXEL : 0},
        .sink = sink,
        .options = *options,
        .picture = *picture,
        .context = libheif.heif_context_alloc()};
    writer->picture.metadata = (struct metadata){0};
    writer->options.is_lossless |= picture->lossless_format == FORMAT_AVIF && !options->quality &&
                                   picture->subsampling == SUBSAMPLING_DEFAULT;
    if ((!encodes || open_encoder(writer, error)) &&
        metadata_merge(&writer->picture.metadata, &picture->metadata, error))
        return &writer->base;
    free_writer(&writer->base);
    return NULL;
}

const struct format_writing avif_writing = {open_writer, .cost = 200, .is_serial = true};
