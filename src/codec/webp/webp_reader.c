/* Reads WebP through libwebp, which decodes a picture whole. Of an animation it gives the first
 * frame. */
#include "codec/backend.h"
#include "codec/loader.h"
#include "codec/metadata/kinds.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <webp/demux.h>

/* clang-format off */
#define DECODING_FUNCTIONS(F) \
    F(WebPDecode) F(WebPDemuxDelete) F(WebPDemuxGetFrame) F(WebPDemuxInternal) \
    F(WebPGetFeaturesInternal) F(WebPInitDecoderConfigInternal)
/* clang-format on */

static struct {
    FUNCTION_POINTERS(DECODING_FUNCTIONS)
} libwebp;

static struct shared_library library = {WEBP_DEMUX_SONAME, FUNCTION_NAMES(DECODING_FUNCTIONS),
                                        &libwebp, .is_loaded = false};

/* A chunk is a name, a size, and data that is padded to be even. The file is one too. */
enum { CHUNK_HEADER_BYTES = 8, FILE_HEADER_BYTES = 12, SIZE_HEADER_BYTES = 30 };

/* Only the canvas of an animation can be stated to be larger. */
enum { MAX_CANVAS_SIDE = 16383 };

/* A little more than libwebp takes for anything but pixels. */
enum { STATE_BYTES = 1 << 16 };

struct webp_reader {
    struct reader base;
    struct byte_list file;
    struct bytes frame; /* its chunks, in the file */
    struct rectangle frame_area;
    struct image decoded; /* the frame */
    struct buffer pixels;
    int next_row;
};

static bool fail_with(VP8StatusCode status, size_t wanted_bytes, struct gpufilter_error *error)
{
    /* libwebp takes some failures to allocate for damage. */
    if (status == VP8_STATUS_OUT_OF_MEMORY || shared_library_lacked_memory(wanted_bytes))
        return FAIL_NO_MEMORY(error);
    return FAIL(error, GPUFILTER_FAILED, "corrupt WebP: %s",
                status == VP8_STATUS_NOT_ENOUGH_DATA ? "its image data ends too soon"
                                                     : "libwebp cannot decode it");
}

static bool get_features(struct bytes bytes, WebPBitstreamFeatures *features,
                         struct gpufilter_error *error)
{
    errno = 0;
    VP8StatusCode status =
        libwebp.WebPGetFeaturesInternal(bytes.data, bytes.size, features, WEBP_DECODER_ABI_VERSION);
    return status == VP8_STATUS_OK || fail_with(status, STATE_BYTES, error);
}

static size_t chunk_size(const uint8_t *header)
{
    return __builtin_bswap32(big_endian_get(header + 4, 4));
}

static bool take_file(struct webp_reader *reader, struct source *source, size_t size,
                      struct gpufilter_error *error)
{
    return source_fill_list(source, &reader->file, size, error) &&
           (reader->file.size >= size || FAIL(error, GPUFILTER_FAILED, "the WebP is truncated"));
}

static bool read_chunk(struct picture *picture, const uint8_t *name, struct bytes data,
                       struct gpufilter_error *error)
{
    static const char *const pixel_chunks[] = {"VP8X", "VP8 ", "VP8L", "ALPH", "ANIM", "ANMF"};
    static const char *const metadata_chunks[] = {
        [METADATA_ICC] = "ICCP", [METADATA_EXIF] = "EXIF", [METADATA_XMP] = "XMP "};
    for (int i = 0; i < COUNT_OF(pixel_chunks); i++)
        if (memcmp(name, pixel_chunks[i], 4) == 0)
            return true;
    for (int kind = 0; kind < COUNT_OF(metadata_chunks); kind++) {
        if (!metadata_chunks[kind] || memcmp(name, metadata_chunks[kind], 4) != 0)
            continue;
        if (kind == METADATA_EXIF && exif_is_damaged(data))
            picture->metadata_loss = "damaged EXIF is dropped, with any orientation";
        if (kind == METADATA_XMP) /* as vips has copied it from a JPEG */
            bytes_take_prefix(&data, LITERAL_BYTES(XMP_PREFIX));
        return metadata_add(&picture->metadata, kind, NULL, data.data, data.size, error);
    }
    picture->metadata.drops_private_data = true;
    return true;
}

/* libwebp would neither show chunks that the header does not announce, nor list unknown ones. */
static bool read_metadata(struct webp_reader *reader, struct gpufilter_error *error)
{
    struct picture *picture = &reader->base.picture;
    struct bytes rest = bytes_after(byte_list_view(&reader->file), FILE_HEADER_BYTES);
    while (rest.size >= CHUNK_HEADER_BYTES) {
        struct bytes data = {rest.data + CHUNK_HEADER_BYTES, chunk_size(rest.data)};
        if (data.size > rest.size - CHUNK_HEADER_BYTES)
            return FAIL(error, GPUFILTER_FAILED, "corrupt WebP: a chunk runs past its end");
        if (!read_chunk(picture, rest.data, data, error))
            return false;
        rest = bytes_after(rest, CHUNK_HEADER_BYTES + ROUND_UP(data.size, 2));
    }
    metadata_take_exif_resolution(&picture->metadata);
    return true;
}

static bool find_first_frame(struct webp_reader *reader, struct gpufilter_error *error)
{
    enum { LOSSLESS = 2 };
    struct picture *picture = &reader->base.picture;
    WebPData file = {reader->file.data, reader->file.size};
    errno = 0;
    WebPDemuxer *demuxer = libwebp.WebPDemuxInternal(&file, false, NULL, WEBP_DEMUX_ABI_VERSION);
    WebPIterator frame;
    bool is_found = demuxer && libwebp.WebPDemuxGetFrame(demuxer, 1, &frame);
    libwebp.WebPDemuxDelete(demuxer);
    if (!is_found)
        return fail_with(VP8_STATUS_BITSTREAM_ERROR, STATE_BYTES, error);
    reader->frame = (struct bytes){frame.fragment.bytes, frame.fragment.size};
    WebPBitstreamFeatures features;
    if (!get_features(reader->frame, &features, error))
        return false;
    struct rectangle canvas = {0, 0, picture->width, picture->height};
    struct rectangle area = {frame.x_offset, frame.y_offset, features.width, features.height};
    if (!rectangle_equals(rectangle_intersection(area, canvas), area))
        return FAIL(error, GPUFILTER_FAILED, "corrupt WebP: a frame lies outside its canvas");
    reader->frame_area = area;
    if (frame.has_alpha || features.has_alpha || !rectangle_equals(area, canvas))
        picture->layout = GPUFILTER_RGBA;
    picture->lossless_format = features.format == LOSSLESS ? FORMAT_WEBP : FORMAT_NONE;
    if (frame.num_frames > 1)
        picture->loss = "only the first frame of an animated WebP is kept";
    return true;
}

/* libwebp's own copy of lossless pixels, or of alpha, which is coded as those are. */
static size_t working_bytes(const struct webp_reader *reader)
{
    const struct image *decoded = &reader->decoded;
    bool has_copy =
        reader->base.picture.lossless_format != FORMAT_NONE || decoded->layout == GPUFILTER_RGBA;
    return has_copy ? sizeof(uint32_t) * decoded->width * decoded->height : 0;
}

static bool start(struct webp_reader *reader, struct file_reader *file,
                  struct gpufilter_error *error)
{
    struct picture *picture = &reader->base.picture;
    WebPBitstreamFeatures features;
    if (!shared_library_load(&library, error) ||
        !take_file(reader, file->source, FILE_HEADER_BYTES, error))
        return false;
    size_t size = CHUNK_HEADER_BYTES + chunk_size(reader->file.data);
    if (!take_file(reader, file->source, MIN(size, SIZE_HEADER_BYTES), error) ||
        !get_features(byte_list_view(&reader->file), &features, error) ||
        !check_picture_size(features.width, features.height, &file->options, error))
        return false;
    if (features.has_animation && MAX(features.width, features.height) > MAX_CANVAS_SIDE)
        return FAIL(error, GPUFILTER_FAILED, "%dx%d is past WebP's limit of %d pixels a side",
                    features.width, features.height, MAX_CANVAS_SIDE);
    picture->format = FORMAT_WEBP;
    picture->width = features.width;
    picture->height = features.height;
    picture->layout = features.has_alpha ? GPUFILTER_RGBA : GPUFILTER_RGB;
    if (!take_file(reader, file->source, size, error) || !read_metadata(reader, error) ||
        !find_first_frame(reader, error))
        return false;
    reader->decoded = (struct image){.width = reader->frame_area.width,
                                     .height = reader->frame_area.height,
                                     .layout = picture->layout};
    picture->reader_bytes = size + image_bytes(reader->decoded) + working_bytes(reader);
    return true;
}

static bool decode(struct webp_reader *reader, struct gpufilter_error *error)
{
    WebPDecoderConfig config;
    if (!libwebp.WebPInitDecoderConfigInternal(&config, WEBP_DECODER_ABI_VERSION))
        return FAIL(error, GPUFILTER_FAILED, "this libwebp is not the one that gpufilter needs");
    if (!image_place(&reader->decoded, &reader->pixels, error))
        return false;
    struct image frame = reader->decoded;
    config.output.colorspace = frame.layout == GPUFILTER_RGBA ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = true;
    config.output.u.RGBA =
        (WebPRGBABuffer){frame.pixels, (int)frame.stride,
                         frame.stride * (frame.height - 1) + image_row_bytes(&frame)};
    errno = 0;
    VP8StatusCode status = libwebp.WebPDecode(reader->frame.data, reader->frame.size, &config);
    return status == VP8_STATUS_OK || fail_with(status, STATE_BYTES + working_bytes(reader), error);
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    struct webp_reader *reader = (struct webp_reader *)base;
    if (!reader->decoded.pixels && !decode(reader, error))
        return false;
    struct rectangle area = reader->frame_area;
    for (int y = 0; y < rows->height; y++) {
        int frame_row = reader->next_row++ - area.y;
        bool meets_frame = frame_row >= 0 && frame_row < area.height;
        if (!meets_frame || area.width < rows->width)
            memset(image_row(rows, y), 0, image_row_bytes(rows));
        if (meets_frame)
            memcpy(image_row(rows, y) + area.x * image_pixel_bytes(rows),
                   image_row(&reader->decoded, frame_row), image_row_bytes(&reader->decoded));
    }
    return true;
}

/* Lossy blocks are predicted from their neighbours, so none can be changed alone. */
static bool can_keep_coefficients(const struct reader *base, const struct picture *output,
                                  const struct write_options *options)
{
    const struct webp_reader *reader = (const struct webp_reader *)base;
    return base->picture.lossless_format == FORMAT_NONE && !options->is_lossless &&
           options->quality == 0 && options->changed.count == 0 &&
           rectangle_equals(reader->frame_area,
                            (struct rectangle){0, 0, output->width, output->height});
}

static uint8_t *put_number(uint8_t *at, uint32_t number, int size)
{
    uint32_t stored = htole32(number);
    return mempcpy(at, &stored, size);
}

/* The first strip gets them all, as a file of the frame alone. */
static bool take_coefficients(struct reader *base, struct interval rows,
                              struct buffer *coefficients, struct gpufilter_error *error)
{
    struct bytes frame = ((struct webp_reader *)base)->frame;
    size_t size = SIZE_HEADER_BYTES + ROUND_UP(frame.size, 2);
    if (rows.first > 0)
        return true;
    if (!buffer_reserve(coefficients, size, error))
        return false;
    uint8_t *file = coefficients->data, *at = mempcpy(file, "RIFF", 4);
    file[size - 1] = 0;
    at = mempcpy(put_number(at, size - CHUNK_HEADER_BYTES, 4), "WEBPVP8X", 8);
    at = put_number(at, SIZE_HEADER_BYTES - FILE_HEADER_BYTES - CHUNK_HEADER_BYTES, 4);
    at = put_number(at, bytes_begin_with(frame, LITERAL_BYTES("ALPH")) ? ALPHA_FLAG : 0, 4);
    at = put_number(at, base->picture.width - 1, 3);
    at = put_number(at, base->picture.height - 1, 3);
    memcpy(at, frame.data, frame.size);
    return true;
}

static void free_reader(struct reader *base)
{
    struct webp_reader *reader = (struct webp_reader *)base;
    free(reader->file.data);
    buffer_free(&reader->pixels);
    free(reader);
}

static struct reader *open_picture(struct file_reader *file, struct gpufilter_error *error)
{
    static const struct reader_methods methods = {read_rows, NULL, free_reader};
    struct webp_reader *reader = reader_new(sizeof *reader, &methods, error);
    if (!reader)
        return NULL;
    if (start(reader, file, error))
        return &reader->base;
    reader_free(&reader->base);
    return NULL;
}

static bool seek_picture(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    struct bytes rest;
    if (!source_pass_padding(file->source, error) ||
        !source_peek(file->source, FILE_HEADER_BYTES, &rest, error))
        return false;
    bool is_cut =
        rest.size < FILE_HEADER_BYTES &&
        bytes_begin_with(LITERAL_BYTES("RIFF"), (struct bytes){rest.data, MIN(rest.size, 4)});
    *found = rest.size > 0 && (is_cut || webp_recognise(rest));
    if (rest.size > 0 && !*found)
        file->loss = "the data behind the WebP's end is dropped";
    return true;
}

static const struct coefficient_methods coefficients = {.can_keep = can_keep_coefficients,
                                                        .take = take_coefficients};

const struct format_reading webp_reading = {webp_recognise, sizeof(struct file_reader),
                                            open_picture,   seek_picture,
                                            .cost = 5,      .coefficients = &coefficients};
