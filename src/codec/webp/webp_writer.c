/* Writes WebP through libwebp, which encodes a picture whole, on the thread that finishes it. */
#include "codec/backend.h"
#include "codec/loader.h"
#include "codec/metadata/as_exif.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <webp/decode.h>
#include <webp/encode.h>
#include <webp/mux.h>

/* clang-format off */
#define ENCODING_FUNCTIONS(F) \
    F(WebPConfigInitInternal) F(WebPConfigLosslessPreset) F(WebPDecodeARGB) F(WebPEncode) \
    F(WebPFree) F(WebPMuxAssemble) F(WebPMuxCreateInternal) F(WebPMuxDelete) F(WebPMuxSetChunk) \
    F(WebPPictureFree) F(WebPPictureImportRGB) F(WebPPictureImportRGBA) F(WebPPictureInitInternal)
/* clang-format on */

static struct {
    FUNCTION_POINTERS(ENCODING_FUNCTIONS)
} libwebp;

static struct shared_library library = {WEBP_MUX_SONAME, FUNCTION_NAMES(ENCODING_FUNCTIONS),
                                        &libwebp, .is_loaded = false};

enum { DEFAULT_QUALITY = 80, DEFAULT_LOSSLESS_LEVEL = 6 };

struct webp_writer {
    struct writer base;
    struct sink sink;
    struct warnings warnings;
    WebPConfig config;
    bool is_gray;
    struct image whole; /* RGB or RGBA */
    struct buffer pixels;
    struct byte_list encoded; /* a file without metadata */
    struct metadata metadata;
};

static void copy_gray(const struct image *colour, const struct image *gray)
{
    int from_step = image_pixel_bytes(gray), to_step = image_pixel_bytes(colour);
    for (int y = 0; y < gray->height; y++) {
        const uint8_t *from = image_row(gray, y);
        uint8_t *to = image_row(colour, y);
        for (int x = 0; x < gray->width; x++, from += from_step, to += to_step) {
            to[0] = to[1] = to[2] = from[0];
            to[to_step - 1] = from[from_step - 1]; /* alpha, or blue again */
        }
    }
}

static bool put(struct writer *base, const struct encoded_strip *strip,
                struct gpufilter_error *error)
{
    struct webp_writer *writer = (struct webp_writer *)base;
    if (!image_place(&writer->whole, &writer->pixels, error))
        return false;
    struct image rows = image_rows(&writer->whole, strip->top, strip->rows.height);
    (writer->is_gray ? copy_gray : image_copy)(&rows, &strip->rows);
    return true;
}

/* The first strip brings them all, as a file. */
static bool put_coefficients(struct writer *base, const struct encoded_strip *strip,
                             struct gpufilter_error *error)
{
    enum { SIZE_AT = 4, UNCOUNTED_BYTES = 8 };
    if (strip->top > 0)
        return true;
    const uint8_t *file = strip->coefficients.data;
    size_t size = UNCOUNTED_BYTES + __builtin_bswap32(big_endian_get(file + SIZE_AT, 4));
    return byte_list_append(&((struct webp_writer *)base)->encoded, (struct bytes){file, size},
                            error);
}

static int append_encoded(const uint8_t *data, size_t size, const WebPPicture *picture)
{
    struct gpufilter_error error;
    return size == 0 || byte_list_append(picture->custom_ptr, (struct bytes){data, size}, &error);
}

static bool explain(WebPEncodingError code, struct gpufilter_error *error)
{
    if (code == VP8_ENC_ERROR_PARTITION0_OVERFLOW || code == VP8_ENC_ERROR_PARTITION_OVERFLOW ||
        code == VP8_ENC_ERROR_FILE_TOO_BIG)
        return FAIL(error, GPUFILTER_FAILED,
                    "the picture has more detail than WebP can hold; lower -q, or shrink it");
    return FAIL_NO_MEMORY(error); /* its other causes are arguments that have been checked */
}

/* Whether the file can be decoded, and gives back all that it should keep exactly. */
static bool is_sound(const WebPPicture *picture, struct bytes file)
{
    uint8_t *decoded = libwebp.WebPDecodeARGB(file.data, file.size, NULL, NULL);
    const uint8_t *pixel = decoded;
    bool is_same = decoded != NULL;
    for (size_t y = 0; is_same && y < (size_t)picture->height; y++)
        for (int x = 0; x < picture->width; x++, pixel += 4)
            if (picture->use_argb)
                is_same &= big_endian_get(pixel, 4) == picture->argb[y * picture->argb_stride + x];
            else if (picture->a)
                is_same &= pixel[0] == picture->a[y * picture->a_stride + x];
    libwebp.WebPFree(decoded);
    return is_same;
}

static bool encode(struct webp_writer *writer, struct byte_list *encoded,
                   struct gpufilter_error *error)
{
    const struct image *whole = &writer->whole;
    WebPPicture picture;
    libwebp.WebPPictureInitInternal(&picture, WEBP_ENCODER_ABI_VERSION);
    picture.use_argb = writer->config.lossless;
    picture.width = whole->width;
    picture.height = whole->height;
    picture.writer = append_encoded;
    picture.custom_ptr = encoded;
    bool ok = (whole->layout == GPUFILTER_RGBA
                   ? libwebp.WebPPictureImportRGBA
                   : libwebp.WebPPictureImportRGB)(&picture, whole->pixels, (int)whole->stride);
    buffer_free(&writer->pixels);
    /* libwebp 1.2 overlooks some failures to allocate, and then gives a corrupt file. errno
     * is no proof of one, since malloc() also sets it where it succeeds at a second attempt. */
    errno = 0;
    ok = (ok && libwebp.WebPEncode(&writer->config, &picture) &&
          (errno != ENOMEM || is_sound(&picture, byte_list_view(encoded)))) ||
         explain(picture.error_code, error);
    libwebp.WebPPictureFree(&picture);
    return ok;
}

static bool set_chunk(WebPMux *mux, const char *name, struct bytes data)
{
    return data.size == 0 || libwebp.WebPMuxSetChunk(mux, name, &(WebPData){data.data, data.size},
                                                     false) == WEBP_MUX_OK;
}

static bool write_file(const struct webp_writer *writer, struct bytes encoded, struct bytes exif,
                       struct gpufilter_error *error)
{
    const struct metadata *metadata = &writer->metadata;
    WebPData file = {0};
    WebPMux *mux = libwebp.WebPMuxCreateInternal(&(WebPData){encoded.data, encoded.size}, false,
                                                 WEBP_MUX_ABI_VERSION);
    bool is_assembled =
        mux &&
        (writer->is_gray || set_chunk(mux, "ICCP", metadata_bytes(metadata, METADATA_ICC))) &&
        set_chunk(mux, "EXIF", exif) &&
        set_chunk(mux, "XMP ", metadata_bytes(metadata, METADATA_XMP)) &&
        libwebp.WebPMuxAssemble(mux, &file) == WEBP_MUX_OK;
    libwebp.WebPMuxDelete(mux);
    bool ok = is_assembled ? sink_write(writer->sink, file.bytes, file.size, error)
                           : FAIL_NO_MEMORY(error);
    libwebp.WebPFree((void *)file.bytes);
    return ok;
}

static bool finish(struct writer *base, const struct metadata *late, struct gpufilter_error *error)
{
    struct webp_writer *writer = (struct webp_writer *)base;
    struct metadata *metadata = &writer->metadata;
    struct byte_list exif_memory = {0};
    struct bytes exif;
    bool ok = metadata_merge(metadata, late, error) &&
              metadata_as_exif(metadata, &exif, &exif_memory, &writer->warnings, error) &&
              (writer->encoded.size > 0 || encode(writer, &writer->encoded, error)) &&
              write_file(writer, byte_list_view(&writer->encoded), exif, error);
    if (ok)
        warn_of_photoshop_data(metadata, "WebP", &writer->warnings);
    free(exif_memory.data);
    return ok;
}

static void free_writer(struct writer *base)
{
    struct webp_writer *writer = (struct webp_writer *)base;
    buffer_free(&writer->pixels);
    free(writer->encoded.data);
    metadata_free(&writer->metadata);
    free(writer);
}

static bool configure(WebPConfig *config, const struct picture *picture,
                      const struct write_options *options, struct gpufilter_error *error)
{
    float quality = options->quality ? (float)options->quality : DEFAULT_QUALITY;
    if (!libwebp.WebPConfigInitInternal(config, WEBP_PRESET_DEFAULT, quality,
                                        WEBP_ENCODER_ABI_VERSION))
        return FAIL(error, GPUFILTER_FAILED, "this libwebp is not the one that gpufilter needs");
    if (options->is_lossless || (picture->lossless_format == FORMAT_WEBP && !options->quality)) {
        libwebp.WebPConfigLosslessPreset(config, options->compression < 0 ? DEFAULT_LOSSLESS_LEVEL
                                                                          : options->compression);
        config->exact = true; /* else the colour under transparent pixels is changed */
    }
    return true;
}

static struct writer *open_writer(struct sink sink, const struct picture *picture,
                                  const struct write_options *options,
                                  struct gpufilter_error *error)
{
    /* For each byte of the picture, as measured on a photograph. */
    enum { LOSSY_MEMORY = 2, LOSSLESS_MEMORY = 10 };
    static const struct writer_methods methods[] = {{NULL, put, finish, free_writer},
                                                    {NULL, put_coefficients, finish, free_writer}};
    if (MAX(picture->width, picture->height) > WEBP_MAX_DIMENSION) {
        (void)FAIL(error, GPUFILTER_FAILED,
                   "%dx%d is past WebP's limit of %d pixels a side; shrink it with fit:%d",
                   picture->width, picture->height, WEBP_MAX_DIMENSION, WEBP_MAX_DIMENSION);
        return NULL;
    }
    WebPConfig config;
    if (!shared_library_load(&library, error) || !configure(&config, picture, options, error))
        return NULL;
    struct webp_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    struct image whole = {.width = picture->width,
                          .height = picture->height,
                          .layout =
                              layout_has_alpha(picture->layout) ? GPUFILTER_RGBA : GPUFILTER_RGB};
    *writer = (struct webp_writer){
        .base = {&methods[options->keeps_coefficients], .strip_rows = 1,
                 .held_bytes =
                     image_bytes(whole) * (config.lossless ? LOSSLESS_MEMORY : LOSSY_MEMORY)},
        .sink = sink,
        .warnings = options->warnings,
        .config = config,
        .is_gray = whole.layout != picture->layout,
        .whole = whole,
    };
    if (metadata_merge(&writer->metadata, &picture->metadata, error))
        return &writer->base;
    free_writer(&writer->base);
    return NULL;
}

const struct format_writing webp_writing = {open_writer, .cost = 28, .is_serial = true};
