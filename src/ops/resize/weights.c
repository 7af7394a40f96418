/* Pillow's weights. Each operation on doubles here decides a rounding somewhere, so none may be
 * reordered or fused. */
#include "ops/resize/weights.h"

#include "ops/resize/lanczos.h"

#include <math.h>
#include <stdlib.h>

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

static double sinc(double x)
{
    return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI);
}

static double lanczos(double x)
{
    return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
}

/* Keys's, with a = -1/2. */
static double bicubic(double x)
{
    x = fabs(x);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

static double bilinear(double x)
{
    return fabs(x) < 1 ? 1 - fabs(x) : 0;
}

static double box(double x)
{
    return x > -0.5 && x <= 0.5;
}

static const struct window {
    double (*weight)(double x);
    double support;
} windows[] = {
    [RESIZE_LANCZOS] = {lanczos, 3},   [RESIZE_BICUBIC] = {bicubic, 2},
    [RESIZE_BILINEAR] = {bilinear, 1}, [RESIZE_BOX] = {box, 0.5},
    [RESIZE_NEAREST] = {NULL, 0},
};

struct axis {
    const struct window *window;
    int samples;
    double scale;   /* samples to a result */
    double stretch; /* of the window, which shrinking widens */
};

static struct interval samples_around(const struct axis *axis, double centre)
{
    double reach = axis->window->support * axis->stretch;
    int first = MAX((int)(centre - reach + 0.5), 0);
    return (struct interval){first, MIN((int)(centre + reach + 0.5), axis->samples) - first};
}

/* They add up to 1. */
static void weigh(const struct axis *axis, double centre, struct interval samples, double *weights)
{
    double sum = 0, unstretch = 1 / axis->stretch;
    for (int i = 0; i < samples.count; i++) {
        weights[i] = axis->window->weight((samples.first + i - centre + 0.5) * unstretch);
        sum += weights[i];
    }
    for (int i = 0; sum != 0 && i < samples.count; i++)
        weights[i] /= sum;
}

/* Halves go away from zero. */
static int32_t to_fixed(double weight, int bits)
{
    return (int32_t)(weight * (1 << bits) + (weight < 0 ? -0.5 : 0.5));
}

/* Where a result's next weight goes. */
struct cursor {
    struct weight_quad *quads;
    unsigned at;
    int step;
};

static void put_weight(struct cursor *cursor, int32_t fixed)
{
    struct weight_quad *quad = &cursor->quads[cursor->at / QUAD];
    quad->high[cursor->at % QUAD] = (int16_t)(fixed >> LOW_BITS);
    quad->low[cursor->at % QUAD] = (int16_t)(fixed & ((1 << LOW_BITS) - 1));
    cursor->at += cursor->step;
}

/* The few bits of a wide weight come from rounding a running sum, so a flat area stays flat. */
static void quantise(const double *weights, int count, bool wide, struct cursor cursor)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        int32_t fixed = to_fixed(weights[i], WEIGHT_BITS);
        if (wide) {
            fixed = (to_fixed(sum + weights[i], HIGH_BITS) - to_fixed(sum, HIGH_BITS)) *
                    (1 << LOW_BITS);
            sum += weights[i];
        }
        put_weight(&cursor, fixed);
    }
}

/* Does what weigh() and quantise() do, unless it returns false because a rounding is close.
 *
 * With the guard bits, its unit is 2^-38 for a weight and 2^-26 for a running sum. Cutting off the
 * rest loses less than one, and by lanczos.h the estimate is out by less than another. */
static bool quantise_estimate(const struct lanczos_estimator *estimator, double centre,
                              struct interval samples, bool wide, double *weights,
                              struct cursor cursor)
{
    enum { DOUBT = 2 };
    int guard_bits = wide ? 12 : 16, bits = (wide ? HIGH_BITS : WEIGHT_BITS) + guard_bits;
    int64_t one = INT64_C(1) << guard_bits;
    double scale =
        (double)(INT64_C(1) << bits) / lanczos_estimate(estimator, centre, samples, weights);
    double sum = 0;
    int32_t before = 0;
    for (int i = 0; i < samples.count; i++) {
        sum += weights[i];
        int64_t highest = (int64_t)((wide ? sum : weights[i]) * scale) + one / 2 + DOUBT;
        if ((highest & (one - 1)) <= 2 * DOUBT)
            return false;
        int32_t fixed = (int32_t)(highest >> guard_bits);
        put_weight(&cursor, wide ? (fixed - before) * (1 << LOW_BITS) : fixed);
        before = fixed;
    }
    return true;
}

bool resize_plan_init(struct resize_plan *plan, enum resize_method method, int samples, int results,
                      bool mirrored, bool wide, struct gpufilter_error *error)
{
    double scale = (double)samples / results;
    struct axis axis = {&windows[method], samples, scale, fmax(scale, 1)};
    int most_samples = (int)fmin(2 * axis.window->support * axis.stretch + 2, samples);
    int quads_each = DIVIDE_UP(most_samples + QUAD - 1, QUAD);
    size_t quad_count = (size_t)results * quads_each;
    size_t size = quad_count * sizeof(struct weight_quad) + results * sizeof(struct interval);
    struct weight_quad *quads = calloc(1, size);
    double *weights = calloc(most_samples, sizeof *weights);
    struct lanczos_estimator *estimator =
        method == RESIZE_LANCZOS ? lanczos_estimator_new(axis.stretch, most_samples) : NULL;
    if (!quads || !weights || (method == RESIZE_LANCZOS && !estimator)) {
        free(quads);
        free(weights);
        free(estimator);
        return FAIL_NO_MEMORY(error);
    }

    struct interval *under = (struct interval *)(quads + quad_count);
    double nearest = scale * 0.5;
    for (int i = 0; i < results; i++) {
        double centre = (i + 0.5) * scale;
        struct interval near = method == RESIZE_NEAREST
                                   ? (struct interval){MIN((int)nearest, samples - 1), 1}
                                   : samples_around(&axis, centre);
        nearest += scale;

        int result = mirrored ? results - 1 - i : i;
        int first = mirrored ? samples - near.first - near.count : near.first;
        under[result] = (struct interval){first, near.count};
        struct cursor cursor = {quads + (size_t)result * quads_each,
                                first % QUAD + (mirrored ? near.count - 1 : 0), mirrored ? -1 : 1};
        if (method == RESIZE_NEAREST) {
            put_weight(&cursor, 1 << WEIGHT_BITS);
        } else if (!estimator ||
                   !quantise_estimate(estimator, centre, near, wide, weights, cursor)) {
            weigh(&axis, centre, near, weights);
            quantise(weights, near.count, wide, cursor);
        }
    }
    free(weights);
    free(estimator);
    *plan = (struct resize_plan){{results, quads_each, under, quads},
                                 resize_key(method, samples, results, mirrored, wide),
                                 quads,
                                 size,
                                 false};
    return true;
}
