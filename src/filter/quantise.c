#include "filter/quantise.h"

#include <stdlib.h>
#include <string.h>

/* Weights that differ by less than this share of the largest differ by rounding alone. */
static const double ROUNDING_NOISE = 1e-11;

struct weights weights_along(const double *values, int stride, int count, bool mirrored)
{
    if (mirrored)
        return (struct weights){values + (count - 1) * stride, -stride, -((count - 1) / 2), count};
    return (struct weights){values, stride, -(count / 2), count};
}

struct weight_totals weights_totals(struct weights weights)
{
    struct weight_totals totals = {0};
    for (int i = 0; i < weights.count; i++) {
        double weight = weight_at(weights, i);
        totals.positive += fmax(weight, 0);
        totals.negative += fmax(-weight, 0);
        totals.largest = fmax(totals.largest, fabs(weight));
        totals.nonzero += weight != 0;
    }
    return totals;
}

double weights_common_factor(struct weights weights)
{
    /* Any real numbers are nearly multiples of something small, so the multiples are limited. */
    enum { MAX_MULTIPLE_SUM = 4096 };
    struct weight_totals totals = weights_totals(weights);
    double noise = totals.largest * ROUNDING_NOISE;
    double factor = totals.largest;
    for (int i = 0; i < weights.count; i++) {
        for (double rest = fabs(weight_at(weights, i)); rest > noise;) {
            double next = fabs(remainder(factor, rest));
            factor = rest;
            rest = next;
        }
        if (factor * MAX_MULTIPLE_SUM < totals.positive + totals.negative)
            return 0;
    }
    /* Euclid's subtractions gather noise; one division does not. */
    return totals.nonzero ? totals.largest / round(totals.largest / factor) : 0;
}

static bool is_symmetric(struct weights weights)
{
    double noise = weights_totals(weights).largest * ROUNDING_NOISE;
    for (int i = 0; i < weights.count / 2; i++)
        if (fabs(weight_at(weights, i) - weight_at(weights, weights.count - 1 - i)) > noise)
            return false;
    return true;
}

static bool store_tap(struct taps *taps, int index, double value)
{
    if (fabs(value) > INT16_MAX)
        return false;
    taps->values[index] = (int16_t)value;
    return true;
}

bool quantise(struct weights weights, double factor, struct taps *taps)
{
    taps->first = weights.first;
    taps->count = weights.count;
    bool symmetric = is_symmetric(weights);
    int run = symmetric ? weights.count / 2 : weights.count;
    double sum = 0, rounded = 0;
    for (int i = 0; i < run; i++) {
        sum += weight_at(weights, i) * factor;
        if (!store_tap(taps, i, round(sum) - rounded))
            return false;
        rounded = round(sum);
        if (symmetric)
            taps->values[weights.count - 1 - i] = taps->values[i];
    }
    if (!symmetric || weights.count % 2 == 0)
        return true;
    return store_tap(taps, run, round(2 * sum + weight_at(weights, run) * factor) - 2 * rounded);
}

void taps_trim(struct taps *taps)
{
    while (taps->count > 1 && taps->values[taps->count - 1] == 0)
        taps->count--;
    int zeros = 0;
    while (zeros < taps->count - 1 && taps->values[zeros] == 0)
        zeros++;
    taps->count -= zeros;
    memmove(taps->values, taps->values + zeros, taps->count * sizeof *taps->values);
    taps->first = taps->values[0] ? taps->first + zeros : 0;
}

struct tap_totals taps_totals(const struct taps *taps)
{
    struct tap_totals totals = {0};
    for (int i = 0; i < taps->count; i++) {
        totals.positive += MAX(taps->values[i], 0);
        totals.negative += MAX(-taps->values[i], 0);
    }
    return totals;
}
