/* libjpeg's accurate integer DCT. Each of its two passes rounds once, at the end, so a pass is a
 * product with an integer matrix and a shift. The entries are 2^13 sqrt(2) cos(k pi / 16), off by
 * one here and there, because libjpeg forms them as sums of rounded factors. */
#ifndef KERNELS_JPEG_DCT_H
#define KERNELS_JPEG_DCT_H

#include "kernels/jpeg/threads.h"

enum { DCT_BITS = 13, BETWEEN_BITS = 2 }; /* fractional: of the matrix, and between the passes */

/* Frequencies 2 and 6. This matrix and the next are symmetric, so they serve both ways. */
ON_DEVICE void rotate_even(int32_t a, int32_t b, int32_t out[2])
{
    out[0] = 10703 * a + 4433 * b;
    out[1] = 4433 * a - 10704 * b;
}

ON_DEVICE void rotate_odd(int32_t a, int32_t b, int32_t c, int32_t d, int32_t out[4])
{
    out[0] = 11363 * a + 9633 * b + 6437 * c + 2260 * d;
    out[1] = 9633 * a - 2259 * b - 11362 * c - 6436 * d;
    out[2] = 6437 * a - 11362 * b + 2261 * c + 9633 * d;
    out[3] = 2260 * a - 6436 * b + 9633 * c - 11363 * d;
}

/* On eight values that lie `step` apart. */
ON_DEVICE void inverse_line(int32_t *v, int step, int shift)
{
    int32_t half = 1 << (shift - 1), turned[2], odd[4];
    int32_t sum = (v[0] + v[4 * step]) * (1 << DCT_BITS) + half;
    int32_t difference = (v[0] - v[4 * step]) * (1 << DCT_BITS) + half;
    rotate_even(v[2 * step], v[6 * step], turned);
    rotate_odd(v[step], v[3 * step], v[5 * step], v[7 * step], odd);
    const int32_t even[4] = {sum + turned[0], difference + turned[1], difference - turned[1],
                             sum - turned[0]};
    UNROLL
    for (int i = 0; i < 4; i++) {
        v[i * step] = (even[i] + odd[i]) >> shift;
        v[(7 - i) * step] = (even[i] - odd[i]) >> shift;
    }
}

ON_DEVICE void forward_line(int32_t *v, int step, int shift)
{
    int32_t half = 1 << (shift - 1), sums[4], differences[4], turned[2], odd[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        sums[i] = v[i * step] + v[(7 - i) * step];
        differences[i] = v[i * step] - v[(7 - i) * step];
    }
    int32_t outer = sums[0] + sums[3], inner = sums[1] + sums[2];
    rotate_even(sums[0] - sums[3], sums[1] - sums[2], turned);
    rotate_odd(differences[0], differences[1], differences[2], differences[3], odd);
    const int32_t even[4] = {(outer + inner) * (1 << DCT_BITS), turned[0],
                             (outer - inner) * (1 << DCT_BITS), turned[1]};
    UNROLL
    for (int i = 0; i < 4; i++) {
        v[2 * i * step] = (even[i] + half) >> shift;
        v[(2 * i + 1) * step] = (odd[i] + half) >> shift;
    }
}

/* libjpeg-turbo's SIMD code adds two values in 16 bits, and saturates a result where its C code
 * wraps it in 10. The two agree within these limits, which pictures do not come near. */
enum { MAX_DCT_INPUT = 1 << 14, MAX_DCT_RESULT = 1 << 9 };

ON_DEVICE bool fits_dct(int32_t value)
{
    return value > -MAX_DCT_INPUT && value < MAX_DCT_INPUT;
}

/* From -limit to limit - 1, for a power of two. */
ON_DEVICE bool are_within(const int32_t v[BLOCK_SAMPLES], int32_t limit)
{
    uint32_t bits = 0;
    UNROLL
    for (int i = 0; i < BLOCK_SAMPLES; i++)
        bits |= (uint32_t)(v[i] + limit);
    return bits < 2 * (uint32_t)limit;
}

/* From coefficients within MAX_DCT_INPUT to samples that are yet to be clamped. False if the result
 * would depend on the processor. */
ON_DEVICE bool inverse_dct(int32_t v[BLOCK_SAMPLES])
{
    UNROLL
    for (int x = 0; x < BLOCK_SIDE; x++)
        inverse_line(v + x, BLOCK_SIDE, DCT_BITS - BETWEEN_BITS);
    if (!are_within(v, MAX_DCT_INPUT))
        return false;
    UNROLL
    for (int y = 0; y < BLOCK_SIDE; y++)
        inverse_line(v + y * BLOCK_SIDE, 1, DCT_BITS + BETWEEN_BITS + 3);
    bool is_regular = are_within(v, MAX_DCT_RESULT);
    UNROLL
    for (int i = 0; i < BLOCK_SAMPLES; i++)
        v[i] += 128;
    return is_regular;
}

/* The same, and stores the samples as the block in column `x` and row `y` of a plane. */
ON_DEVICE bool transform_into_plane(int32_t v[BLOCK_SAMPLES], const struct jpeg_plane *plane,
                                    uint8_t *planes, int x, int y)
{
    int stride = plane->stride;
    if (!inverse_dct(v))
        return false;
    uint8_t *corner = planes + plane->offset + ((size_t)y * stride + x) * BLOCK_SIDE;
    UNROLL
    for (int row = 0; row < BLOCK_SIDE; row++)
        store_eight(corner + row * stride, v + row * BLOCK_SIDE);
    return true;
}

/* From samples to 8 times their coefficients. */
ON_DEVICE void forward_dct(int32_t v[BLOCK_SAMPLES])
{
    UNROLL
    for (int y = 0; y < BLOCK_SIDE; y++)
        forward_line(v + y * BLOCK_SIDE, 1, DCT_BITS - BETWEEN_BITS);
    UNROLL
    for (int x = 0; x < BLOCK_SIDE; x++)
        forward_line(v + x, BLOCK_SIDE, DCT_BITS + BETWEEN_BITS);
    v[0] -= 128 * BLOCK_SAMPLES; /* as if taken from each sample */
}

#endif
