/* The NEON layer under the SIMD kernels, for little-endian AArch64. avx2.h describes the
 * operations. A vector is one group. */
#ifndef BASE_SIMD_NEON_H
#define BASE_SIMD_NEON_H

#include <arm_neon.h>

#define VECTOR_BYTES 16
#define SIMD_TARGET /* every such processor has it */
#include "base/simd/vectors.h"

INLINE i32v shuffle_bytes(i32v a, i32v indices)
{
    return (i32v)vqtbl1q_u8((uint8x16_t)a, (uint8x16_t)indices);
}

/* Most are constant, and change nothing within one group; __builtin_shuffle() lets gcc see that. */
INLINE i32v permute_lanes(i32v a, i32v indices)
{
#ifndef __clang__
    return __builtin_shuffle(a, indices);
#else
    return shuffle_bytes(a, (indices & 3) * 0x04040404 + 0x03020100);
#endif
}

/* The lanes' low words, and then their high ones. */
INLINE int16x8_t unzip_words(i32v pairs)
{
    return (int16x8_t)shuffle_bytes(pairs, (i32v){0x05040100, 0x0d0c0908, 0x07060302, 0x0f0e0b0a});
}

/* Callers use an operand several times, and the compiler then unzips it once. */
INLINE i32v dot_add(i32v sum, i32v pairs, i32v taps)
{
    int16x8_t a = unzip_words(pairs), b = unzip_words(taps);
    return vmlal_high_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), a, b);
}

INLINE u16v dot_bytes(u8v pairs, i32v weights)
{
    u16v first = (u16v)((i16v)((u16v)weights << 8) >> 8), second = (u16v)((i16v)weights >> 8);
    return ((u16v)pairs & 255) * first + ((u16v)pairs >> 8) * second;
}

INLINE i16v multiply_q15(i16v a, i16v b)
{
    return vqrdmulhq_s16(a, b);
}

INLINE u16v halve_up(u16v a)
{
    return vrshrq_n_u16(a, 1);
}

INLINE i32v min_lanes(i32v a, i32v b)
{
    return vminq_s32(a, b);
}

INLINE i32v max_lanes(i32v a, i32v b)
{
    return vmaxq_s32(a, b);
}

INLINE u8v min_bytes(u8v a, u8v b)
{
    return vminq_u8(a, b);
}

INLINE u8v max_bytes(u8v a, u8v b)
{
    return vmaxq_u8(a, b);
}

INLINE f32v min_floats(f32v a, f32v b)
{
    return vminq_f32(a, b);
}

INLINE f32v multiply_add(f32v a, f32v b, f32v c)
{
    return vfmaq_f32(c, a, b);
}

INLINE u8v add_where_above(u8v counts, u8v a, u8v b)
{
    return counts - (u8v)(a > b);
}

INLINE int count_negative_bytes(u8v a)
{
    return vaddvq_u8(a >> 7);
}

INLINE i32v abs_lanes(i32v a)
{
    return vabsq_s32(a);
}

INLINE u16v abs_words(u16v a)
{
    return (u16v)vabsq_s16((int16x8_t)a);
}

INLINE u8v zip_low_bytes(i32v a, i32v b)
{
    return vzip1q_u8((uint8x16_t)a, (uint8x16_t)b);
}

INLINE u8v zip_high_bytes(i32v a, i32v b)
{
    return vzip2q_u8((uint8x16_t)a, (uint8x16_t)b);
}

INLINE i32v zip_low_words(i32v a, i32v b)
{
    return (i32v)vzip1q_u16((uint16x8_t)a, (uint16x8_t)b);
}

INLINE i32v zip_high_words(i32v a, i32v b)
{
    return (i32v)vzip2q_u16((uint16x8_t)a, (uint16x8_t)b);
}

INLINE i32v zip_low_lanes(i32v a, i32v b)
{
    return vzip1q_s32(a, b);
}

INLINE i32v zip_high_lanes(i32v a, i32v b)
{
    return vzip2q_s32(a, b);
}

INLINE i32v widen_low_words(u16v a)
{
    return (i32v)vmovl_u16(vget_low_u16(a));
}

INLINE i32v widen_high_words(u16v a)
{
    return (i32v)vmovl_high_u16(a);
}

INLINE i16v pack_lanes(i32v a, i32v b)
{
    return vqmovn_high_s32(vqmovn_s32(a), b);
}

INLINE i32v pack_words(i16v a, i16v b)
{
    return (i32v)vqmovun_high_s16(vqmovun_s16(a), b);
}

INLINE u8v pack_signed_words(i16v a, i16v b)
{
    return (u8v)vqmovn_high_s16(vqmovn_s16(a), b);
}

INLINE i32v join_words(i32v low, i32v high)
{
    return choose(splat(0xFFFF), low, high);
}

INLINE i16v load_bytes_as_words(const uint8_t *bytes)
{
    return (i16v)vmovl_u8(vld1_u8(bytes));
}

INLINE i32v gather(const uint8_t *table, i32v offsets)
{
    int32_t lanes[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        memcpy(&lanes[i], table + offsets[i], sizeof *lanes);
    return (i32v){lanes[0], lanes[1], lanes[2], lanes[3]};
}

INLINE f32v hypotenuse(f32v x, f32v y)
{
    return vsqrtq_f32(multiply_add(x, x, y * y));
}

INLINE i32v load_groups(const uint8_t *const *rows, int step, ptrdiff_t offset)
{
    (void)step;
    return load(rows[0] + offset);
}

INLINE void store_groups(uint8_t *const *rows, int step, ptrdiff_t offset, i32v vector)
{
    (void)step;
    store(rows[0] + offset, vector);
}

#endif
