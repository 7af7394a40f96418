#include "base/simd/neon.h"

/* predict_avx2.c describes these. */

INLINE u8v subtract_saturated(u8v a, u8v b)
{
    return vqsubq_u8(a, b);
}

INLINE u8v choose_up_to(u8v a, u8v b, u8v where_true, u8v where_false)
{
    return vbslq_u8(vcleq_u8(a, b), where_true, where_false);
}

INLINE u8v average(u8v a, u8v b)
{
    return vhaddq_u8(a, b);
}

INLINE i32v add_magnitudes(i32v sums, u8v bytes)
{
    return (i32v)vpadalq_u16((uint32x4_t)sums, vpaddlq_u8((uint8x16_t)vabsq_s8((int8x16_t)bytes)));
}

INLINE u8v shift_in(u8v bytes, const uint8_t *first)
{
    return vextq_u8((uint8x16_t)load(first - 15), bytes, 15);
}

#include "codec/png/predict_kernels.h"

const struct predictors neon_predictors = {unfilter, filter, cost};
