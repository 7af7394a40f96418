/* Looks up 64 codes at once and joins neighbours, so that the serial part goes by eights. */
#include "codec/deflate/literals.h"

#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vbmi,bmi2")))
#define INLINE static inline TARGET __attribute__((always_inline))

/* 256 bytes. */
struct table {
    __m512i quarters[4];
};

/* Strings of bits, one to a lane. */
struct strings {
    __m512i bits, lengths;
};

INLINE __m512i look_up(const struct table *table, __m512i bytes)
{
    const __m512i *quarters = table->quarters;
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes),
                                  _mm512_permutex2var_epi8(quarters[0], bytes, quarters[1]),
                                  _mm512_permutex2var_epi8(quarters[2], bytes, quarters[3]));
}

/* The low bytes of 64 words, after a shift. */
INLINE __m512i narrow(const uint16_t *words, int shift)
{
    __m256i first = _mm512_cvtepi16_epi8(_mm512_srli_epi16(_mm512_loadu_si512(words), shift));
    __m256i second = _mm512_cvtepi16_epi8(_mm512_srli_epi16(_mm512_loadu_si512(words + 32), shift));
    return _mm512_inserti64x4(_mm512_castsi256_si512(first), second, 1);
}

/* From lanes of 16 bits to lanes of 64. */
INLINE struct strings join_fours(__m512i bits, __m512i lengths)
{
    const __m512i low16 = _mm512_set1_epi32(UINT16_MAX), low32 = _mm512_set1_epi64(UINT32_MAX);
    __m512i first = _mm512_and_si512(lengths, low16);
    bits = _mm512_or_si512(_mm512_and_si512(bits, low16),
                           _mm512_sllv_epi32(_mm512_srli_epi32(bits, 16), first));
    first = _mm512_and_si512(_mm512_madd_epi16(lengths, _mm512_set1_epi16(1)), low32);
    bits = _mm512_or_si512(_mm512_and_si512(bits, low32),
                           _mm512_sllv_epi64(_mm512_srli_epi64(bits, 32), first));
    return (struct strings){bits, _mm512_sad_epu8(lengths, _mm512_setzero_si512())};
}

/* Writes lane 0 of each vector, then lane 1, and so on. */
INLINE void put_lanes(struct deflate_bits *writer, const struct strings *strings, int count)
{
    uint64_t bits[2][8], lengths[2][8];
    for (int i = 0; i < count; i++) {
        _mm512_storeu_si512(bits[i], strings[i].bits);
        _mm512_storeu_si512(lengths[i], strings[i].lengths);
    }
    /* Loading the lanes is faster than extracting them, which compilers would rather do. */
    __asm__("" : "+m"(bits), "+m"(lengths));
#pragma GCC unroll 8
    for (int lane = 0; lane < 8; lane++)
        for (int i = 0; i < count; i++)
            bits_put(writer, bits[i][lane], lengths[i][lane]);
}

TARGET struct deflate_bits literals_write_avx512(struct deflate_bits start, const struct code *code,
                                                 const uint8_t *data, size_t size)
{
    struct deflate_bits writer = start; /* which the stores cannot alias */
    struct table length_table, low_table, high_table;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        length_table.quarters[i] = _mm512_loadu_si512(code->lengths + 64 * i);
        low_table.quarters[i] = narrow(code->bits + 64 * i, 0);
        high_table.quarters[i] = narrow(code->bits + 64 * i, 8);
    }
    const __m512i zero = _mm512_setzero_si512();
    for (size_t i = 0; i < size; i += WIDE_LITERALS) {
        __m512i bytes = _mm512_loadu_si512(data + i), lengths = look_up(&length_table, bytes);
        __m512i low = look_up(&low_table, bytes), high = look_up(&high_table, bytes);
        /* Of each 16 bytes, the first 8 and the last 8. */
        struct strings a =
            join_fours(_mm512_unpacklo_epi8(low, high), _mm512_unpacklo_epi8(lengths, zero));
        struct strings b =
            join_fours(_mm512_unpackhi_epi8(low, high), _mm512_unpackhi_epi8(lengths, zero));
        /* Of each 8 bytes, the first 4 and the last 4. */
        const struct strings fours[2] = {
            {_mm512_unpacklo_epi64(a.bits, b.bits), _mm512_unpacklo_epi64(a.lengths, b.lengths)},
            {_mm512_unpackhi_epi64(a.bits, b.bits), _mm512_unpackhi_epi64(a.lengths, b.lengths)},
        };
        const struct strings eights = {
            _mm512_or_si512(fours[0].bits, _mm512_sllv_epi64(fours[1].bits, fours[0].lengths)),
            _mm512_add_epi64(fours[0].lengths, fours[1].lengths),
        };
        if (_mm512_cmpgt_epu64_mask(eights.lengths, _mm512_set1_epi64(MAX_UNFLUSHED_BITS)))
            put_lanes(&writer, fours, 2);
        else
            put_lanes(&writer, &eights, 1);
    }
    return writer;
}

bool literals_avx512_usable(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
           __builtin_cpu_supports("bmi2");
}
