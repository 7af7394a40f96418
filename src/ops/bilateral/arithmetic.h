/* The arithmetic of one pixel of a bilateral filter, which every variant must reproduce bit for
 * bit. For each tap of the disc, row by row from the top and each from the left, as stored:
 *
 *   distance = the sum over the colours of |tap - centre|
 *   weight   = tap_weight(spatial_weight(dx, dy), range_weight(distance))
 *   total   += weight
 *   sum     += weight * sample                                  for each channel
 *
 * and then byte = bilateral_finish(sum, total). A weight has 16 significant bits, so its product
 * with a sample is exact, and that last line may be fused or not. No value is denormal.
 *
 * Against real numbers, range_weight() errs by 0.18%, which moves a mean by at most 0.23 levels,
 * and 3,001 additions to each sum by at most 0.1. Rounding adds 0.5. */
#ifndef OPS_BILATERAL_ARITHMETIC_H
#define OPS_BILATERAL_ARITHMETIC_H

#include "ops/filter.h"

#include <math.h>
#include <string.h>

enum {
    MAX_DISTANCE = MAX_CHANNELS * 255,
    LEAST_WEIGHT_EXPONENT = -40, /* no factor of a weight is much below 2 to this power */
    FLOAT_FRACTION_BITS = 23,
    WEIGHT_MASK = ~255, /* keeps 16 of a float's 24 bits */
};

/* Adding this rounds a float to a whole number, which the sum has in its low bits. */
#define ROUNDING_SHIFTER 0x1.8p23F

/* The quadratic with the least relative error from 2^x, for x within a half of 0. */
#define EXP2_CONSTANT 1.00044314F
#define EXP2_LINEAR 0.70344801F
#define EXP2_QUADRATIC 0.23842894F

struct bilateral_rule {
    float range_exponent; /* of 2, for a squared distance of 1; negative */
    float largest_square; /* greater squared distances weigh what this does */
    /* By an offset along one axis: its weight, and how far the disc then reaches on the other. */
    float axis_weights[MAX_BILATERAL_RADIUS + 1];
    uint8_t reaches[MAX_BILATERAL_RADIUS + 1];
};

PORTABLE uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PORTABLE float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PORTABLE float spatial_weight(const struct bilateral_rule *rule, int dx, int dy)
{
    return rule->axis_weights[dx < 0 ? -dx : dx] * rule->axis_weights[dy < 0 ? -dy : dy];
}

/* `distance` is a whole number up to MAX_DISTANCE, so a variant may keep a table of these. */
PORTABLE float range_weight(const struct bilateral_rule *rule, float distance)
{
    float square = fminf(distance * distance, rule->largest_square);
    float shifted = fmaf(square, rule->range_exponent, ROUNDING_SHIFTER);
    float fraction = fmaf(square, rule->range_exponent, ROUNDING_SHIFTER - shifted);
    float power = fmaf(fmaf(EXP2_QUADRATIC, fraction, EXP2_LINEAR), fraction, EXP2_CONSTANT);
    return float_of_bits(bits_of_float(power) + (bits_of_float(shifted) << FLOAT_FRACTION_BITS));
}

PORTABLE float tap_weight(float spatial, float range)
{
    return float_of_bits(bits_of_float(spatial * range) & (uint32_t)WEIGHT_MASK);
}

PORTABLE uint8_t bilateral_finish(float sum, float total)
{
    return (uint8_t)(int)(sum / total + 0.5F);
}

#endif
