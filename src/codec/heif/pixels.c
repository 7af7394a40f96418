#include "codec/heif/pixels.h"

#include "codec/metadata/ifd.h"

#include <stdlib.h>
#include <string.h>

/* `offset` and `step` count samples. False if the channel is not as the header says. */
static bool find_plane(const struct heif_pixels *pixels, const struct heif_image_handle *handle,
                       struct shown_plane *plane, enum heif_channel channel, int offset, int step)
{
    struct heif_image *image = pixels->decoded;
    int stride, sample_bytes = DIVIDE_UP(pixels->bits, 8);
    const uint8_t *start = libheif.heif_image_get_plane(image, channel, &stride);
    if (!start ||
        libheif.heif_image_get_width(image, channel) !=
            libheif.heif_image_handle_get_width(handle) ||
        libheif.heif_image_get_height(image, channel) !=
            libheif.heif_image_handle_get_height(handle) ||
        libheif.heif_image_get_bits_per_pixel_range(image, channel) != pixels->bits)
        return false;
    struct rectangle area = pixels->shown;
    struct orientation turn = pixels->turn;
    ptrdiff_t x = area.x + (turn.mirror_x ? area.width - 1 : 0), right = step * sample_bytes;
    ptrdiff_t y = area.y + (turn.mirror_y ? area.height - 1 : 0), down = stride;
    plane->corner = start + y * down + x * right + offset * sample_bytes;
    right = turn.mirror_x ? -right : right;
    down = turn.mirror_y ? -down : down;
    plane->across = turn.transposed ? down : right;
    plane->down = turn.transposed ? right : down;
    return true;
}

/* Version 1.15 always makes planes of RGB first, and is slow to interleave them. */
static bool wants_planes(const struct heif_pixels *pixels)
{
    enum { VERSION_1_16 = 0x01100000 };
    return pixels->layout == GPUFILTER_RGB && pixels->bits == 8 && !pixels->is_monochrome &&
           libheif.heif_get_version_number() < VERSION_1_16;
}

/* Monochrome comes as it is stored, except that libheif 1.15 makes planes of RGB of a grid. */
static bool find_planes(struct heif_pixels *pixels, const struct heif_image_handle *handle)
{
    static const enum heif_channel rgb[] = {heif_channel_R, heif_channel_G, heif_channel_B};
    bool has_luma = libheif.heif_image_has_channel(pixels->decoded, heif_channel_Y);
    enum heif_channel gray = has_luma ? heif_channel_Y : heif_channel_G;
    bool ok = true;
    for (int c = 0; ok && c < layout_channels(pixels->layout); c++) {
        struct shown_plane *plane = &pixels->planes[c];
        bool is_alpha = c == layout_colours(pixels->layout);
        if (pixels->is_monochrome)
            ok = find_plane(pixels, handle, plane, is_alpha ? heif_channel_Alpha : gray, 0, 1);
        else if (wants_planes(pixels))
            ok = find_plane(pixels, handle, plane, rgb[c], 0, 1);
        else
            ok = find_plane(pixels, handle, plane, heif_channel_interleaved, is_alpha ? 3 : c,
                            3 + layout_has_alpha(pixels->layout));
    }
    return ok;
}

static enum heif_chroma wanted_form(const struct heif_pixels *pixels)
{
    static const enum heif_chroma interleaved[3][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_LE, heif_chroma_interleaved_RRGGBBAA_LE},
        {heif_chroma_interleaved_RRGGBB_BE, heif_chroma_interleaved_RRGGBBAA_BE}};
    if (pixels->is_monochrome)
        return heif_chroma_undefined;
    if (wants_planes(pixels))
        return heif_chroma_444;
    return interleaved[pixels->bits == 8 ? 0 : 1 + HOST_IS_BIG_ENDIAN]
                      [layout_has_alpha(pixels->layout)];
}

struct heif_error heif_pixels_decode(struct heif_pixels *pixels,
                                     const struct heif_image_handle *handle)
{
    struct heif_decoding_options *options = libheif.heif_decoding_options_alloc();
    options->strict_decoding = true; /* else a damaged tile is left blank */
    struct heif_error result = libheif.heif_decode_image(
        handle, &pixels->decoded,
        pixels->is_monochrome ? heif_colorspace_undefined : heif_colorspace_RGB,
        wanted_form(pixels), options);
    libheif.heif_decoding_options_free(options);
    return result.code != heif_error_Ok || find_planes(pixels, handle) ? result : MISSTATED_PICTURE;
}

static const uint8_t *place_in(const struct shown_plane *plane, int x, int y)
{
    return plane->corner + x * plane->across + y * plane->down;
}

static unsigned sample_at(const struct heif_pixels *pixels, int channel, int x, int y)
{
    const uint8_t *place = place_in(&pixels->planes[channel], x, y);
    return pixels->bits == 8 ? *place : MIN(*(const uint16_t *)place, (1 << pixels->bits) - 1);
}

static unsigned stretch_sample(unsigned sample, unsigned low, unsigned span, unsigned highest)
{
    return (MIN(sample - MIN(sample, low), span) * highest + span / 2) / MAX(span, 1);
}

/* Alpha is divided out at the stored depth, so that faint pixels keep what colour they have. */
static void convert_row(const struct heif_pixels *pixels, struct sample_map *map, uint8_t *to,
                        int width, int y)
{
    enum { NARROW_BLACK = 16, NARROW_SPAN = 219 };
    enum gpufilter_layout layout = pixels->layout;
    int extra_bits = pixels->bits - 8, colours = layout_colours(layout);
    unsigned highest = (1U << pixels->bits) - 1;
    for (int x = 0; x < width; x++)
        for (int c = 0; c < layout_channels(layout); c++) {
            unsigned sample = sample_at(pixels, c, x, y);
            if (c < colours && pixels->needs_widening)
                sample = stretch_sample(sample, NARROW_BLACK << extra_bits,
                                        NARROW_SPAN << extra_bits, highest);
            if (c < colours && pixels->is_premultiplied)
                sample = stretch_sample(sample, 0, sample_at(pixels, colours, x, y), highest);
            *to++ = extra_bits ? sample_map_level(map, sample, c == colours) : sample;
        }
}

/* In narrow columns, so that those of a turned picture stay in the cache. */
enum { COLUMNS = 32 };

static inline __attribute__((always_inline)) void
copy_pixels(const struct image *rows, struct shown_plane from, int top, int step)
{
    for (int left = 0; left < rows->width; left += COLUMNS)
        for (int y = 0, count = MIN(COLUMNS, rows->width - left); y < rows->height; y++) {
            uint8_t *to = image_row(rows, y) + left * step;
            for (int x = 0; x < count; x++)
                memcpy(to + x * step, place_in(&from, left + x, top + y), step);
        }
}

static void interleave(const struct image *rows, const struct shown_plane *planes, int top)
{
    struct shown_plane red = planes[0], green = planes[1], blue = planes[2];
    int columns = labs(red.across) == 1 ? rows->width : COLUMNS;
    for (int left = 0; left < rows->width; left += columns)
        for (int y = 0, end = MIN(left + columns, rows->width); y < rows->height; y++) {
            uint8_t *to = image_row(rows, y);
            for (int x = left; x < end; x++) {
                to[3 * x] = *place_in(&red, x, top + y);
                to[3 * x + 1] = *place_in(&green, x, top + y);
                to[3 * x + 2] = *place_in(&blue, x, top + y);
            }
        }
}

void heif_pixels_copy(const struct heif_pixels *pixels, struct sample_map *map,
                      const struct image *rows, int top)
{
    const struct shown_plane *first = pixels->planes;
    int step = image_pixel_bytes(rows);
    if (pixels->bits > 8 || pixels->is_premultiplied || pixels->is_monochrome || step < 3)
        for (int y = 0; y < rows->height; y++)
            convert_row(pixels, map, image_row(rows, y), rows->width, top + y);
    else if (wants_planes(pixels))
        interleave(rows, pixels->planes, top);
    else if (first->across == step)
        for (int y = 0; y < rows->height; y++)
            memcpy(image_row(rows, y), place_in(first, 0, top + y), image_row_bytes(rows));
    else if (step == 3)
        copy_pixels(rows, *first, top, 3);
    else
        copy_pixels(rows, *first, top, 4);
}
