/* The predictors with a byte in each lane. Each layer includes it once. */
#ifndef CODEC_PNG_PREDICT_KERNELS_H
#define CODEC_PNG_PREDICT_KERNELS_H

#include "codec/png/predict.h"

/* Paeth's choice without leaving 8 bits. With the corner `down` below the higher neighbour and `up`
 * above the lower, both clamped at 0, it is the lower if 2 down <= up, the higher if 2 up <= down,
 * and else the corner. */
INLINE u8v paeth_lanes(u8v left, u8v above, u8v corner)
{
    u8v low = min_bytes(left, above), high = max_bytes(left, above);
    u8v down = subtract_saturated(high, corner), up = subtract_saturated(corner, low);
    return choose_up_to(down, subtract_saturated(up, down), low,
                        choose_up_to(up, subtract_saturated(down, up), high, corner));
}

/* The differences from byte `x` on, which is past the first pixel. */
INLINE u8v differences(const struct row_and_above *pair, int x, enum predictor predictor)
{
    u8v bytes = (u8v)load(pair->row + x), left = (u8v)load(pair->row + x - pair->channels);
    u8v above = (u8v)load(pair->above + x), corner = (u8v)load(pair->above + x - pair->channels);
    switch (predictor) {
    case PREDICT_SUB:
        return bytes - left;
    case PREDICT_UP:
        return bytes - above;
    case PREDICT_AVERAGE:
        return bytes - average(left, above);
    case PREDICT_PAETH:
        return bytes - paeth_lanes(left, above, corner);
    default:
        return bytes;
    }
}

KERNEL void filter(uint8_t *filtered, const struct row_and_above *pair, enum predictor predictor)
{
    const struct row_and_above local = *pair; /* which the stores cannot alias */
    int last = local.size - VECTOR_BYTES;
    struct row_and_above start = local;
    start.size = last >= local.channels ? local.channels : local.size;
    plain_predictors.filter(filtered, &start, predictor);
    if (last < local.channels)
        return;
    for (int x = local.channels; x < last; x += VECTOR_BYTES)
        store(filtered + x, (i32v)differences(&local, x, predictor));
    store(filtered + last, (i32v)differences(&local, last, predictor));
}

KERNEL void cost(uint32_t costs[PREDICTOR_COUNT], const struct row_and_above *pair, int step)
{
    _Static_assert(COST_BLOCK % VECTOR_BYTES == 0, "a block is whole vectors");
    i32v sums[PREDICTOR_COUNT] = {0};
    for (int block = pair->channels; block + COST_BLOCK <= pair->size; block += step) {
        UNROLLED
        for (int x = 0; x < COST_BLOCK; x += VECTOR_BYTES) {
            UNROLLED
            for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
                sums[predictor] =
                    add_magnitudes(sums[predictor], differences(pair, block + x, predictor));
        }
    }
    for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
        uint32_t lanes[LANES];
        store(lanes, sums[predictor]);
        costs[predictor] = 0;
        for (int i = 0; i < LANES; i++)
            costs[predictor] += lanes[i];
    }
}

/* Unfiltering is serial along a row, but a row needs only to lag the one above by a pixel. So each
 * row gets one byte of a vector, and the vector sweeps across the rows as a diagonal front. Blocks
 * of 16 bytes a row are transposed on the way in and out. Rows 0 to 15 fill the first group. */

enum { BLOCK = 16, FRONT_ROWS = VECTOR_BYTES };

#define WHOLE_BLOCK _Pragma("GCC unroll 16")

INLINE void transpose(u8v vectors[BLOCK])
{
    UNROLLED
    for (int round = 0; round < 4; round++) {
        u8v mixed[BLOCK];
        UNROLLED
        for (int i = 0; i < BLOCK / 2; i++) {
            mixed[2 * i] = zip_low_bytes((i32v)vectors[i], (i32v)vectors[i + BLOCK / 2]);
            mixed[2 * i + 1] = zip_high_bytes((i32v)vectors[i], (i32v)vectors[i + BLOCK / 2]);
        }
        WHOLE_BLOCK
        for (int i = 0; i < BLOCK; i++)
            vectors[i] = mixed[i];
    }
}

struct front {
    /* Which rows have each predictor. Paeth gives None, Sub and Up if it is shown zeros in place of
     * the neighbours that these ignore. */
    u8v uses_left, uses_above, is_paeth, is_average;
    /* The results, and what lay above them, for the last pixel's worth of steps; oldest first. */
    u8v left[MAX_CHANNELS], corner[MAX_CHANNELS];
};

/* Restores one byte of each row. `top` is the byte above the first row's. */
INLINE u8v step(struct front *front, u8v filtered, const uint8_t *top, int channels)
{
    u8v left = front->left[0], above = shift_in(left, top);
    u8v guess = paeth_lanes(left & front->uses_left, above & front->uses_above,
                            front->corner[0] & front->is_paeth);
    guess |= average(left, above) & front->is_average;
    UNROLLED
    for (int i = 1; i < channels; i++) {
        front->left[i - 1] = front->left[i];
        front->corner[i - 1] = front->corner[i];
    }
    front->corner[channels - 1] = above;
    return front->left[channels - 1] = filtered + guess;
}

INLINE struct front start_front(const uint8_t predictors[FRONT_ROWS])
{
    u8v all = (u8v)load(predictors), is_paeth = (u8v)(all == PREDICT_PAETH);
    return (struct front){.uses_left = is_paeth | (u8v)(all == PREDICT_SUB),
                          .uses_above = is_paeth | (u8v)(all == PREDICT_UP),
                          .is_paeth = is_paeth,
                          .is_average = (u8v)(all == PREDICT_AVERAGE)};
}

/* Zeroes what the rows read before their start, so that they enter it with zeros to the left. */
INLINE void clear_unstarted(u8v block[BLOCK], const uint8_t lags[FRONT_ROWS], int x)
{
    for (int i = 0; i < BLOCK; i++)
        block[i] &= (u8v)((u8v)load(lags) <= (uint8_t)(x + i));
}

/* From the last row up, so that spare lanes are overwritten. */
INLINE void store_block(uint8_t *const rows[FRONT_ROWS], int x, const u8v block[BLOCK])
{
    typedef uint8_t group __attribute__((vector_size(BLOCK)));
    UNROLLED
    for (int g = GROUPS - 1; g >= 0; g--) {
        WHOLE_BLOCK
        for (int i = BLOCK - 1; i >= 0; i--) {
            union {
                u8v whole;
                group groups[GROUPS];
            } vector = {block[i]};
            group bytes = vector.groups[g];
            memcpy(rows[g * BLOCK + i] + x, &bytes, sizeof bytes);
        }
    }
}

/* Up to FRONT_ROWS rows from `first` on. */
INLINE void sweep(const struct image *rows, const uint8_t *filtered, int first, int channels)
{
    int size = rows->width * channels;
    uint8_t predictors[FRONT_ROWS], lags[FRONT_ROWS];
    const uint8_t *from[FRONT_ROWS];
    uint8_t *to[FRONT_ROWS];
    for (int lane = 0; lane < FRONT_ROWS; lane++) {
        int y = MIN(first + lane, rows->height - 1);
        const uint8_t *row = filtered + (size_t)y * (1 + size);
        predictors[lane] = row[0];
        lags[lane] = (y - first) * channels;
        from[lane] = row + 1 - lags[lane];
        to[lane] = image_row(rows, y) - lags[lane];
    }
    struct front front = start_front(predictors);
    const uint8_t *top = image_row(rows, first - 1);
    int longest_lag = lags[FRONT_ROWS - 1];
    for (int x = 0; x < size + longest_lag; x += BLOCK) {
        u8v block[BLOCK];
        WHOLE_BLOCK
        for (int i = 0; i < BLOCK; i++)
            block[i] = (u8v)load_groups(from + i, BLOCK, x);
        transpose(block);
        if (x < longest_lag)
            clear_unstarted(block, lags, x);
        WHOLE_BLOCK
        for (int i = 0; i < BLOCK; i++)
            block[i] = step(&front, block[i], top + x + i, channels);
        transpose(block);
        store_block(to, x, block);
    }
}

KERNEL void unfilter(const struct image *rows, const uint8_t *filtered)
{
    int channels = layout_channels(rows->layout);
    for (int first = 0; first < rows->height; first += FRONT_ROWS) {
        if (channels == 1)
            sweep(rows, filtered, first, 1);
        else if (channels == 2)
            sweep(rows, filtered, first, 2);
        else if (channels == 3)
            sweep(rows, filtered, first, 3);
        else
            sweep(rows, filtered, first, 4);
    }
}

#endif
