#include "ops/convolve/quantise.h"

#include <string.h>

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
    bool symmetric = weights_are_symmetric(weights);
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
