/* A pass as products of 16 x 32 by 32 x 8 matrices of bytes:
 *
 *   rows     D[x out, y] = band[x out, x in] * samples[x in, y]
 *   columns  D[y out, x] = band[y out, y in] * between[y in, x]
 *
 * Taps and 16-bit samples are split into a signed high and an unsigned low byte. The products are
 * taken from the most significant down, shifting the sums between, so one set of sums serves.
 * A lane holds what the row product leaves just where the column product wants it, but for an order
 * of y, which the band absorbs. */
#ifndef KERNELS_TENSOR_MMA_CUH
#define KERNELS_TENSOR_MMA_CUH

#include "kernels/device.cuh"
#include "kernels/tensor/tensor.h"

constexpr int TILE = 16;  /* results along the pass, and across it in two products */
constexpr int DEPTH = 32; /* inputs to one product */

enum Half { LOW, HIGH };
enum Axis { ROWS, COLUMNS };

template <Half BAND, Half DATA>
DEVICE void multiply_add(int (&d)[4], uint4 a, uint32_t b0, uint32_t b1)
{
#if __CUDA_ARCH__ >= 800
#define MMA(types)                                                                                 \
    asm("mma.sync.aligned.m16n8k32.row.col.s32." types ".s32"                                      \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                         \
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                           \
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
    if (BAND == HIGH && DATA == HIGH)
        MMA("s8.s8");
    else if (BAND == HIGH)
        MMA("s8.u8");
    else if (DATA == HIGH)
        MMA("u8.s8");
    else
        MMA("u8.u8");
#undef MMA
#endif
}

/* A tile's sums, as two products of 8 across. After the column pass, a lane has four consecutive
 * pixels in each of the rows lane / 4 and lane / 4 + 8. */
struct TileSums {
    int sums[2][4];

    DEVICE void shift_in(int low_bits)
    {
#pragma unroll
        for (int i = 0; i < 8; i++)
            sums[i / 4][i % 4] = sums[i / 4][i % 4] * 256U + low_bits;
    }

    /* `data` is the two products' operands, two words each. */
    template <Half BAND, Half DATA>
    DEVICE void add(uint4 band, uint4 data)
    {
        multiply_add<BAND, DATA>(sums[0], band, data.x, data.y);
        multiply_add<BAND, DATA>(sums[1], band, data.z, data.w);
    }

    /* Bytes 1 and 2 of the row sums, as one word of each of the column products' operands. */
    DEVICE void split_between(uint2 &low, uint2 &high) const
    {
        uint32_t upper[2], lower[2];
#pragma unroll
        for (int i = 0; i < 2; i++) {
            upper[i] = __byte_perm(sums[0][2 * i], sums[0][2 * i + 1], 0x6251);
            lower[i] = __byte_perm(sums[1][2 * i], sums[1][2 * i + 1], 0x6251);
        }
        low = {__byte_perm(upper[0], lower[0], 0x5410), __byte_perm(upper[1], lower[1], 0x5410)};
        high = {__byte_perm(upper[0], lower[0], 0x7632), __byte_perm(upper[1], lower[1], 0x7632)};
    }
};

/* Lists a lane's column sums, from lines that are the planes of tiles side by side, in the order of
 * their bytes: for each of its two rows, four pixels of each tile. */
template <int CHANNELS, int LINES>
DEVICE void interleave_sums(const TileSums (&lines)[LINES], int (&sums)[8 * LINES])
{
#pragma unroll
    for (int i = 0; i < 8 * LINES; i++) {
        int channel = i % CHANNELS, pixel = i / CHANNELS % 4;
        int tile = i % (4 * LINES) / (4 * CHANNELS), row = i / (4 * LINES);
        sums[i] = lines[tile * CHANNELS + channel].sums[pixel / 2][2 * row + pixel % 2];
    }
}

/* Older architectures get empty kernels, which the variant table keeps from running. */
__host__ __device__ constexpr bool has_tensor_cores()
{
#if __CUDA_ARCH__ >= 800
    return true;
#else
    return false;
#endif
}

/* The column operand from the row results of two consecutive tiles of rows. */
DEVICE uint4 stack_between(uint2 upper, uint2 lower)
{
    return make_uint4(upper.x, lower.x, upper.y, lower.y);
}

/* One block of the band, as each lane holds it. */
struct BandBlock {
    uint4 halves[2][WARP];
};

/* Fills one lane's part. The block's first input lies `offset` from the tile's first result. */
DEVICE void build_band(BandBlock &block, Axis axis, const taps &taps, int offset, int lane)
{
    int group = lane / 4, member = lane % 4;
    uint32_t words[2][4] = {};
#pragma unroll
    for (int i = 0; i < 16; i++) {
        int word = i / 4, byte = i % 4;
        /* The rows' results are shuffled so that the column pass ends with consecutive pixels. */
        int out = axis == ROWS ? group / 2 * 4 + group % 2 + word % 2 * 2 : group + word % 2 * 8;
        /* A lane's samples are 8 consecutive pixels of a row, or what the row pass left it. */
        int in = axis == ROWS ? member * 8 + word / 2 * 4 + byte
                              : word / 2 * TILE + byte / 2 * 8 + member * 2 + byte % 2;
        int tap = taps_at(&taps, offset + in - out);
        words[LOW][word] |= uint32_t(tap & 255) << 8 * byte;
        words[HIGH][word] |= uint32_t(tap >> 8 & 255) << 8 * byte;
    }
#pragma unroll
    for (int half = LOW; half <= HIGH; half++)
        block.halves[half][lane] = {words[half][0], words[half][1], words[half][2], words[half][3]};
}

#endif
