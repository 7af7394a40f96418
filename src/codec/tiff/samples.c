#include "codec/tiff/samples.h"

#include "codec/tiff/numbers.h"

#include <math.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static const uint8_t *table_of(const struct sample_converter *converter, int channel)
{
    const struct tiff_page *page = converter->page;
    const uint8_t *tables = converter->tables.data;
    return page->photometric == PHOTOMETRIC_PALETTE      ? tables + ((size_t)channel << page->bits)
           : page->photometric == PHOTOMETRIC_MINISWHITE ? tables
                                                         : converter->map->levels;
}

/* Writers widen 8 bits by 256 or by 257, and some old ones not at all. */
static bool read_palette(struct sample_converter *converter, TIFF *tiff,
                         struct gpufilter_error *error)
{
    uint16_t *map[3];
    if (!libtiff.TIFFGetField(tiff, TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]))
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: its palette is missing");
    int count = 1 << converter->page->bits, all_bits = 0;
    for (int i = 0; i < 3 * count; i++)
        all_bits |= map[i / count][i % count];
    if (!buffer_reserve(&converter->tables, 3 * (size_t)count, error))
        return false;
    uint8_t *tables = converter->tables.data;
    for (int i = 0; i < 3 * count; i++)
        tables[i] = map[i / count][i % count] >> (all_bits > UINT8_MAX ? 8 : 0);
    return true;
}

static bool prepare_ycbcr(struct sample_converter *converter, TIFF *tiff,
                          struct gpufilter_error *error)
{
    /* libtiff lays its tables behind the struct, and asks for this much. */
    size_t size = ROUND_UP(sizeof(TIFFYCbCrToRGB), sizeof(long)) + 4 * 256 * sizeof(TIFFRGBValue) +
                  2 * 256 * sizeof(int) + 3 * 256 * sizeof(int32_t);
    float *weights, *range;
    if (!libtiff.TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRCOEFFICIENTS, &weights) ||
        !libtiff.TIFFGetFieldDefaulted(tiff, TIFFTAG_REFERENCEBLACKWHITE, &range))
        return FAIL_NO_MEMORY(error);
    bool is_sound = weights[1] > 0;
    for (int i = 0; i < 6; i++)
        is_sound = is_sound && fabsf(range[i]) <= UINT16_MAX && fabsf(weights[i / 2]) <= 1;
    if (!is_sound)
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: its YCbCr has impossible constants");
    if (!buffer_reserve(&converter->ycbcr, size, error))
        return false;
    libtiff.TIFFYCbCrToRGBInit(converter->ycbcr.data, weights, range);
    return true;
}

static bool invert_levels(struct sample_converter *converter, struct gpufilter_error *error)
{
    size_t count = (size_t)1 << converter->page->bits;
    if (!buffer_reserve(&converter->tables, count, error))
        return false;
    for (size_t value = 0; value < count; value++)
        ((uint8_t *)converter->tables.data)[value] = UINT8_MAX - converter->map->levels[value];
    return true;
}

bool samples_start(struct sample_converter *converter, const struct tiff_page *page, TIFF *tiff,
                   struct sample_range range, struct sample_map *map, struct gpufilter_error *error)
{
    converter->page = page;
    converter->map = tiff_page_has_levels(page) ? map : &converter->own_map;
    converter->range = range;
    if (tiff_page_is_lab(page) && !converter->from_lab &&
        !icc_transform_open_lab(&converter->from_lab, page->layout, error))
        return false;
    converter->own_map.is_full = true;
    if (tiff_page_has_numbers(page) || page->format == SAMPLEFORMAT_IEEEFP)
        return true;
    if (!tiff_page_has_levels(page))
        range.kind = RANGE_FULL;
    if (!sample_map_init(converter->map, range, page->range, (1U << page->bits) - 1, error))
        return false;
    if (page->photometric == PHOTOMETRIC_MINISWHITE)
        return invert_levels(converter, error);
    if (page->photometric == PHOTOMETRIC_PALETTE)
        return read_palette(converter, tiff, error);
    return page->photometric != PHOTOMETRIC_YCBCR || prepare_ycbcr(converter, tiff, error);
}

void samples_free(struct sample_converter *converter)
{
    sample_map_free(&converter->own_map);
    buffer_free(&converter->tables);
    buffer_free(&converter->ycbcr);
    icc_transform_free(converter->from_lab);
}

/* One sample of each pixel of a stored row. */
struct channel {
    const uint8_t *row;
    size_t first, step;
};

static struct channel channel_of(const struct tiff_page *page, const uint8_t *const planes[],
                                 int used)
{
    return page->is_planar
               ? (struct channel){planes[used], 0, 1}
               : (struct channel){planes[0], tiff_page_sample(page, used), page->samples};
}

ALWAYS_INLINE unsigned sample_at(struct channel channel, int x, int bits)
{
    size_t index = channel.first + x * channel.step, bit = index * bits;
    const uint8_t *at = channel.row + bit / 8;
    if (bits == 16)
        return ((const uint16_t *)channel.row)[index];
    if (bits == 8)
        return channel.row[index];
    if (bits == 1)
        return *at >> (7 - bit % 8) & 1;
    return (at[0] << 16 | at[1] << 8 | at[2]) >> (24 - bits - bit % 8) & ((1U << bits) - 1);
}

ALWAYS_INLINE void look_up_bits(uint8_t *to, int step, int count, struct channel from,
                                const uint8_t *table, int bits)
{
    for (int x = 0; x < count; x++)
        to[(size_t)x * step] = table[sample_at(from, x, bits)];
}

/* The usual depths get loops of their own. */
static void look_up(uint8_t *to, int step, int count, struct channel from, const uint8_t *table,
                    int bits)
{
    if (bits == 1)
        look_up_bits(to, step, count, from, table, 1);
    else if (bits == 8)
        look_up_bits(to, step, count, from, table, 8);
    else if (bits == 16)
        look_up_bits(to, step, count, from, table, 16);
    else
        look_up_bits(to, step, count, from, table, bits);
}

static void note_samples(struct sample_map *map, int count, struct channel from, int bits)
{
    for (int x = 0; x < count; x++)
        sample_map_note(map, sample_at(from, x, bits));
}

/* At the stored depth, so that faint pixels keep what colour they have. */
static void divide_by_alpha(const struct sample_converter *converter, uint8_t *to, int step,
                            int count, struct channel from, struct channel alphas)
{
    const struct tiff_page *page = converter->page;
    struct sample_map *map = converter->map;
    unsigned flip = page->photometric == PHOTOMETRIC_MINISWHITE ? 255 : 0;
    for (int x = 0; x < count; x++) {
        unsigned alpha = sample_at(alphas, x, page->bits), divisor = MAX(alpha, 1);
        unsigned value = MIN(sample_at(from, x, page->bits), alpha);
        unsigned straight = (value * page->range.highest + alpha / 2) / divisor;
        sample_map_note(map, straight);
        to[(size_t)x * step] =
            (map->is_full ? (value * 255 + alpha / 2) / divisor : map->levels[straight]) ^ flip;
    }
}

/* Premultiplied ink already is what paper would show. */
static void flatten_ink(const struct sample_converter *converter, uint8_t *pixels, int count,
                        struct channel alphas)
{
    for (int x = 0; x < count; x++) {
        unsigned alpha = converter->map->full_levels[sample_at(alphas, x, converter->page->bits)];
        for (int c = 0; c < 4; c++)
            pixels[4 * x + c] = (pixels[4 * x + c] * alpha + 127) / 255;
    }
}

/* A block is its rows of luma, and then one Cb and one Cr. */
static void spread_blocks(const struct tiff_page *page, const uint8_t *blocks, int line,
                          uint8_t *pixels, int count)
{
    int width = page->block_width, lumas = width * page->block_height;
    for (int x = 0; x < count; blocks += lumas + 2)
        for (int i = 0; i < width && x < count; i++, x++) {
            pixels[3 * x] = blocks[line * width + i];
            memcpy(pixels + 3 * x + 1, blocks + lumas, 2);
        }
}

static void ycbcr_to_rgb(TIFFYCbCrToRGB *tables, uint8_t *pixel, int step, int count)
{
    for (int x = 0; x < count; x++, pixel += step) {
        uint32_t red, green, blue;
        libtiff.TIFFYCbCrtoRGB(tables, pixel[0], pixel[1], pixel[2], &red, &green, &blue);
        pixel[0] = red, pixel[1] = green, pixel[2] = blue;
    }
}

static void convert_channels(const struct sample_converter *converter,
                             const uint8_t *const planes[], uint8_t *pixels, int count)
{
    const struct tiff_page *page = converter->page;
    int step = layout_channels(page->layout);
    bool has_alpha = layout_has_alpha(page->layout);
    struct channel alphas = channel_of(page, planes, page->alpha ? page->colours : 0);
    for (int c = 0; c < layout_colours(page->layout); c++) {
        struct channel from = channel_of(page, planes, MIN(c, page->colours - 1));
        if (page->is_premultiplied && has_alpha) {
            divide_by_alpha(converter, pixels + c, step, count, from, alphas);
            continue;
        }
        if (sample_map_is_in_doubt(converter->map))
            note_samples(converter->map, count, from, page->bits);
        look_up(pixels + c, step, count, from, table_of(converter, c), page->bits);
    }
    if (has_alpha)
        look_up(pixels + step - 1, step, count, alphas, converter->map->full_levels, page->bits);
    else if (page->alpha && !page->is_premultiplied)
        flatten_ink(converter, pixels, count, alphas);
}

/* CIELab has a and b signed, and in 16 bits their unit is 256 where ICC's is 257. ICCLab has the
 * older of ICC's encodings, in which that holds for L too. */
static uint16_t icc_lab_sample(const struct tiff_page *page, struct channel from, int x,
                               int channel)
{
    if (page->format == SAMPLEFORMAT_IEEEFP) {
        float value;
        memcpy(&value, from.row + (from.first + x * from.step) * sizeof value, sizeof value);
        double share = channel == 0 ? value / 100 : (value + 128) / UINT8_MAX;
        return (uint16_t)lround(fmin(fmax(share, 0), 1) * UINT16_MAX);
    }
    unsigned sample = sample_at(from, x, page->bits);
    bool is_cie = page->photometric == PHOTOMETRIC_CIELAB;
    if (is_cie && channel > 0)
        sample ^= 1U << (page->bits - 1);
    if (page->bits == 8)
        return sample * 257;
    return is_cie && channel == 0 ? sample : MIN(sample + sample / 256, UINT16_MAX);
}

static void convert_lab(const struct sample_converter *converter, const uint8_t *const planes[],
                        uint8_t *pixels, int count)
{
    enum { RUN = 512 };
    const struct tiff_page *page = converter->page;
    int step = layout_channels(page->layout);
    for (int first = 0; first < count; first += RUN) {
        uint16_t lab[RUN][3];
        int length = MIN(RUN, count - first);
        for (int c = 0; c < 3; c++) {
            struct channel from = channel_of(page, planes, c);
            for (int x = 0; x < length; x++)
                lab[x][c] = icc_lab_sample(page, from, first + x, c);
        }
        icc_transform_run(converter->from_lab, pixels + (size_t)first * step, lab, length);
    }
    if (page->alpha)
        look_up(pixels + step - 1, step, count, channel_of(page, planes, page->colours),
                converter->map->full_levels, page->bits);
}

static bool is_stored_as_pixels(const struct tiff_page *page)
{
    return page->range.highest == UINT8_MAX && page->samples == layout_channels(page->layout) &&
           page->samples == tiff_page_used_samples(page) &&
           (!page->is_planar || page->samples == 1) && !page->is_premultiplied &&
           page->photometric != PHOTOMETRIC_MINISWHITE;
}

void samples_convert(const struct sample_converter *converter, const uint8_t *const planes[],
                     int line, uint8_t *pixels, int count)
{
    const struct tiff_page *page = converter->page;
    if (tiff_page_has_numbers(page))
        numbers_convert(page, converter->range, planes, pixels, count);
    else if (tiff_page_is_lab(page))
        convert_lab(converter, planes, pixels, count);
    else if (tiff_page_is_subsampled(page))
        spread_blocks(page, planes[0], line, pixels, count);
    else if (is_stored_as_pixels(page) && converter->map->is_full)
        memcpy(pixels, planes[0], (size_t)count * page->samples);
    else
        convert_channels(converter, planes, pixels, count);
    if (page->photometric == PHOTOMETRIC_YCBCR)
        ycbcr_to_rgb(converter->ycbcr.data, pixels, layout_channels(page->layout), count);
}
