/* The AVX2 layer under the SIMD kernels. */
#ifndef BASE_SIMD_AVX2_H
#define BASE_SIMD_AVX2_H

#include <immintrin.h>

#define VECTOR_BYTES 32
#define SIMD_TARGET __attribute__((target("avx2,fma")))
#include "base/simd/vectors.h"

/* Loads that cross a cache line take twice as long, and adds have more ports than products: so it
 * pays to share loads, and to add before multiplying. */
#define PREFERS_FEWER_LOADS_AND_PRODUCTS

/* Adds the products of both int16 in each lane. */
INLINE i32v dot_add(i32v sum, i32v pairs, i32v taps)
{
    return (i32v)_mm256_add_epi32((__m256i)sum, _mm256_madd_epi16((__m256i)pairs, (__m256i)taps));
}

/* As dot_add(). For long unrolled runs, whose sums gcc would regroup, and copy or spill. */
INLINE i32v dot_add_in_place(i32v sum, i32v pairs, i32v taps)
{
    __asm__("vpaddd %1, %0, %0"
            : "+x"(sum)
            : "x"(_mm256_madd_epi16((__m256i)pairs, (__m256i)taps)));
    return sum;
}

/* The two unsigned bytes of each word, times two signed ones. */
INLINE u16v dot_bytes(u8v pairs, i32v weights)
{
    return (u16v)_mm256_maddubs_epi16((__m256i)pairs, (__m256i)weights);
}

/* round_shift(a * b, 15) */
INLINE i16v multiply_q15(i16v a, i16v b)
{
    return (i16v)_mm256_mulhrs_epi16((__m256i)a, (__m256i)b);
}

INLINE u16v halve_up(u16v a)
{
    return (u16v)_mm256_avg_epu16((__m256i)a, _mm256_setzero_si256());
}

INLINE i32v min_lanes(i32v a, i32v b)
{
    return (i32v)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

INLINE i32v max_lanes(i32v a, i32v b)
{
    return (i32v)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

INLINE u8v min_bytes(u8v a, u8v b)
{
    return (u8v)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

INLINE u8v max_bytes(u8v a, u8v b)
{
    return (u8v)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

INLINE f32v min_floats(f32v a, f32v b)
{
    return _mm256_min_ps(a, b);
}

/* fmaf() */
INLINE f32v multiply_add(f32v a, f32v b, f32v c)
{
    return _mm256_fmadd_ps(a, b, c);
}

/* Adds 1 to the counts of the bytes in which a > b. */
INLINE u8v add_where_above(u8v counts, u8v a, u8v b)
{
    return counts - (u8v)_mm256_cmpgt_epi8((__m256i)(a ^ 128), (__m256i)(b ^ 128));
}

INLINE int count_negative_bytes(u8v a)
{
    return __builtin_popcount(_mm256_movemask_epi8((__m256i)a));
}

INLINE i32v abs_lanes(i32v a)
{
    return (i32v)_mm256_abs_epi32((__m256i)a);
}

INLINE u16v abs_words(u16v a)
{
    return (u16v)_mm256_abs_epi16((__m256i)a);
}

INLINE u8v zip_low_bytes(i32v a, i32v b)
{
    return (u8v)_mm256_unpacklo_epi8((__m256i)a, (__m256i)b);
}

INLINE u8v zip_high_bytes(i32v a, i32v b)
{
    return (u8v)_mm256_unpackhi_epi8((__m256i)a, (__m256i)b);
}

INLINE i32v zip_low_words(i32v a, i32v b)
{
    return (i32v)_mm256_unpacklo_epi16((__m256i)a, (__m256i)b);
}

INLINE i32v zip_high_words(i32v a, i32v b)
{
    return (i32v)_mm256_unpackhi_epi16((__m256i)a, (__m256i)b);
}

INLINE i32v zip_low_lanes(i32v a, i32v b)
{
    return (i32v)_mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
}

INLINE i32v zip_high_lanes(i32v a, i32v b)
{
    return (i32v)_mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
}

INLINE i32v widen_low_words(u16v a)
{
    return (i32v)_mm256_unpacklo_epi16((__m256i)a, _mm256_setzero_si256());
}

INLINE i32v widen_high_words(u16v a)
{
    return (i32v)_mm256_unpackhi_epi16((__m256i)a, _mm256_setzero_si256());
}

/* The packs saturate: to int16, and from int16 to uint8. */
INLINE i16v pack_lanes(i32v a, i32v b)
{
    return (i16v)_mm256_packs_epi32((__m256i)a, (__m256i)b);
}

INLINE i32v pack_words(i16v a, i16v b)
{
    return (i32v)_mm256_packus_epi16((__m256i)a, (__m256i)b);
}

/* To int8. */
INLINE u8v pack_signed_words(i16v a, i16v b)
{
    return (u8v)_mm256_packs_epi16((__m256i)a, (__m256i)b);
}

/* Within groups. An index is below 16, or has its top bit set and gives 0. */
INLINE i32v shuffle_bytes(i32v a, i32v indices)
{
    return (i32v)_mm256_shuffle_epi8((__m256i)a, (__m256i)indices);
}

/* Across the whole vector. */
INLINE i32v permute_lanes(i32v a, i32v indices)
{
    return (i32v)_mm256_permutevar8x32_epi32((__m256i)a, (__m256i)indices);
}

/* The low word of each lane of one, and the high word of the other. */
INLINE i32v join_words(i32v low, i32v high)
{
    return (i32v)_mm256_blend_epi16((__m256i)low, (__m256i)high, 0xAA);
}

INLINE i16v load_bytes_as_words(const uint8_t *bytes)
{
    return (i16v)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)bytes));
}

/* The same 16 bytes in each group. */
INLINE i32v load_repeated_group(const uint8_t *bytes)
{
    return (i32v)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)bytes));
}

/* Four bytes from each offset. */
INLINE i32v gather(const uint8_t *table, i32v offsets)
{
    return (i32v)_mm256_i32gather_epi32((const int *)table, (__m256i)offsets, 1);
}

/* Rounded as magnitude() rounds. */
INLINE f32v hypotenuse(f32v x, f32v y)
{
    return _mm256_sqrt_ps(_mm256_fmadd_ps(x, x, y * y));
}

/* Each group of 16 bytes from, or to, `offset` in a row of its own: every `step`-th of `rows`. */
INLINE i32v load_groups(const uint8_t *const *rows, int step, ptrdiff_t offset)
{
    return (i32v)_mm256_loadu2_m128i((const __m128i *)(rows[step] + offset),
                                     (const __m128i *)(rows[0] + offset));
}

INLINE void store_groups(uint8_t *const *rows, int step, ptrdiff_t offset, i32v vector)
{
    _mm256_storeu2_m128i((__m128i *)(rows[step] + offset), (__m128i *)(rows[0] + offset),
                         (__m256i)vector);
}

#endif
