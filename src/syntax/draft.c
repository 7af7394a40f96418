#include "syntax/draft.h"

#include "ops/convolve/kernel.h"
#include "syntax/text.h"

#include <math.h>

/* A matrix is replaced by its factors if no image could then move by more than this many levels. */
static const double HARMLESS_LEVELS = 1.0 / 32;

/* Signed weights copied with two or three decimals still sum this close to the intended 0 or 1. */
static const double SUM_TOLERANCE = 0.0101;

/* Above the relative error of adding up the most weights that a file can hold, 2^19 x 2^-53. */
static const double ROUNDING_NOISE = 1e-10;

/* Below this, a scale is more likely a divisor than a wish for a darker picture. */
static const double DARK_SCALE = 0.2;

static const char *const modifier_names[MODIFIER_COUNT] = {"abs", "scale", "bias", "divisor"};

enum modifier modifier_named(const char *name)
{
    enum modifier modifier = 0;
    while (modifier < MODIFIER_COUNT && !same_word(name, modifier_names[modifier]))
        modifier++;
    return modifier;
}

bool modifiers_set(struct modifiers *modifiers, enum modifier modifier, const char *value,
                   struct gpufilter_error *error)
{
    const char *name = modifier_names[modifier];
    if (modifiers->given[modifier])
        return REFUSE(error, "%s is given twice", name);
    modifiers->given[modifier] = true;

    if (modifier == MODIFIER_ABS)
        return !*value || REFUSE(error, "abs takes no value");
    if (!*value)
        return REFUSE(error, "%s needs a value, as in %s=2", name, name);
    if (modifier == MODIFIER_DIVISOR && same_word(value, "sum"))
        return true;
    if (!parse_number(value, &modifiers->values[modifier], error))
        return blame(error, name);
    if (modifier == MODIFIER_DIVISOR && modifiers->values[modifier] == 0)
        return REFUSE(error, "the divisor cannot be 0");
    return true;
}

void draft_override(struct draft *draft, const struct modifiers *modifiers)
{
    for (int i = 0; i < MODIFIER_COUNT; i++) {
        if (modifiers->given[i]) {
            draft->modifiers.given[i] = true;
            draft->modifiers.values[i] = modifiers->values[i];
        }
    }
}

static bool is_near_one(double value)
{
    return value > 0.8 && value < 1.25;
}

/* Whether the scale seems meant to bring weights of this sum to 1, or leaves almost nothing. */
static bool scale_is_a_divisor(const struct modifiers *modifiers, const struct kernel *kernel,
                               double sum)
{
    double scale = modifiers->values[MODIFIER_SCALE];
    if (modifiers->given[MODIFIER_DIVISOR] || scale <= 0 || is_near_one(sum))
        return false;
    bool has_two_passes = !kernel->matrix && kernel->width > 1 && kernel->height > 1;
    return is_near_one(scale * sum) || (has_two_passes && is_near_one(scale * scale * sum)) ||
           (sum > 1 && scale < DARK_SCALE && !modifiers->given[MODIFIER_BIAS]);
}

static bool apply_divisor(struct kernel *kernel, const struct modifiers *modifiers,
                          const struct warnings *warnings, struct gpufilter_error *error)
{
    double sum = kernel_sum(kernel), magnitudes = kernel_sum_of_magnitudes(kernel);
    if (modifiers->values[MODIFIER_DIVISOR] != 0) {
        kernel_divide(kernel, modifiers->values[MODIFIER_DIVISOR]);
    } else if (modifiers->given[MODIFIER_DIVISOR] || !kernel_has_negative_weight(kernel)) {
        if (magnitudes == 0)
            return REFUSE(error, "every weight is 0");
        if (fabs(sum) <= ROUNDING_NOISE * magnitudes)
            return REFUSE(error, "the weights sum to 0, so they cannot be divided by their sum");
        if (scale_is_a_divisor(modifiers, kernel, sum))
            warnings_add(warnings,
                         "the weights are already divided by their sum, %g, so the scale makes the "
                         "picture too %s; leave it out, or add divisor=sum if that is meant",
                         sum, sum > 1 ? "dark" : "bright");
        kernel_normalise(kernel);
    } else if (fabs(sum) > SUM_TOLERANCE && fabs(sum - 1) > SUM_TOLERANCE) {
        warnings_add(warnings,
                     "the weights are signed and sum to %g, so they change the brightness; add "
                     "divisor=sum to keep it, or divisor=1 if that is meant",
                     sum);
    }
    return true;
}

static bool separate_if_harmless(struct kernel *kernel, double scale, struct gpufilter_error *error)
{
    struct kernel factors;
    if (!kernel_factorise(&factors, kernel, error))
        return false;
    double levels = 255 * fabs(scale) * kernel_distance(&factors, kernel);
    if (levels <= HARMLESS_LEVELS) {
        kernel_free(kernel);
        *kernel = factors;
        return true;
    }
    kernel_free(&factors);
    if (kernel->width <= MAX_MATRIX_SIDE && kernel->height <= MAX_MATRIX_SIDE)
        return true;
    bool nearly = levels < 0.05 * 255 * fabs(scale) * kernel_sum_of_magnitudes(kernel);
    return REFUSE(error, "the matrix is %d x %d and not separable; the limit is %d x %d%s",
                  kernel->width, kernel->height, MAX_MATRIX_SIDE, MAX_MATRIX_SIDE,
                  nearly ? " (it is nearly separable: if it was rounded, save more digits)" : "");
}

double convolution_gain(const struct convolution *step)
{
    if (step->combine == COMBINE_UNSHARP)
        return (1 + 2 * fabs(step->amount)) * fabs(step->scale);
    double magnitudes = 0;
    for (int i = 0; i < step->kernel_count; i++)
        magnitudes += kernel_sum_of_magnitudes(&step->kernels[i]);
    return magnitudes * fabs(step->scale);
}

static bool check_gain(const struct convolution *step, struct gpufilter_error *error)
{
    double gain = convolution_gain(step);
    if (gain <= MAX_GAIN * (1 + ROUNDING_NOISE))
        return true;
    return REFUSE(error,
                  "the gain (the sum of the weights' magnitudes, times scale) is %.8g; the limit "
                  "is %d",
                  isnan(gain) ? INFINITY : gain, MAX_GAIN);
}

bool draft_finish(struct draft *draft, const struct warnings *warnings,
                  struct gpufilter_error *error)
{
    struct convolution *step = &draft->step;
    const struct modifiers *modifiers = &draft->modifiers;
    step->absolute = modifiers->given[MODIFIER_ABS];
    step->scale = modifiers->given[MODIFIER_SCALE] ? modifiers->values[MODIFIER_SCALE] : 1;
    step->bias = modifiers->values[MODIFIER_BIAS];

    if (draft->needs_divisor && !apply_divisor(&step->kernels[0], modifiers, warnings, error))
        return false;
    if (!check_gain(step, error))
        return false;
    for (int i = 0; i < step->kernel_count; i++)
        if (step->kernels[i].matrix && !separate_if_harmless(&step->kernels[i], step->scale, error))
            return false;
    return check_gain(step, error); /* factors may weigh slightly more than their matrix */
}

void convolution_free(struct convolution *step)
{
    for (int i = 0; i < COUNT_OF(step->kernels); i++)
        kernel_free(&step->kernels[i]);
}
