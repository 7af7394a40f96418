/* How the row and column kernels of `looped` and `unrolled` read and write texels. */
#ifndef KERNELS_TEXTURE_TEXTURE_CUH
#define KERNELS_TEXTURE_TEXTURE_CUH

#include "kernels/convolve/finish.cuh"
#include "kernels/texture/texture.h"

typedef int Lanes[TEXEL_LANES];

/* The hardware widens each channel to a register, so the same instruction that fetches a uchar4
 * fetches the ushort4 of wide samples: only the array's format differs. */
DEVICE void fetch_samples(cudaTextureObject_t texture, int x, int y, int *lanes)
{
    uint4 texel = tex2D<uint4>(texture, x, y);
    lanes[0] = texel.x, lanes[1] = texel.y, lanes[2] = texel.z, lanes[3] = texel.w;
}

/* From the array of short4 between the passes. */
DEVICE void fetch_between(cudaTextureObject_t texture, int x, int y, int *lanes)
{
    int4 texel = tex2D<int4>(texture, x, y);
    lanes[0] = texel.x, lanes[1] = texel.y, lanes[2] = texel.z, lanes[3] = texel.w;
}

/* The row pass goes up the tile, so that it begins with what the load left in the L2 cache, and
 * ends with what the column pass wants first. */
DEVICE int2 row_pass_position()
{
    return make_int2(thread_position().x, (gridDim.y - 1 - blockIdx.y) * blockDim.y + threadIdx.y);
}

/* A row sum begins as this, so that the shift rounds it. */
DEVICE int row_rounding(const texture_row_pass &pass)
{
    return 1 << (pass.shift - 1);
}

DEVICE uint2 pack_between(const texture_row_pass &pass, const int *sums)
{
    return make_uint2(__byte_perm(sums[0] >> pass.shift, sums[1] >> pass.shift, 0x5410),
                      __byte_perm(sums[2] >> pass.shift, sums[3] >> pass.shift, 0x5410));
}

/* A column sum begins as this. */
DEVICE int column_start(const texture_column_pass &pass)
{
    return pass.output == COLUMN_FINISHES ? sum_start(pass.rule) : 0;
}

/* For texel `x` of consecutive rows from `y` on, as far as the destination has them. */
template <int COUNT>
DEVICE void store_column_sums(const texture_column_pass &pass, int x, int y, int (&sums)[COUNT])
{
    constexpr int ROWS = COUNT / TEXEL_LANES;
    int rows = pass.destination.height - y;
    if (pass.output != COLUMN_FINISHES) {
#pragma unroll
        for (int n = 0; n < ROWS && n < rows; n++) {
            int4 &stored = pass.sums[(y + n) * pass.texels + x];
            int4 before = pass.output == COLUMN_ADDS_SUMS ? stored : int4{};
            const int *lanes = sums + n * TEXEL_LANES;
            stored = {before.x + lanes[0], before.y + lanes[1], before.z + lanes[2],
                      before.w + lanes[3]};
        }
        return;
    }
    Bytes<COUNT> texels = round_values(pass.rule, sums);
    uint8_t *first = image_row(&pass.destination, y) + x * sizeof(uchar4);
    int room = image_row_bytes(&pass.destination) - x * sizeof(uchar4);
    if (rows >= ROWS && room >= TEXEL_LANES) {
        /* Streaming stores leave the L2 cache to the arrays. */
#pragma unroll
        for (int n = 0; n < ROWS; n++)
            __stcs(reinterpret_cast<uint32_t *>(first + n * pass.destination.stride),
                   texels.words[n]);
        return;
    }
#pragma unroll
    for (int n = 0; n < ROWS && n < rows; n++)
        texels.template part<sizeof(uchar4)>(n).store(first + n * pass.destination.stride, room);
}

#endif
