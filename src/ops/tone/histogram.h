/* From a histogram to the table of a statistic, in integers, for C and CUDA alike. In order:
 * histogram_accumulate(); for Otsu, histogram_score() at each level; histogram_choose(); and
 * histogram_level() at each level. A GPU gives each level a thread. */
#ifndef OPS_TONE_HISTOGRAM_H
#define OPS_TONE_HISTOGRAM_H

#include "ops/filter.h"

#include <math.h>

struct histogram {
    uint64_t counts[LEVELS];  /* the caller's to fill; fewer than 2^40 in all */
    uint64_t through[LEVELS]; /* the samples up to and at each level */
    uint64_t mass[LEVELS];    /* their sum */
    uint64_t scores[LEVELS];
    int low, high; /* the levels that the statistic has chosen */
};

/* Pillow's weights for convert("L"), in units of 2^-16. */
enum { TONE_RED = 19595, TONE_GREEN = 38470, TONE_BLUE = 7471, TONE_HALF = 1 << 15 };

PORTABLE int tone_of(const uint8_t *pixel, int channels)
{
    if (channels < 3)
        return pixel[0];
    return (TONE_RED * pixel[0] + TONE_GREEN * pixel[1] + TONE_BLUE * pixel[2] + TONE_HALF) >> 16;
}

/* What is cut off is spread evenly, and its remainder at equal steps from black, as in OpenCV. */
PORTABLE void histogram_clip(struct histogram *histogram, uint64_t limit)
{
    uint64_t excess = 0;
    UNROLL_BY(8)
    for (int level = 0; level < LEVELS; level++)
        excess += MAX(histogram->counts[level], limit) - limit;
    int rest = (int)(excess % LEVELS), step = LEVELS / MAX(rest, 1), next = 0;
    UNROLL_BY(8)
    for (int level = 0; level < LEVELS; level++) {
        bool gets_more = level == next && level < rest * step;
        next += gets_more ? step : 0;
        histogram->counts[level] =
            MIN(histogram->counts[level], limit) + excess / LEVELS + gets_more;
    }
}

/* `limit` is as in struct statistic_rule. */
PORTABLE void histogram_accumulate(struct histogram *histogram, enum statistic_kind kind,
                                   uint64_t limit)
{
    if (kind == STATISTIC_CLAHE)
        histogram_clip(histogram, limit);
    uint64_t through = 0, mass = 0;
    UNROLL_BY(8)
    for (int level = 0; level < LEVELS; level++) {
        histogram->through[level] = through += histogram->counts[level];
        histogram->mass[level] = mass += histogram->counts[level] * level;
    }
}

/* In units of 2^-64, for part < whole < 2^48. */
PORTABLE uint64_t fraction_of(uint64_t part, uint64_t whole)
{
    uint64_t fraction = 0;
    for (int digit = 0; digit < 4; digit++) {
        fraction = fraction << 16 | (part << 16) / whole;
        part = (part << 16) % whole;
    }
    return fraction;
}

/* Of two such fractions, less up to 2 units. */
PORTABLE uint64_t product_of(uint64_t a, uint64_t b)
{
    return (a >> 32) * (b >> 32) + ((a >> 32) * (uint32_t)b >> 32) +
           ((uint32_t)a * (b >> 32) >> 32);
}

/* The variance between the samples above `level` and the others. Like OpenCV, it passes over a
 * class that is less than FLT_EPSILON of the picture. */
PORTABLE void histogram_score(struct histogram *histogram, int level)
{
    uint64_t all = histogram->through[LEVELS - 1], dark = histogram->through[level];
    uint64_t dark_mass = histogram->mass[level], light = all - dark, score = 0;
    if (MIN(dark, light) << 23 >= all) {
        uint64_t apart = fraction_of(histogram->mass[LEVELS - 1] - dark_mass, LEVELS * light) -
                         fraction_of(dark_mass, LEVELS * dark);
        score = product_of(product_of(fraction_of(dark, all), fraction_of(light, all)),
                           product_of(apart, apart));
    }
    histogram->scores[level] = score;
}

/* The level of the sample that has `rank` others before it. */
PORTABLE int histogram_rank(const struct histogram *histogram, uint64_t rank)
{
    int level = 0;
    for (int step = LEVELS / 2; step > 0; step /= 2)
        level += histogram->through[level + step - 1] <= rank ? step : 0;
    return level;
}

PORTABLE void histogram_choose(struct histogram *histogram, enum statistic_kind kind,
                               uint64_t limit)
{
    uint64_t cut = kind == STATISTIC_AUTOCONTRAST ? limit : 0, best = 0;
    int low = kind == STATISTIC_OTSU ? 0 : histogram_rank(histogram, cut);
    for (int level = 0; kind == STATISTIC_OTSU && level < LEVELS; level++) {
        low = histogram->scores[level] > best ? level : low;
        best = MAX(best, histogram->scores[level]);
    }
    histogram->low = low;
    histogram->high = histogram_rank(histogram, histogram->through[LEVELS - 1] - 1 - cut);
}

/* To the 53 bits of a double, with a tie going to the even. */
PORTABLE uint64_t rounded_as_double(uint64_t value)
{
    uint64_t unit = 1;
    while (value >> 53 >= unit)
        unit *= 2;
    return unit == 1 ? value : (value + unit / 2 - !(value & unit)) & ~(unit - 1);
}

/* Pillow truncates level * scale - low * scale in doubles, which often falls just short of a whole
 * number. Doubles are slow on most GPUs, so their roundings are done by hand. */
PORTABLE int stretched_level(int level, int low, int high)
{
    if (level <= low)
        return 0;
    int span = high - low, point = 52;
    while (span << (53 - point) <= 255)
        point--;
    uint64_t scale = (((uint64_t)255 << point) + span / 2) / span;
    uint64_t result =
        rounded_as_double(rounded_as_double(level * scale) - rounded_as_double(low * scale));
    return (int)MIN(result >> point, 255);
}

PORTABLE int histogram_level(const struct histogram *histogram, enum statistic_kind kind, int level)
{
    uint64_t all = histogram->through[LEVELS - 1];
    if (kind == STATISTIC_OTSU)
        return level > histogram->low ? 255 : 0;
    if (kind == STATISTIC_CLAHE)
        return (int)rintf((float)histogram->through[level] * (255.0F / (float)all));
    if (histogram->high <= histogram->low)
        return level;
    if (kind == STATISTIC_AUTOCONTRAST)
        return stretched_level(level, histogram->low, histogram->high);
    uint64_t step = (all - histogram->counts[histogram->high]) / 255;
    uint64_t below = histogram->through[level] - histogram->counts[level];
    return step == 0 ? level : (int)MIN((below + step / 2) / step, 255);
}

#endif
