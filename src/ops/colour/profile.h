/* From the colours of a profile to sRGB, by integer tables. Whoever has the profile fills those;
 * the arithmetic here is for C and CUDA alike. */
#ifndef OPS_COLOUR_PROFILE_H
#define OPS_COLOUR_PROFILE_H

#include "ops/colour/pixel.h"
#include "ops/operation.h"
#include "ops/sample.h"

enum {
    SHAPER_BITS = 14,       /* fractional, of a curve's entries and of the matrix */
    SHAPED_LIGHT_BITS = 13, /* of linear sRGB, whose darkest level is then over two steps wide */
    SHAPED_WHITE = 1 << SHAPED_LIGHT_BITS,
    SHAPER_SHIFT = 2 * SHAPER_BITS - SHAPED_LIGHT_BITS,
};

/* Most RGB profiles: a curve for each channel, and a matrix. No sum may leave an int32. */
struct shaper {
    int32_t curves[3][LEVELS];
    int32_t matrix[3][4];             /* a row for each result, which ends in an offset */
    uint8_t levels[SHAPED_WHITE + 4]; /* padded to whole words */
};

/* CMYK has results for every INK_STEP-th level of each ink, between which it interpolates. */
enum { INK_STEP = 15, INK_SIDE = UINT8_MAX / INK_STEP + 1 };

/* In the last two, the first channel changes fastest. */
enum profile_form {
    PROFILE_CURVE,  /* for grey: LEVELS bytes */
    PROFILE_SHAPER, /* the struct */
    PROFILE_CUBE,   /* three bytes for every RGB colour, since no coarser grid is true at a gamut's
                       edge */
    PROFILE_INKS,   /* a pixel for each of INK_SIDE to the fourth */
};

static inline size_t profile_form_bytes(enum profile_form form)
{
    return form == PROFILE_CURVE    ? (size_t)LEVELS
           : form == PROFILE_SHAPER ? sizeof(struct shaper)
           : form == PROFILE_CUBE   ? (size_t)3 * LEVELS * LEVELS * LEVELS
                                    : sizeof(uint32_t) * INK_SIDE * INK_SIDE * INK_SIDE * INK_SIDE;
}

struct profile_tables {
    enum profile_form form;
    uint64_t key; /* as of a host_table */
    void *data;
};

extern const struct operation profile_operation;
extern const struct implementation profile_scalar;
DECLARE_SIMD(profile);

/* CMYK becomes RGB, and any other layout stays. The tables outlive the nodes. */
bool plan_profile(struct node_list *list, const struct profile_tables *tables,
                  struct gpufilter_error *error);

struct profile_plan {
    const struct profile_tables *tables;
};

static inline const struct profile_tables *profile_tables_of(const struct node *node)
{
    return ((const struct profile_plan *)node->plan)->tables;
}

/* At -O2, gcc would leave these loops, and their arrays in memory. nvcc needs no telling. */
#ifdef __CUDACC__
#define UNROLL_FULLY
#else
#define UNROLL_FULLY _Pragma("GCC unroll 5")
#endif

/* A fourth byte is copied. */
PORTABLE uint32_t shape_pixel(const int32_t curves[3][LEVELS], const int32_t matrix[3][4],
                              const uint8_t *levels, uint32_t pixel)
{
    int32_t red = curves[0][pixel_channel(pixel, 0)], green = curves[1][pixel_channel(pixel, 1)];
    int32_t blue = curves[2][pixel_channel(pixel, 2)];
    uint32_t result = pixel & 0xffU << 24;
    UNROLL_FULLY
    for (int c = 0; c < 3; c++) {
        int32_t sum =
            matrix[c][0] * red + matrix[c][1] * green + matrix[c][2] * blue + matrix[c][3];
        result |= (uint32_t)levels[clamp_to(sum >> SHAPER_SHIFT, SHAPED_WHITE)] << 8 * c;
    }
    return result;
}

/* Likewise. */
PORTABLE uint32_t cube_pixel(const uint8_t *cube, uint32_t pixel)
{
    return packed_colour(cube + 3 * (pixel & 0xffffff)) | (pixel & 0xffU << 24);
}

/* Weighs the corners of the simplex that holds the inks: the walk from its cell's first corner
 * takes the axes by falling fraction. */
PORTABLE uint32_t ink_pixel(const uint32_t *corner, uint32_t cmyk)
{
    enum { STRIDE_BITS = 16, STRIDE_MASK = (1 << STRIDE_BITS) - 1 };
    uint32_t moves[5] = {0}; /* a fraction above a stride, so that they sort together; then none */
    UNROLL_FULLY
    for (int c = 0, stride = 1; c < 4; c++, stride *= INK_SIDE) {
        uint32_t ink = pixel_channel(cmyk, c), cell = MIN(ink, 254U) / INK_STEP;
        corner += cell * stride;
        moves[c] = (ink - cell * INK_STEP) << STRIDE_BITS | stride;
    }
    UNROLL_FULLY
    for (int pass = 1; pass < 4; pass++) {
        UNROLL_FULLY
        for (int c = 0; c < 4 - pass; c++) {
            uint32_t greater = MAX(moves[c], moves[c + 1]);
            moves[c + 1] = MIN(moves[c], moves[c + 1]);
            moves[c] = greater;
        }
    }
    uint32_t red_and_blue = INK_STEP / 2 * 0x10001, green = INK_STEP / 2, left = INK_STEP;
    UNROLL_FULLY
    for (int c = 0; c <= 4; c++) {
        uint32_t weight = left - (moves[c] >> STRIDE_BITS);
        red_and_blue += weight * (*corner & 0xff00ff);
        green += weight * pixel_channel(*corner, 1);
        left -= weight;
        corner += moves[c] & STRIDE_MASK;
    }
    return (red_and_blue & 0xffff) / INK_STEP | green / INK_STEP << 8 |
           (red_and_blue >> 16) / INK_STEP << 16;
}

/* Bytes above the result's channels mean nothing. */
PORTABLE uint32_t profile_pixel(const void *tables, enum profile_form form, uint32_t pixel)
{
    const struct shaper *shaper = (const struct shaper *)tables;
    const uint8_t *bytes = (const uint8_t *)tables;
    if (form == PROFILE_SHAPER)
        return shape_pixel(shaper->curves, shaper->matrix, shaper->levels, pixel);
    return form == PROFILE_CURVE  ? bytes[pixel_channel(pixel, 0)] * 0x010101
           : form == PROFILE_CUBE ? cube_pixel(bytes, pixel)
                                  : ink_pixel((const uint32_t *)tables, pixel);
}

/* Each form with its input's layout, for code that is compiled once for each. */
#define FOR_EACH_PROFILE_CASE(X)                                                                   \
    X(PROFILE_SHAPER, GPUFILTER_RGB)                                                               \
    X(PROFILE_SHAPER, GPUFILTER_RGBA)                                                              \
    X(PROFILE_CUBE, GPUFILTER_RGB)                                                                 \
    X(PROFILE_CUBE, GPUFILTER_RGBA)                                                                \
    X(PROFILE_INKS, GPUFILTER_CMYK)

/* Inlined with a constant form and layout, so that the loop has no tests in it. */
static inline __attribute__((always_inline)) void
profile_pixels(const void *tables, enum profile_form form, enum gpufilter_layout layout,
               uint8_t *__restrict out, const uint8_t *in, int count)
{
    int from = layout_channels(layout), to = layout == GPUFILTER_RGBA ? 4 : 3;
    for (; count > 0; count--, in += from, out += to) {
        uint32_t pixel = packed_colour(in) | (from == 4 ? (uint32_t)in[3] << 24 : 0);
        pixel = profile_pixel(tables, form, pixel);
        UNROLL_FULLY
        for (int c = 0; c < to; c++)
            out[c] = (uint8_t)pixel_channel(pixel, c);
    }
}

#endif
