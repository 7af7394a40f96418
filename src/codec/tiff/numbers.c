#include "codec/tiff/numbers.h"

#include <math.h>
#include <string.h>

enum { RUN = 256 }; /* pixels at a time */

/* Whole bytes are in the host's order, and other depths are packed from the top bit. */
static uint64_t bits_at(const uint8_t *row, size_t index, int bits)
{
    uint64_t value = 0;
    if (bits % 8 == 0) {
        for (int i = 0; i < bits / 8; i++)
            value |= (uint64_t)row[index * (bits / 8) + i]
                     << (HOST_IS_BIG_ENDIAN ? bits - 8 - 8 * i : 8 * i);
        return value;
    }
    size_t end = (index + 1) * bits;
    for (size_t at = index * bits / 8; at < DIVIDE_UP(end, 8); at++)
        value = value << 8 | row[at];
    return value >> -end % 8 & ((UINT64_C(1) << bits) - 1);
}

static double float_from(uint64_t value, int bits)
{
    int exponent_bits = bits == 16 ? 5 : bits == 24 ? 7 : bits == 32 ? 8 : 11;
    int point = bits - 1 - exponent_bits, top = (1 << exponent_bits) - 1;
    int exponent = (int)(value >> point) & top;
    uint64_t one = UINT64_C(1) << point, fraction = value & (one - 1);
    double size = exponent == top ? (fraction ? NAN : INFINITY)
                                  : ldexp((double)(exponent ? one + fraction : fraction),
                                          MAX(exponent, 1) - top / 2 - point);
    return value >> (bits - 1) ? -size : size;
}

static double number_from(uint64_t value, int format, int bits)
{
    if (format == SAMPLEFORMAT_IEEEFP)
        return float_from(value, bits);
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return format == SAMPLEFORMAT_INT ? (double)(int64_t)((value ^ sign) - sign) : (double)value;
}

/* One of the samples that are used, for `count` pixels from `first`. */
static void load_run(double *numbers, const struct tiff_page *page, const uint8_t *const planes[],
                     int used, int first, int count)
{
    const uint8_t *row = planes[page->is_planar ? used : 0];
    size_t step = page->is_planar ? 1 : page->samples;
    size_t index = first * step + (page->is_planar ? 0 : tiff_page_sample(page, used));
#define LOAD(type)                                                                                 \
    for (int x = 0; x < count; x++)                                                                \
    numbers[x] = ((const type *)row)[index + x * step]
    if (page->format == SAMPLEFORMAT_IEEEFP && page->bits == 32)
        LOAD(float);
    else if (page->format == SAMPLEFORMAT_INT && page->bits == 16)
        LOAD(int16_t);
    else if (page->format == SAMPLEFORMAT_UINT && page->bits == 16)
        LOAD(uint16_t);
    else
        for (int x = 0; x < count; x++)
            numbers[x] =
                number_from(bits_at(row, index + x * step, page->bits), page->format, page->bits);
#undef LOAD
}

static struct sample_range range_of_type(const struct tiff_page *page)
{
    if (page->format == SAMPLEFORMAT_IEEEFP)
        return range_between(0, 1);
    double low = page->format == SAMPLEFORMAT_INT ? -ldexp(1, page->bits - 1) : 0;
    return range_between(low, low + ldexp(1, page->bits) - 1);
}

/* From 0 to 1. A page without alpha has none to load. */
static void load_alphas(double *alphas, const struct tiff_page *page, const uint8_t *const planes[],
                        int first, int count)
{
    if (!page->alpha)
        return;
    load_run(alphas, page, planes, page->colours, first, count);
    double opaque = range_of_type(page).high;
    for (int x = 0; x < count; x++)
        alphas[x] = fmin(fmax(alphas[x] / opaque, 0), 1);
}

/* What is wholly transparent has no colour to restore, and gets NaN. */
static void load_colour(double *numbers, const struct tiff_page *page,
                        const uint8_t *const planes[], int colour, int first, int count,
                        const double *alphas)
{
    load_run(numbers, page, planes, colour, first, count);
    for (int x = 0; page->is_premultiplied && layout_has_alpha(page->layout) && x < count; x++)
        numbers[x] = alphas[x] > 0 ? numbers[x] / alphas[x] : NAN;
}

void numbers_measure(const struct tiff_page *page, const uint8_t *const planes[], int count,
                     struct sample_range *extent)
{
    double numbers[RUN] = {0}, alphas[RUN] = {0}, low = extent->low, high = extent->high;
    for (int first = 0; first < count; first += RUN) {
        int length = MIN(RUN, count - first);
        load_alphas(alphas, page, planes, first, length);
        for (int c = 0; c < page->colours; c++) {
            load_colour(numbers, page, planes, c, first, length, alphas);
            for (int x = 0; x < length; x++) {
                if (isfinite(numbers[x])) {
                    low = MIN(low, numbers[x]);
                    high = MAX(high, numbers[x]);
                }
            }
        }
    }
    extent->low = low;
    extent->high = high;
}

void numbers_convert(const struct tiff_page *page, struct sample_range range,
                     const uint8_t *const planes[], uint8_t *pixels, int count)
{
    double numbers[RUN] = {0}, alphas[RUN] = {0};
    int step = layout_channels(page->layout);
    unsigned flip = page->photometric == PHOTOMETRIC_MINISWHITE ? UINT8_MAX : 0;
    bool flattens_ink = page->layout == GPUFILTER_CMYK && page->alpha && !page->is_premultiplied;
    if (range.kind != RANGE_GIVEN)
        range = range_of_type(page);
    for (int first = 0; first < count; first += RUN, pixels += RUN * step) {
        int length = MIN(RUN, count - first);
        load_alphas(alphas, page, planes, first, length);
        for (int c = 0; c < page->colours; c++) {
            load_colour(numbers, page, planes, c, first, length, alphas);
            for (int x = 0; x < length; x++)
                pixels[x * step + c] = level_in_range(numbers[x], range.low, range.high) ^ flip;
            for (int x = 0; flattens_ink && x < length; x++)
                pixels[x * step + c] = (uint8_t)lround(pixels[x * step + c] * alphas[x]);
        }
        for (int x = 0; layout_has_alpha(page->layout) && x < length; x++)
            pixels[x * step + step - 1] = level_in_range(alphas[x], 0, 1);
    }
}
