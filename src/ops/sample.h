/* Arithmetic on samples that several operations share, for C and CUDA alike. */
#ifndef OPS_SAMPLE_H
#define OPS_SAMPLE_H

#include "base/image.h"

enum {
    WIDE_BITS = 7, /* fractional bits of a wide sample, which so has 15 in all */
    WIDE_MAX = 255 << WIDE_BITS,
};

/* Between sRGB bytes and linear light in wide samples. */
struct srgb_tables {
    uint16_t to_linear[256];
    uint8_t from_linear[WIDE_MAX + 4]; /* padded, so that any entry can be gathered as a word */
};

/* Built on first use; safe from any thread. */
const struct srgb_tables *srgb_tables(void);

/* Fails for a layout that has no linear light. */
bool check_linear_layout(enum gpufilter_layout layout, struct gpufilter_error *error);

/* Halves round up. */
PORTABLE int32_t round_shift(int32_t value, int bits)
{
    return (value + (1 << (bits - 1))) >> bits;
}

PORTABLE int32_t clamp_to(int32_t value, int32_t limit)
{
    return value < 0 ? 0 : value > limit ? limit : value;
}

/* alpha / 255 in Q15, and exactly 1 for an opaque pixel. */
PORTABLE int32_t alpha_factor(int32_t alpha)
{
    return (alpha * 257 + 1) >> 1;
}

PORTABLE int32_t premultiply(int32_t sample, int32_t alpha)
{
    return round_shift(sample * alpha_factor(alpha), 15);
}

#endif
