#include "codec/png/predict.h"

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2")))
#define AVX2_INLINE static inline __attribute__((target("avx2"), always_inline))

enum { VECTOR = 32 };

AVX2_INLINE __m256i load(const uint8_t *bytes)
{
    return _mm256_loadu_si256((const __m256i *)bytes);
}

/* Paeth's choice without leaving 8 bits. With the corner `down` below the higher neighbour and `up`
 * above the lower, both clamped at 0, it is the lower if 2 down <= up, the higher if 2 up <= down,
 * and else the corner. */
AVX2_INLINE __m256i paeth(__m256i left, __m256i above, __m256i corner)
{
    __m256i low = _mm256_min_epu8(left, above), high = _mm256_max_epu8(left, above);
    __m256i down = _mm256_subs_epu8(high, corner), up = _mm256_subs_epu8(corner, low);
    __m256i take_low = _mm256_cmpeq_epi8(_mm256_min_epu8(down, _mm256_subs_epu8(up, down)), down);
    __m256i take_high = _mm256_cmpeq_epi8(_mm256_min_epu8(up, _mm256_subs_epu8(down, up)), up);
    return _mm256_blendv_epi8(_mm256_blendv_epi8(corner, high, take_high), low, take_low);
}

/* The instruction rounds up, and PNG down. */
AVX2_INLINE __m256i average(__m256i left, __m256i above)
{
    __m256i odd = _mm256_and_si256(_mm256_xor_si256(left, above), _mm256_set1_epi8(1));
    return _mm256_sub_epi8(_mm256_avg_epu8(left, above), odd);
}

/* The differences from byte `x` on, which is past the first pixel. */
AVX2_INLINE __m256i differences(const struct row_and_above *pair, int x, enum predictor predictor)
{
    __m256i bytes = load(pair->row + x), left = load(pair->row + x - pair->channels);
    __m256i above = load(pair->above + x), corner = load(pair->above + x - pair->channels);
    switch (predictor) {
    case PREDICT_SUB:
        return _mm256_sub_epi8(bytes, left);
    case PREDICT_UP:
        return _mm256_sub_epi8(bytes, above);
    case PREDICT_AVERAGE:
        return _mm256_sub_epi8(bytes, average(left, above));
    case PREDICT_PAETH:
        return _mm256_sub_epi8(bytes, paeth(left, above, corner));
    default:
        return bytes;
    }
}

AVX2 static void filter(uint8_t *filtered, const struct row_and_above *pair,
                        enum predictor predictor)
{
    const struct row_and_above local = *pair; /* which the stores cannot alias */
    int last = local.size - VECTOR;
    struct row_and_above start = local;
    if (last >= local.channels) {
        start.size = local.channels;
        for (int x = local.channels; x < last; x += VECTOR)
            _mm256_storeu_si256((__m256i *)(filtered + x), differences(&local, x, predictor));
        _mm256_storeu_si256((__m256i *)(filtered + last), differences(&local, last, predictor));
    }
    _mm256_zeroupper();
    plain_predictors.filter(filtered, &start, predictor);
}

AVX2 static void cost(uint32_t costs[PREDICTOR_COUNT], const struct row_and_above *pair, int step)
{
    _Static_assert((int)COST_BLOCK == VECTOR, "a block is one vector");
    __m256i sums[PREDICTOR_COUNT] = {0};
    for (int x = pair->channels; x + VECTOR <= pair->size; x += step) {
#pragma GCC unroll 5
        for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
            __m256i sizes = _mm256_abs_epi8(differences(pair, x, predictor));
            sums[predictor] =
                _mm256_add_epi64(sums[predictor], _mm256_sad_epu8(sizes, _mm256_setzero_si256()));
        }
    }
    for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
        uint64_t parts[4];
        memcpy(parts, &sums[predictor], sizeof parts);
        costs[predictor] = parts[0] + parts[1] + parts[2] + parts[3];
    }
}

/* Unfiltering is serial along a row, but a row needs only to lag the one above by a pixel. So each
 * row gets one byte of a vector, and the vector sweeps across the rows as a diagonal front. Blocks
 * of 16 bytes a row are transposed on the way in and out. Rows 0 to 15 fill the lower half. */

enum { BLOCK = 16 };

AVX2_INLINE void transpose(__m256i vectors[BLOCK])
{
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        __m256i mixed[BLOCK];
#pragma GCC unroll 8
        for (int i = 0; i < BLOCK / 2; i++) {
            mixed[2 * i] = _mm256_unpacklo_epi8(vectors[i], vectors[i + BLOCK / 2]);
            mixed[2 * i + 1] = _mm256_unpackhi_epi8(vectors[i], vectors[i + BLOCK / 2]);
        }
#pragma GCC unroll 16
        for (int i = 0; i < BLOCK; i++)
            vectors[i] = mixed[i];
    }
}

struct front {
    /* Which rows have each predictor. Paeth gives None, Sub and Up if it is shown zeros in place of
     * the neighbours that these ignore. */
    __m256i uses_left, uses_above, is_paeth, is_average;
    /* The results, and what lay above them, for the last pixel's worth of steps; oldest first. */
    __m256i left[MAX_CHANNELS], corner[MAX_CHANNELS];
};

/* Restores one byte of each row. `top` is the byte above the first row's. */
AVX2_INLINE __m256i step(struct front *front, __m256i filtered, const uint8_t *top, int channels)
{
    __m256i left = front->left[0];
    __m256i before =
        _mm256_inserti128_si256(load(top - (BLOCK - 1)), _mm256_castsi256_si128(left), 1);
    __m256i above = _mm256_alignr_epi8(left, before, BLOCK - 1);
    __m256i guess =
        paeth(_mm256_and_si256(left, front->uses_left), _mm256_and_si256(above, front->uses_above),
              _mm256_and_si256(front->corner[0], front->is_paeth));
    guess = _mm256_or_si256(guess, _mm256_and_si256(average(left, above), front->is_average));
#pragma GCC unroll 4
    for (int i = 1; i < channels; i++) {
        front->left[i - 1] = front->left[i];
        front->corner[i - 1] = front->corner[i];
    }
    front->corner[channels - 1] = above;
    return front->left[channels - 1] = _mm256_add_epi8(filtered, guess);
}

AVX2_INLINE struct front start_front(const uint8_t predictors[UNFILTER_ROWS])
{
    __m256i all = load(predictors);
    __m256i is_paeth = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(PREDICT_PAETH));
    return (struct front){
        .uses_left =
            _mm256_or_si256(is_paeth, _mm256_cmpeq_epi8(all, _mm256_set1_epi8(PREDICT_SUB))),
        .uses_above =
            _mm256_or_si256(is_paeth, _mm256_cmpeq_epi8(all, _mm256_set1_epi8(PREDICT_UP))),
        .is_paeth = is_paeth,
        .is_average = _mm256_cmpeq_epi8(all, _mm256_set1_epi8(PREDICT_AVERAGE)),
    };
}

/* Zeroes what the rows read before their start, so that they enter it with zeros to the left. */
AVX2_INLINE void clear_unstarted(__m256i block[BLOCK], const uint8_t lags[UNFILTER_ROWS], int x)
{
    for (int i = 0; i < BLOCK; i++) {
        __m256i position = _mm256_set1_epi8((char)MIN(x + i, INT8_MAX));
        block[i] = _mm256_andnot_si256(_mm256_cmpgt_epi8(load(lags), position), block[i]);
    }
}

AVX2_INLINE void sweep(const struct image *rows, const uint8_t *filtered, int channels)
{
    int size = rows->width * channels;
    uint8_t predictors[UNFILTER_ROWS], lags[UNFILTER_ROWS];
    const uint8_t *from[UNFILTER_ROWS];
    uint8_t *to[UNFILTER_ROWS];
    for (int lane = 0; lane < UNFILTER_ROWS; lane++) {
        int y = MIN(lane, rows->height - 1); /* spare lanes are stored first, and overwritten */
        const uint8_t *row = filtered + (size_t)y * (1 + size);
        predictors[lane] = row[0];
        lags[lane] = y * channels;
        from[lane] = row + 1 - lags[lane];
        to[lane] = image_row(rows, y) - lags[lane];
    }
    struct front front = start_front(predictors);
    const uint8_t *top = image_row(rows, -1);
    int longest_lag = lags[UNFILTER_ROWS - 1];
    for (int x = 0; x < size + longest_lag; x += BLOCK) {
        __m256i block[BLOCK];
#pragma GCC unroll 16
        for (int i = 0; i < BLOCK; i++)
            block[i] = _mm256_loadu2_m128i((const __m128i *)(from[BLOCK + i] + x),
                                           (const __m128i *)(from[i] + x));
        transpose(block);
        if (x < longest_lag)
            clear_unstarted(block, lags, x);
#pragma GCC unroll 16
        for (int i = 0; i < BLOCK; i++)
            block[i] = step(&front, block[i], top + x + i, channels);
        transpose(block);
#pragma GCC unroll 16
        for (int i = BLOCK - 1; i >= 0; i--)
            _mm_storeu_si128((__m128i *)(to[BLOCK + i] + x), _mm256_extracti128_si256(block[i], 1));
#pragma GCC unroll 16
        for (int i = BLOCK - 1; i >= 0; i--)
            _mm_storeu_si128((__m128i *)(to[i] + x), _mm256_castsi256_si128(block[i]));
    }
}

AVX2 static void unfilter(const struct image *rows, const uint8_t *filtered)
{
    switch (layout_channels(rows->layout)) {
    case 1:
        sweep(rows, filtered, 1);
        break;
    case 2:
        sweep(rows, filtered, 2);
        break;
    case 3:
        sweep(rows, filtered, 3);
        break;
    default:
        sweep(rows, filtered, 4);
    }
}

const struct predictors avx2_predictors = {unfilter, filter, cost};
