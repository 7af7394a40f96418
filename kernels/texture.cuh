/* How the row and column kernels of `looped` and `unrolled` read and write texels. */
#ifndef KERNELS_TEXTURE_CUH
#define KERNELS_TEXTURE_CUH

#include "kernels/device.cuh"
#include "kernels/texture.h"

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

/* A row sum begins as this, so that the shift rounds it. */
DEVICE int row_rounding(const row_pass &pass)
{
    return 1 << (pass.shift - 1);
}

DEVICE uint2 pack_between(const row_pass &pass, const int *sums)
{
    return make_uint2(__byte_perm(sums[0] >> pass.shift, sums[1] >> pass.shift, 0x5410),
                      __byte_perm(sums[2] >> pass.shift, sums[3] >> pass.shift, 0x5410));
}

DEVICE void store_column_sums(const column_pass &pass, int x, int y, const Lanes &sums)
{
    if (pass.output == COLUMN_FINISHES) {
        Bytes<sizeof(uchar4)> result = {{round_four(pass.rule, sums)}};
        result.store(image_row(&pass.destination, y) + x * TEXEL_LANES,
                     image_row_bytes(&pass.destination) - x * TEXEL_LANES);
        return;
    }
    int4 &stored = pass.sums[y * pass.texels + x];
    int4 before = pass.output == COLUMN_ADDS_SUMS ? stored : int4{};
    stored = {before.x + sums[0], before.y + sums[1], before.z + sums[2], before.w + sums[3]};
}

#endif
