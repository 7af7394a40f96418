/* The AVX-512 layer under the SIMD kernels. avx2.h describes the operations. */
#ifndef BASE_SIMD_AVX512_H
#define BASE_SIMD_AVX512_H

#include <immintrin.h>

#define VECTOR_BYTES 64
#define SIMD_TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
#define HAS_MASKS
#include "base/simd/vectors.h"

INLINE i32v dot_add(i32v sum, i32v pairs, i32v taps)
{
    return (i32v)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)pairs, (__m512i)taps);
}

/* Adds the products of four unsigned bytes and four signed ones. AVX2 has no such operation. */
#define HAS_DOT_ADD_BYTES
INLINE i32v dot_add_bytes(i32v sum, i32v quads, i32v taps)
{
    return (i32v)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)quads, (__m512i)taps);
}

INLINE u16v dot_bytes(u8v pairs, i32v weights)
{
    return (u16v)_mm512_maddubs_epi16((__m512i)pairs, (__m512i)weights);
}

INLINE i16v multiply_q15(i16v a, i16v b)
{
    return (i16v)_mm512_mulhrs_epi16((__m512i)a, (__m512i)b);
}

INLINE u16v halve_up(u16v a)
{
    return (u16v)_mm512_avg_epu16((__m512i)a, _mm512_setzero_si512());
}

INLINE i32v min_lanes(i32v a, i32v b)
{
    return (i32v)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

INLINE i32v max_lanes(i32v a, i32v b)
{
    return (i32v)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINE u8v min_bytes(u8v a, u8v b)
{
    return (u8v)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

INLINE u8v max_bytes(u8v a, u8v b)
{
    return (u8v)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

INLINE f32v min_floats(f32v a, f32v b)
{
    return _mm512_min_ps(a, b);
}

INLINE f32v multiply_add(f32v a, f32v b, f32v c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE u8v add_where_above(u8v counts, u8v a, u8v b)
{
    return (u8v)_mm512_mask_add_epi8((__m512i)counts,
                                     _mm512_cmpgt_epu8_mask((__m512i)a, (__m512i)b),
                                     (__m512i)counts, _mm512_set1_epi8(1));
}

INLINE int count_negative_bytes(u8v a)
{
    return __builtin_popcountll(_mm512_movepi8_mask((__m512i)a));
}

INLINE i32v abs_lanes(i32v a)
{
    return (i32v)_mm512_abs_epi32((__m512i)a);
}

INLINE u16v abs_words(u16v a)
{
    return (u16v)_mm512_abs_epi16((__m512i)a);
}

INLINE u8v zip_low_bytes(i32v a, i32v b)
{
    return (u8v)_mm512_unpacklo_epi8((__m512i)a, (__m512i)b);
}

INLINE u8v zip_high_bytes(i32v a, i32v b)
{
    return (u8v)_mm512_unpackhi_epi8((__m512i)a, (__m512i)b);
}

INLINE i32v zip_low_words(i32v a, i32v b)
{
    return (i32v)_mm512_unpacklo_epi16((__m512i)a, (__m512i)b);
}

INLINE i32v zip_high_words(i32v a, i32v b)
{
    return (i32v)_mm512_unpackhi_epi16((__m512i)a, (__m512i)b);
}

INLINE i32v zip_low_lanes(i32v a, i32v b)
{
    return (i32v)_mm512_unpacklo_epi32((__m512i)a, (__m512i)b);
}

INLINE i32v zip_high_lanes(i32v a, i32v b)
{
    return (i32v)_mm512_unpackhi_epi32((__m512i)a, (__m512i)b);
}

INLINE i32v widen_low_words(u16v a)
{
    return (i32v)_mm512_unpacklo_epi16((__m512i)a, _mm512_setzero_si512());
}

INLINE i32v widen_high_words(u16v a)
{
    return (i32v)_mm512_unpackhi_epi16((__m512i)a, _mm512_setzero_si512());
}

INLINE i16v pack_lanes(i32v a, i32v b)
{
    return (i16v)_mm512_packs_epi32((__m512i)a, (__m512i)b);
}

INLINE i32v pack_words(i16v a, i16v b)
{
    return (i32v)_mm512_packus_epi16((__m512i)a, (__m512i)b);
}

INLINE u8v pack_signed_words(i16v a, i16v b)
{
    return (u8v)_mm512_packs_epi16((__m512i)a, (__m512i)b);
}

INLINE i32v shuffle_bytes(i32v a, i32v indices)
{
    return (i32v)_mm512_shuffle_epi8((__m512i)a, (__m512i)indices);
}

INLINE i32v permute_lanes(i32v a, i32v indices)
{
    return (i32v)_mm512_permutexvar_epi32((__m512i)indices, (__m512i)a);
}

INLINE i32v join_words(i32v low, i32v high)
{
    return choose(splat(0xFFFF), low, high);
}

INLINE i16v load_bytes_as_words(const uint8_t *bytes)
{
    return (i16v)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)bytes));
}

INLINE i32v gather(const uint8_t *table, i32v offsets)
{
    return (i32v)_mm512_i32gather_epi32((__m512i)offsets, table, 1);
}

INLINE f32v hypotenuse(f32v x, f32v y)
{
    return _mm512_sqrt_ps(_mm512_fmadd_ps(x, x, y * y));
}

INLINE i32v load_groups(const uint8_t *const *rows, int step, ptrdiff_t offset)
{
    __m512i vector = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)(rows[0] + offset)));
    vector = _mm512_inserti32x4(vector, _mm_loadu_si128((const __m128i *)(rows[step] + offset)), 1);
    vector =
        _mm512_inserti32x4(vector, _mm_loadu_si128((const __m128i *)(rows[2 * step] + offset)), 2);
    return (i32v)_mm512_inserti32x4(vector,
                                    _mm_loadu_si128((const __m128i *)(rows[3 * step] + offset)), 3);
}

INLINE void store_groups(uint8_t *const *rows, int step, ptrdiff_t offset, i32v vector)
{
    _mm_storeu_si128((__m128i *)(rows[0] + offset), _mm512_castsi512_si128((__m512i)vector));
    _mm_storeu_si128((__m128i *)(rows[step] + offset),
                     _mm512_extracti32x4_epi32((__m512i)vector, 1));
    _mm_storeu_si128((__m128i *)(rows[2 * step] + offset),
                     _mm512_extracti32x4_epi32((__m512i)vector, 2));
    _mm_storeu_si128((__m128i *)(rows[3 * step] + offset),
                     _mm512_extracti32x4_epi32((__m512i)vector, 3));
}

INLINE i32v load_part(const uint8_t *bytes, int count)
{
    return (i32v)_mm512_maskz_loadu_epi8((UINT64_C(1) << count) - 1, bytes);
}

INLINE void store_part(uint8_t *bytes, i32v vector, int count)
{
    _mm512_mask_storeu_epi8(bytes, (UINT64_C(1) << count) - 1, (__m512i)vector);
}

#endif
