#include "base/simd/avx2.h"

/* What predict_kernels.h needs beyond the layer. */

INLINE u8v subtract_saturated(u8v a, u8v b)
{
    return (u8v)_mm256_subs_epu8((__m256i)a, (__m256i)b);
}

/* `where_true` in the bytes in which a <= b. */
INLINE u8v choose_up_to(u8v a, u8v b, u8v where_true, u8v where_false)
{
    return (u8v)_mm256_blendv_epi8((__m256i)where_false, (__m256i)where_true,
                                   (__m256i)(min_bytes(a, b) == a));
}

/* The instruction rounds up, and PNG down. */
INLINE u8v average(u8v a, u8v b)
{
    return (u8v)_mm256_avg_epu8((__m256i)a, (__m256i)b) - ((a ^ b) & 1);
}

/* Adds each signed byte's magnitude to one lane or another. */
INLINE i32v add_magnitudes(i32v sums, u8v bytes)
{
    return sums + (i32v)_mm256_sad_epu8(_mm256_abs_epi8((__m256i)bytes), _mm256_setzero_si256());
}

/* Moves every byte up by one place, and puts `*first` below them. Reads 16 bytes on either side. */
INLINE u8v shift_in(u8v bytes, const uint8_t *first)
{
    __m256i before = _mm256_inserti128_si256((__m256i)load(first - 15),
                                             _mm256_castsi256_si128((__m256i)bytes), 1);
    return (u8v)_mm256_alignr_epi8((__m256i)bytes, before, 15);
}

#include "codec/png/predict_kernels.h"

const struct predictors avx2_predictors = {unfilter, filter, cost};
