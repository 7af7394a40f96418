/* Reads the primary picture of a HEIC or an AVIF. libheif decodes it whole and joins its tiles, and
 * it is cropped and turned as its rows are copied out. */
#include "codec/backend.h"
#include "codec/heif/boxes.h"
#include "codec/heif/library.h"
#include "codec/metadata/ifd.h"
#include "codec/metadata/kinds.h"

#include <stdlib.h>
#include <string.h>

/* A channel of the picture as it is shown. */
struct plane {
    const uint8_t *corner;
    ptrdiff_t across, down;
};

struct heif_picture_reader {
    struct reader base;
    struct byte_list file;
    struct heif_properties properties;
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct rectangle shown; /* of the decoded picture */
    int bits;
    bool is_premultiplied;
    bool is_narrow; /* libheif widens the range only where it makes RGB */
    struct heif_image *decoded;
    struct plane planes[MAX_CHANNELS];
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
    if (strcmp(content_type, "application/rdf+xml") != 0) {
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

/* The matrix and the range are spent on the way to RGB. A profile comes before the other two code
 * points, unless those say HDR. */
static bool read_code_points(struct heif_picture_reader *reader, struct gpufilter_error *error)
{
    struct metadata *metadata = &reader->base.picture.metadata;
    struct heif_color_profile_nclx *nclx;
    if (libheif.heif_image_handle_get_nclx_color_profile(reader->handle, &nclx).code !=
        heif_error_Ok)
        return true;
    uint8_t cicp[CICP_BYTES] = {nclx->color_primaries,
                                nclx->transfer_characteristics, [CICP_FULL_RANGE] = 1};
    reader->is_narrow = !nclx->full_range_flag;
    libheif.heif_nclx_color_profile_free(nclx);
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

/* Only the file's boxes turn the picture. EXIF and XMP may repeat them, and must not do so again.
 */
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
    return ok && mark_upright(picture, reader->properties.turn, warnings, error);
}

static void note_losses(struct heif_picture_reader *reader, const struct warnings *warnings)
{
    const char **loss = &reader->base.picture.loss;
    int unlisted = LIBHEIF_AUX_IMAGE_FILTER_OMIT_ALPHA | LIBHEIF_AUX_IMAGE_FILTER_OMIT_DEPTH;
    if (reader->bits > 8)
        add_loss(loss, DEEP_SAMPLES_LOSS, warnings);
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
    bool is_gray = reader->properties.is_monochrome
                       ? !bytes_begin_with(space, LITERAL_BYTES("RGB"))
                       : bytes_begin_with(space, LITERAL_BYTES("GRAY"));
    if (libheif.heif_image_handle_has_alpha_channel(reader->handle))
        return is_gray ? GPUFILTER_GRAY_ALPHA : GPUFILTER_RGBA;
    return is_gray ? GPUFILTER_GRAY : GPUFILTER_RGB;
}

/* What is decoded may be larger than what is shown. libheif holds its parts, such as tiles and
 * alpha, to a square of the side that it is given. */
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
    libheif.heif_context_set_maximum_image_size_limit(reader->context,
                                                      MAX(width, height) + ORDINARY_TILE_SIDE);
    picture->reader_bytes = reader->file.size + (size_t)width * height * MAX_CHANNELS * COPIES *
                                                    DIVIDE_UP(reader->bits, 8);
    struct rectangle shown = reader->shown = heif_shown_area(&reader->properties, width, height);
    picture->width = reader->properties.turn.transposed ? shown.height : shown.width;
    picture->height = reader->properties.turn.transposed ? shown.width : shown.height;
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
    reader->properties = heif_take_properties(reader->file.data, reader->file.size);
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
    reader->bits = libheif.heif_image_handle_get_luma_bits_per_pixel(reader->handle);
    if (reader->bits < 8 || reader->bits > 16)
        return FAIL(error, GPUFILTER_FAILED, "cannot read the %s: its depth is not known",
                    name_of(reader));
    if (!find_size(reader, options, error) || !read_metadata(reader, &options->warnings, error))
        return false;
    picture->layout = find_layout(reader);
    reader->is_premultiplied = layout_has_alpha(picture->layout) &&
                               libheif.heif_image_handle_is_premultiplied_alpha(reader->handle);
    note_losses(reader, &options->warnings);
    unsigned highest = (1U << reader->bits) - 1;
    /* Unlike a camera's samples in 16 bits, these have just the depth that they need. */
    struct stored_range stored = {highest, .high = highest};
    return reader->bits == 8 ||
           sample_map_init(&reader->base.map, options->range, stored, highest, error);
}

/* `offset` and `step` count samples. False if the channel is not as the header says. */
static bool find_plane(const struct heif_picture_reader *reader, struct plane *plane,
                       enum heif_channel channel, int offset, int step)
{
    struct heif_image *image = reader->decoded;
    int stride, sample_bytes = DIVIDE_UP(reader->bits, 8);
    const uint8_t *pixels = libheif.heif_image_get_plane(image, channel, &stride);
    if (!pixels ||
        libheif.heif_image_get_width(image, channel) !=
            libheif.heif_image_handle_get_width(reader->handle) ||
        libheif.heif_image_get_height(image, channel) !=
            libheif.heif_image_handle_get_height(reader->handle) ||
        libheif.heif_image_get_bits_per_pixel_range(image, channel) != reader->bits)
        return false;
    struct rectangle area = reader->shown;
    struct orientation turn = reader->properties.turn;
    ptrdiff_t x = area.x + (turn.mirror_x ? area.width - 1 : 0), right = step * sample_bytes;
    ptrdiff_t y = area.y + (turn.mirror_y ? area.height - 1 : 0), down = stride;
    plane->corner = pixels + y * down + x * right + offset * sample_bytes;
    right = turn.mirror_x ? -right : right;
    down = turn.mirror_y ? -down : down;
    plane->across = turn.transposed ? down : right;
    plane->down = turn.transposed ? right : down;
    return true;
}

/* Monochrome comes as it is stored, except that libheif 1.15 makes planes of RGB of a grid. */
static bool find_planes(struct heif_picture_reader *reader)
{
    enum gpufilter_layout layout = reader->base.picture.layout;
    bool has_luma = libheif.heif_image_has_channel(reader->decoded, heif_channel_Y);
    enum heif_channel gray = has_luma ? heif_channel_Y : heif_channel_G;
    reader->is_narrow &= reader->properties.is_monochrome;
    for (int c = 0; c < layout_channels(layout); c++) {
        bool is_alpha = c == layout_colours(layout);
        if (!(reader->properties.is_monochrome
                  ? find_plane(reader, &reader->planes[c], is_alpha ? heif_channel_Alpha : gray, 0,
                               1)
                  : find_plane(reader, &reader->planes[c], heif_channel_interleaved,
                               is_alpha ? 3 : c, 3 + layout_has_alpha(layout))))
            return false;
    }
    return true;
}

static bool decode(struct heif_picture_reader *reader, struct gpufilter_error *error)
{
    static const enum heif_chroma forms[3][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_LE, heif_chroma_interleaved_RRGGBBAA_LE},
        {heif_chroma_interleaved_RRGGBB_BE, heif_chroma_interleaved_RRGGBBAA_BE}};
    bool as_stored = reader->properties.is_monochrome;
    enum heif_chroma form = forms[reader->bits == 8 ? 0 : 1 + HOST_IS_BIG_ENDIAN]
                                 [layout_has_alpha(reader->base.picture.layout)];
    struct heif_decoding_options *options = libheif.heif_decoding_options_alloc();
    options->strict_decoding = true; /* else a damaged tile is left blank */
    struct heif_error result =
        libheif.heif_decode_image(reader->handle, &reader->decoded,
                                  as_stored ? heif_colorspace_undefined : heif_colorspace_RGB,
                                  as_stored ? heif_chroma_undefined : form, options);
    libheif.heif_decoding_options_free(options);
    return check(reader, result, error) &&
           (find_planes(reader) ||
            FAIL(error, GPUFILTER_FAILED, "corrupt %s: its picture is not as its header says",
                 name_of(reader)));
}

static const uint8_t *place_in(const struct plane *plane, int x, int y)
{
    return plane->corner + x * plane->across + y * plane->down;
}

static unsigned sample_at(const struct heif_picture_reader *reader, int channel, int x, int y)
{
    const uint8_t *place = place_in(&reader->planes[channel], x, y);
    return reader->bits == 8 ? *place : MIN(*(const uint16_t *)place, (1 << reader->bits) - 1);
}

static unsigned stretch_sample(unsigned sample, unsigned low, unsigned span, unsigned highest)
{
    return (MIN(sample - MIN(sample, low), span) * highest + span / 2) / MAX(span, 1);
}

/* Alpha is divided out at the stored depth, so that faint pixels keep what colour they have. */
static void convert_row(struct heif_picture_reader *reader, uint8_t *to, int y)
{
    enum { NARROW_BLACK = 16, NARROW_SPAN = 219 };
    enum gpufilter_layout layout = reader->base.picture.layout;
    int extra_bits = reader->bits - 8, colours = layout_colours(layout);
    unsigned highest = (1U << reader->bits) - 1;
    for (int x = 0; x < reader->base.picture.width; x++)
        for (int c = 0; c < layout_channels(layout); c++) {
            unsigned sample = sample_at(reader, c, x, y);
            if (c < colours && reader->is_narrow)
                sample = stretch_sample(sample, NARROW_BLACK << extra_bits,
                                        NARROW_SPAN << extra_bits, highest);
            if (c < colours && reader->is_premultiplied)
                sample = stretch_sample(sample, 0, sample_at(reader, colours, x, y), highest);
            *to++ = extra_bits ? sample_map_level(&reader->base.map, sample, c == colours) : sample;
        }
}

/* In narrow columns, so that those of a turned picture stay in the cache. */
static inline __attribute__((always_inline)) void copy_pixels(const struct image *rows,
                                                              struct plane from, int top, int step)
{
    enum { COLUMNS = 32 };
    for (int left = 0; left < rows->width; left += COLUMNS)
        for (int y = 0, count = MIN(COLUMNS, rows->width - left); y < rows->height; y++) {
            uint8_t *to = image_row(rows, y) + left * step;
            for (int x = 0; x < count; x++)
                memcpy(to + x * step, place_in(&from, left + x, top + y), step);
        }
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    struct heif_picture_reader *reader = (struct heif_picture_reader *)base;
    int top = reader->next_row, step = image_pixel_bytes(rows);
    if (top == 0 && !decode(reader, error))
        return false;
    reader->next_row += rows->height;
    const struct plane *first = reader->planes;
    if (reader->bits > 8 || reader->is_premultiplied || reader->properties.is_monochrome ||
        step < 3)
        for (int y = 0; y < rows->height; y++)
            convert_row(reader, image_row(rows, y), top + y);
    else if (first->across == step)
        for (int y = 0; y < rows->height; y++)
            memcpy(image_row(rows, y), place_in(first, 0, top + y), image_row_bytes(rows));
    else if (step == 3)
        copy_pixels(rows, *first, top, 3);
    else
        copy_pixels(rows, *first, top, 4);
    return true;
}

static void free_reader(struct reader *base)
{
    struct heif_picture_reader *reader = (struct heif_picture_reader *)base;
    if (reader->decoded)
        libheif.heif_image_release(reader->decoded);
    if (reader->handle)
        libheif.heif_image_handle_release(reader->handle);
    if (reader->context)
        libheif.heif_context_free(reader->context);
    free(reader->file.data);
    free(reader);
}

static struct reader *open_picture(struct file_reader *file, struct gpufilter_error *error)
{
    static const struct reader_methods methods = {read_rows, NULL, free_reader};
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

const struct format_reading avif_reading = {avif_recognise, sizeof(struct file_reader),
                                            open_picture, seek_picture, .cost = 8};
const struct format_reading heic_reading = {heic_recognise, sizeof(struct file_reader),
                                            open_picture, seek_picture, .cost = 15};
