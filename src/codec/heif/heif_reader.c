/* Reads the primary picture of a HEIC or an AVIF: its shape and metadata, and then its rows. */
#include "codec/backend.h"
#include "codec/heif/boxes.h"
#include "codec/heif/pixels.h"
#include "codec/heif/repack.h"
#include "codec/heif/streams.h"
#include "codec/heif/transforms.h"
#include "codec/metadata/ifd.h"
#include "codec/metadata/kinds.h"

#include <stdlib.h>
#include <string.h>

struct heif_picture_reader {
    struct reader base;
    struct byte_list file;
    struct byte_list bare; /* an AVIF's picture alone, as a file; empty if it cannot be moved */
    bool is_moved;
    struct warnings warnings;
    struct heif_transforms transforms;
    struct stream_header streams;
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct heif_pixels pixels;
    int next_row;
};

static const char *name_of(const struct heif_picture_reader *reader)
{
    return reader->base.picture.format == FORMAT_AVIF ? "AVIF" : "HEIC";
}

static bool check(const struct heif_picture_reader *reader, struct heif_error result,
                  struct gpufilter_error *error)
{
    bool is_avif = reader->base.picture.format == FORMAT_AVIF;
    if (result.code != heif_error_Ok &&
        (result.subcode == heif_suberror_Unsupported_codec ||
         result.code == heif_error_Plugin_loading_error) &&
        !libheif.heif_have_decoder_for_format(is_avif ? heif_compression_AV1
                                                      : heif_compression_HEVC))
        return FAIL(error, GPUFILTER_FAILED, "%s needs libheif's plugin for %s, which is missing",
                    name_of(reader), is_avif ? "dav1d or aom" : "libde265");
    return libheif_check(result, is_avif ? "cannot read the AVIF" : "cannot read the HEIC", error);
}

/* Takes the boxes up to the next file of a stream. libheif would not miss the end of one that it
 * has no use for. */
static bool take_file(struct heif_picture_reader *reader, struct file_reader *file,
                      struct gpufilter_error *error)
{
    struct picture *picture = &reader->base.picture;
    struct byte_list *list = &reader->file;
    for (struct bytes box; source_peek(file->source, LONG_BOX_HEADER_BYTES, &box, error);) {
        size_t size = box_size(box), end = size == SIZE_MAX ? size : list->size + size;
        if (size == 0 || (list->size > 0 && box_is(box, "ftyp")))
            return true;
        bool is_needed = box_is(box, "ftyp") || box_is(box, "meta") || box_is(box, "mdat");
        if (box_is(box, "moov"))
            picture->loss = "only the primary picture of an animation is kept";
        else if (box_is(box, "mpvd"))
            picture->loss = "the attached video is dropped";
        else if (!is_needed && !box_is(box, "free"))
            picture->metadata.drops_private_data = true;
        if (!source_fill_list(file->source, list, end, error))
            return false;
        if (list->size < end && size != SIZE_MAX && is_needed)
            return FAIL(error, GPUFILTER_FAILED, "the %s is truncated", name_of(reader));
    }
    return false;
}

static bool has_brand(const struct heif_picture_reader *reader, const char *brand)
{
    return libheif.heif_has_compatible_brand(reader->file.data,
                                             (int)MIN(reader->file.size, INT32_MAX), brand) == 1;
}

static bool store_block(struct picture *picture, const char *type, const char *content_type,
                        struct bytes data, struct gpufilter_error *error)
{
    if (strcmp(type, "Exif") == 0) {
        size_t gap = data.size >= 4 ? big_endian_get(data.data, 4) : 0;
        data = bytes_after(bytes_after(data, 4), gap);
        if (data.size == 0 || exif_is_damaged(data))
            picture->metadata_loss = "damaged EXIF is dropped";
        return metadata_add(&picture->metadata, METADATA_EXIF, NULL, data.data, data.size, error);
    }
    if (strcmp(content_type, HEIF_XMP_TYPE) != 0) {
        picture->metadata.drops_private_data = true;
        return true;
    }
    bytes_take_prefix(&data, LITERAL_BYTES(XMP_PREFIX));
    return metadata_add(&picture->metadata, METADATA_XMP, NULL, data.data, data.size, error);
}

static bool reserve_metadata(struct buffer *memory, size_t size, struct gpufilter_error *error)
{
    return size <= MAX_METADATA_BYTES ? buffer_reserve(memory, size + 1, error)
                                      : FAIL_TOO_MUCH_METADATA(error);
}

static bool read_blocks(struct heif_picture_reader *reader, struct buffer *memory,
                        struct gpufilter_error *error)
{
    enum { MAX_BLOCKS = 64 };
    const struct heif_image_handle *handle = reader->handle;
    heif_item_id ids[MAX_BLOCKS];
    int count =
        libheif.heif_image_handle_get_list_of_metadata_block_IDs(handle, NULL, ids, MAX_BLOCKS);
    for (int i = 0; i < count; i++) {
        size_t size = libheif.heif_image_handle_get_metadata_size(handle, ids[i]);
        if (!reserve_metadata(memory, size, error) ||
            !check(reader, libheif.heif_image_handle_get_metadata(handle, ids[i], memory->data),
                   error) ||
            !store_block(&reader->base.picture,
                         libheif.heif_image_handle_get_metadata_type(handle, ids[i]),
                         libheif.heif_image_handle_get_metadata_content_type(handle, ids[i]),
                         (struct bytes){memory->data, size}, error))
            return false;
    }
    return true;
}

/* An nclx comes before the stream. There, encoders leave television's code points on sRGB. */
static struct stream_header find_code_points(const struct heif_picture_reader *reader)
{
    enum { PAL = 5, NTSC = 6 };
    struct stream_header points = reader->streams;
    struct heif_color_profile_nclx *nclx;
    if (libheif.heif_image_handle_get_nclx_color_profile(reader->handle, &nclx).code ==
        heif_error_Ok) {
        points.primaries = nclx->color_primaries;
        points.transfer = nclx->transfer_characteristics;
        points.is_narrow = !nclx->full_range_flag;
        points.is_rgb = nclx->matrix_coefficients == heif_matrix_coefficients_RGB_GBR;
        libheif.heif_nclx_color_profile_free(nclx);
        return points;
    }
    if (points.primaries == PAL || points.primaries == NTSC)
        points.primaries = H273_BT709;
    uint8_t cicp[CICP_BYTES] = {H273_BT709, points.transfer};
    if (colour_of_code_points(cicp).space.transfer == TRANSFER_BT709)
        points.transfer = H273_SRGB;
    return points;
}

/* The matrix and the range are spent on the way to RGB. A profile comes before the other two code
 * points, unless those say HDR. */
static bool read_code_points(struct heif_picture_reader *reader, struct gpufilter_error *error)
{
    struct metadata *metadata = &reader->base.picture.metadata;
    struct stream_header points = find_code_points(reader);
    uint8_t cicp[CICP_BYTES] = {points.primaries, points.transfer, [CICP_FULL_RANGE] = 1};
    if (points.is_rgb) /* as encoders write it for lossless pictures, and hardly else */
        reader->base.picture.lossless_format = reader->base.picture.format;
    reader->pixels.needs_widening = points.is_monochrome && points.is_narrow;
    if (cicp[CICP_PRIMARIES] == H273_UNSPECIFIED)
        cicp[CICP_PRIMARIES] = H273_BT709;
    if (cicp[CICP_TRANSFER] == H273_UNSPECIFIED)
        cicp[CICP_TRANSFER] = H273_SRGB;
    struct colour_statement stated = colour_of_code_points(cicp);
    return stated.source == COLOUR_UNSTATED ||
           (!stated.hdr_name && metadata_find(metadata, METADATA_ICC)) ||
           metadata_add(metadata, METADATA_PNG_COLOUR, "cICP", cicp, sizeof cicp, error);
}

static bool read_profile(struct heif_picture_reader *reader, struct buffer *memory,
                         struct gpufilter_error *error)
{
    size_t size = libheif.heif_image_handle_get_raw_color_profile_size(reader->handle);
    return size == 0 ||
           (reserve_metadata(memory, size, error) &&
            check(reader,
                  libheif.heif_image_handle_get_raw_color_profile(reader->handle, memory->data),
                  error) &&
            metadata_add(&reader->base.picture.metadata, METADATA_ICC, NULL, memory->data, size,
                         error));
}

/* Only the boxes turn the picture. EXIF and XMP may repeat them, and must not do so again. */
static bool mark_upright(struct picture *picture, struct orientation turn,
                         const struct warnings *warnings, struct gpufilter_error *error)
{
    struct metadata *metadata = &picture->metadata;
    struct reframing turning = {.turn = turn,
                                .is_upright = true,
                                .x = {picture->width, picture->width, .kept = 1},
                                .y = {picture->height, picture->height, .kept = 1}};
    return MAX(metadata->orientation, metadata_xmp_orientation(metadata)) <= 1 ||
           metadata_reframe(metadata, &turning, warnings, error);
}

static bool read_metadata(struct heif_picture_reader *reader, const struct warnings *warnings,
                          struct gpufilter_error *error)
{
    struct picture *picture = &reader->base.picture;
    struct buffer memory = {0};
    bool ok = read_profile(reader, &memory, error) && read_code_points(reader, error) &&
              read_blocks(reader, &memory, error);
    buffer_free(&memory);
    metadata_take_exif_resolution(&picture->metadata);
    return ok && mark_upright(picture, reader->transforms.turn, warnings, error);
}

static void note_losses(struct heif_picture_reader *reader, const struct warnings *warnings)
{
    const char **loss = &reader->base.picture.loss;
    int unlisted = LIBHEIF_AUX_IMAGE_FILTER_OMIT_ALPHA | LIBHEIF_AUX_IMAGE_FILTER_OMIT_DEPTH;
    if (libheif.heif_image_handle_has_depth_image(reader->handle))
        add_loss(loss, "the attached depth map is dropped", warnings);
    if (has_brand(reader, "tmap") ||
        libheif.heif_image_handle_get_number_of_auxiliary_images(reader->handle, unlisted) > 0)
        add_loss(loss, "the attached gain map or matte is dropped", warnings);
    else if (libheif.heif_context_get_number_of_top_level_images(reader->context) > 1)
        add_loss(loss, "only the primary picture of the file is kept", warnings);
}

/* Some writers code grey as colour, or give it a profile for RGB, so a profile comes first. */
static enum gpufilter_layout find_layout(const struct heif_picture_reader *reader)
{
    enum { COLOUR_SPACE_AT = 16 };
    struct bytes profile = metadata_bytes(&reader->base.picture.metadata, METADATA_ICC);
    struct bytes space = bytes_after(profile, COLOUR_SPACE_AT);
    bool is_gray = reader->streams.is_monochrome ? !bytes_begin_with(space, LITERAL_BYTES("RGB"))
                                                 : bytes_begin_with(space, LITERAL_BYTES("GRAY"));
    if (libheif.heif_image_handle_has_alpha_channel(reader->handle))
        return is_gray ? GPUFILTER_GRAY_ALPHA : GPUFILTER_RGBA;
    return is_gray ? GPUFILTER_GRAY : GPUFILTER_RGB;
}

/* What is decoded may be larger than what is shown. libheif holds its parts, such as tiles and
 * alpha, to a square of the side that it is given, but only by what their boxes state. */
static bool find_size(struct heif_picture_reader *reader, const struct read_options *options,
                      struct gpufilter_error *error)
{
    enum { ORDINARY_TILE_SIDE = 4096 };
    enum { COPIES = 3 }; /* the decoder's planes, those as RGB, and that interleaved */
    struct picture *picture = &reader->base.picture;
    int width = libheif.heif_image_handle_get_width(reader->handle);
    int height = libheif.heif_image_handle_get_height(reader->handle);
    if (!check_picture_size(width, height, options, error))
        return false;
    int side = MAX(width, height) + ORDINARY_TILE_SIDE;
    struct stream_header coded = reader->streams;
    if (coded.width > (uint32_t)width + ORDINARY_TILE_SIDE ||
        coded.height > (uint32_t)height + ORDINARY_TILE_SIDE)
        return check(reader, MISSTATED_PICTURE, error);
    libheif.heif_context_set_maximum_image_size_limit(reader->context, side);
    size_t pixels = MAX((size_t)width * height, (size_t)coded.width * coded.height);
    picture->reader_bytes = reader->file.size + reader->bare.size +
                            pixels * MAX_CHANNELS * COPIES * DIVIDE_UP(reader->pixels.bits, 8);
    struct rectangle shown = reader->pixels.shown =
        heif_shown_area(&reader->transforms, width, height);
    picture->width = reader->transforms.turn.transposed ? shown.height : shown.width;
    picture->height = reader->transforms.turn.transposed ? shown.width : shown.height;
    return shown.width > 0 ||
           FAIL(error, GPUFILTER_FAILED, "corrupt %s: its aperture lies outside its picture",
                name_of(reader));
}

static bool start(struct heif_picture_reader *reader, struct file_reader *file,
                  struct gpufilter_error *error)
{
    const struct read_options *options = &file->options;
    struct picture *picture = &reader->base.picture;
    picture->format = file->format;
    if (!libheif_load(error) || !take_file(reader, file, error))
        return false;
    if (reader->file.size == 0)
        return FAIL(error, GPUFILTER_FAILED, "corrupt %s: its first box is damaged",
                    name_of(reader));
    if (has_brand(reader, "avif"))
        picture->format = FORMAT_AVIF;
    reader->warnings = options->warnings;
    if (picture->format == FORMAT_AVIF && !avif_repack(&reader->bare, byte_list_view(&reader->file),
                                                       LITERAL_BYTES(""), LITERAL_BYTES(""), error))
        return false;
    reader->transforms = heif_take_transforms(reader->file.data, reader->file.size);
    reader->streams = heif_survey_streams(byte_list_view(&reader->file));
    reader->context = libheif.heif_context_alloc();
    libheif.heif_context_set_max_decoding_threads(reader->context,
                                                  options->threads > 1 ? options->threads : 0);
    if (!check(reader,
               libheif.heif_context_read_from_memory_without_copy(
                   reader->context, reader->file.data, reader->file.size, NULL),
               error) ||
        !check(reader,
               libheif.heif_context_get_primary_image_handle(reader->context, &reader->handle),
               error))
        return false;
    reader->pixels.bits = libheif.heif_image_handle_get_luma_bits_per_pixel(reader->handle);
    if (reader->pixels.bits < 8 || reader->pixels.bits > 16)
        return FAIL(error, GPUFILTER_FAILED, "cannot read the %s: its depth is not known",
                    name_of(reader));
    if (!find_size(reader, options, error) || !read_metadata(reader, &options->warnings, error))
        return false;
    picture->layout = reader->pixels.layout = find_layout(reader);
    reader->pixels.turn = reader->transforms.turn;
    reader->pixels.is_monochrome = reader->streams.is_monochrome;
    reader->pixels.is_premultiplied =
        layout_has_alpha(picture->layout) &&
        libheif.heif_image_handle_is_premultiplied_alpha(reader->handle);
    note_losses(reader, &options->warnings);
    unsigned highest = (1U << reader->pixels.bits) - 1;
    /* Unlike a camera's samples in 16 bits, these have just the depth that they need. */
    struct stored_range stored = {highest, .high = highest};
    return reader->pixels.bits == 8 ||
           sample_map_init(&reader->base.map, options->range, stored, highest, error);
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    struct heif_picture_reader *reader = (struct heif_picture_reader *)base;
    if (reader->next_row == 0 &&
        !check(reader, heif_pixels_decode(&reader->pixels, reader->handle), error))
        return false;
    heif_pixels_copy(&reader->pixels, &base->map, rows, reader->next_row);
    reader->next_row += rows->height;
    return true;
}

static bool finish(struct reader *base, struct gpufilter_error *error)
{
    (void)error;
    struct heif_picture_reader *reader = (struct heif_picture_reader *)base;
    if (reader->pixels.bits > 8 && !reader->is_moved)
        add_loss(&base->picture.loss, DEEP_SAMPLES_LOSS, &reader->warnings);
    return true;
}

/* Blocks are predicted from their neighbours, so none can be changed alone. */
static bool can_keep_coefficients(const struct reader *base, const struct picture *output,
                                  const struct write_options *options)
{
    return ((const struct heif_picture_reader *)base)->bare.size > 0 && options->quality == 0 &&
           output->subsampling == SUBSAMPLING_DEFAULT && options->changed.count == 0;
}

/* The first strip gets them all: the size of the bare file, and its bytes. */
static bool take_coefficients(struct reader *base, struct interval rows,
                              struct buffer *coefficients, struct gpufilter_error *error)
{
    struct heif_picture_reader *reader = (struct heif_picture_reader *)base;
    size_t size = reader->bare.size;
    if (rows.first > 0)
        return true;
    if (!buffer_reserve(coefficients, sizeof size + size, error))
        return false;
    memcpy(mempcpy(coefficients->data, &size, sizeof size), reader->bare.data, size);
    reader->is_moved = true;
    return true;
}

static void free_reader(struct reader *base)
{
    struct heif_picture_reader *reader = (struct heif_picture_reader *)base;
    if (reader->pixels.decoded)
        libheif.heif_image_release(reader->pixels.decoded);
    if (reader->handle)
        libheif.heif_image_handle_release(reader->handle);
    if (reader->context)
        libheif.heif_context_free(reader->context);
    free(reader->file.data);
    free(reader->bare.data);
    free(reader);
}

static struct reader *open_picture(struct file_reader *file, struct gpufilter_error *error)
{
    static const struct reader_methods methods = {read_rows, finish, free_reader};
    struct heif_picture_reader *reader = reader_new(sizeof *reader, &methods, error);
    if (reader && start(reader, file, error))
        return &reader->base;
    reader_free((struct reader *)reader);
    return NULL;
}

static bool seek_picture(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    struct bytes rest;
    if (!source_peek(file->source, BOX_HEADER_BYTES, &rest, error))
        return false;
    *found = box_is(rest, "ftyp");
    return *found || drop_trailing_data(file, error);
}

static const struct coefficient_methods coefficients = {.can_keep = can_keep_coefficients,
                                                        .take = take_coefficients};

const struct format_reading avif_reading = {avif_recognise, sizeof(struct file_reader),
                                            open_picture,   seek_picture,
                                            .cost = 8,      .coefficients = &coefficients};
const struct format_reading heic_reading = {heic_recognise, sizeof(struct file_reader),
                                            open_picture, seek_picture, .cost = 15};
