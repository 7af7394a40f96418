/* Planned Lanczos weights, which are mostly estimated, against Pillow's plain computation. */
#include "ops/resize/weights.h"
#include "tap.h"

#include <math.h>
#include <stdlib.h>

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

static double sinc(double x)
{
    return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI);
}

static int32_t rounded(double value, int bits)
{
    return (int32_t)(value * (1 << bits) + (value < 0 ? -0.5 : 0.5));
}

static bool result_is_plain(const struct resize_table *table, int length, int result, bool wide,
                            double *weights)
{
    struct interval samples = table->samples[result];
    double scale = (double)length / table->results, centre = (result + 0.5) * scale;
    double total = 0, running = 0;
    for (int i = 0; i < samples.count; i++) {
        double x = (samples.first + i - centre + 0.5) * (1 / fmax(scale, 1));
        weights[i] = x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
        total += weights[i];
    }
    /* The bound on the estimate's error rests on this. */
    if (!EXPECT(total > 0.45 && total > samples.count / 8.0, "the weights add up to %g", total))
        return false;
    const struct weight_quad *quads = quads_of(table, result);
    for (int i = 0, at = samples.first % QUAD; i < samples.count; i++, at++) {
        double weight = weights[i] / total;
        int32_t step = rounded(running + weight, HIGH_BITS) - rounded(running, HIGH_BITS);
        running += weight;
        const struct weight_quad *quad = &quads[at / QUAD];
        if (quad->high[at % QUAD] * (1 << LOW_BITS) + quad->low[at % QUAD] !=
            (wide ? step * (1 << LOW_BITS) : rounded(weight, WEIGHT_BITS)))
            return false;
    }
    return true;
}

static void check_axis(int samples, int results)
{
    double *weights = malloc(samples * sizeof *weights);
    for (int wide = 0; wide < 2; wide++) {
        struct resize_plan plan;
        struct gpufilter_error error;
        if (!EXPECT(resize_plan_init(&plan, RESIZE_LANCZOS, samples, results, false, wide, &error),
                    "%s", error.message))
            break;
        for (int i = 0; i < results; i++)
            if (!EXPECT(result_is_plain(&plan.table, samples, i, wide, weights),
                        "%d to %d, wide %d: result %d differs", samples, results, wide, i))
                break;
        free(plan.memory);
    }
    free(weights);
}

static void all_short_axes(void)
{
    for (int samples = 1; samples <= 48; samples++)
        for (int results = 1; results <= 48; results++)
            check_axis(samples, results);
}

static void random_axes(void)
{
    for (int round = 0; round < 400; round++)
        check_axis(random_between(1, 6000), random_between(1, 6000 >> random_between(0, 8)));
}

/* Centres on a sample or a hair beside one, and the longest sums. */
static void extreme_axes(void)
{
    static const int axes[][2] = {{3000, 1000}, {1000, 3000}, {100001, 100000}, {99999, 100000},
                                  {1, 50000},   {2, 50000},   {300000, 1},      {300000, 7}};
    for (int i = 0; i < COUNT_OF(axes); i++)
        check_axis(axes[i][0], axes[i][1]);
}

/* Found by search: here an estimate alone would round some weight the wrong way. */
static void close_roundings(void)
{
    check_axis(1933, 61);
    check_axis(3583, 46);
    check_axis(4394, 1457);
    check_axis(8691, 262);
}

int main(void)
{
    RUN(all_short_axes);
    RUN(random_axes);
    RUN(extreme_axes);
    RUN(close_roundings);
    return tap_finish();
}
