/* Between pixels and filtered rows, in both directions. */
#ifndef KERNELS_PNG_ROWS_H
#define KERNELS_PNG_ROWS_H

#include "codec/png/predict.h"
#include "kernels/png/threads.h"

/* Without a branch: Paeth's guess is the only neighbour that is not hidden from it. */
ON_DEVICE int guess_byte(int predictor, int left, int above, int corner)
{
    int guess = paeth(predictor == PREDICT_SUB || predictor == PREDICT_PAETH ? left : 0,
                      predictor >= PREDICT_UP ? above : 0, predictor == PREDICT_PAETH ? corner : 0);
    return predictor == PREDICT_AVERAGE ? (left + above) / 2 : guess;
}

ON_DEVICE int byte_of(const uint32_t *words, int index)
{
    return (int)(words[index / 4] >> index % 4 * 8 & 255);
}

/* What a row's thread keeps from one group of pixels to the next. */
struct row_edge {
    uint32_t left, corner;
};

/* Restores the GPU_ROW_PIXELS pixels of row `y` from `x` on. `channels` is a constant. */
ON_DEVICE void unfilter_group(const struct png_decoding *decoding, int channels, int x, int y,
                              struct row_edge *edge)
{
    enum { MOST_WORDS = GPU_ROW_PIXELS * MAX_CHANNELS / 4 };
    const int words = GPU_ROW_PIXELS * channels / 4;
    uint32_t start = (uint32_t)y * (1 + decoding->stored.width * channels),
             at = start + 1 + x * channels;
    uint8_t *to = image_row(&decoding->stored, y) + x * channels;
    int predictor = READ_ONLY(decoding->filtered + start);
    uint32_t loaded[MOST_WORDS + 1], above[MOST_WORDS], pixels[MOST_WORDS];
    UNROLL
    for (int i = 0; i <= words; i++)
        loaded[i] = load_four(decoding->filtered + at / 4 * 4 + 4 * i);
    UNROLL
    for (int i = 0; i < words; i += 2) {
        uint64_t two = y > 0 ? load_word_written(to - decoding->stored.stride + 4 * i) : 0;
        above[i] = (uint32_t)two, above[i + 1] = (uint32_t)(two >> 32);
    }
    UNROLL
    for (int i = 0; i < words; i++)
        loaded[i] = low_bits_from(loaded[i], loaded[i + 1], 8 * at), pixels[i] = 0;
    struct row_edge before = *edge, after = {0, 0};
    if (x == 0)
        before = after;
    UNROLL
    for (int c = 0; c < channels; c++) {
        int left = byte_of(&before.left, c), corner = byte_of(&before.corner, c);
        UNROLL
        for (int i = c; i < 4 * words; i += channels) {
            left =
                (byte_of(loaded, i) + guess_byte(predictor, left, byte_of(above, i), corner)) & 255;
            corner = byte_of(above, i);
            pixels[i / 4] |= (uint32_t)left << i % 4 * 8;
        }
        after.left |= (uint32_t)left << 8 * c;
        after.corner |= (uint32_t)corner << 8 * c;
    }
    *edge = after;
    UNROLL
    for (int i = 0; i < words; i += 2)
        store_word(to + 4 * i, (uint64_t)pixels[i + 1] << 32 | pixels[i]);
    if (predictor >= PREDICTOR_COUNT)
        decoding->base.verdict->is_irregular = true;
}

/* A wavefront: each thread has a row, a step behind the thread above, and then the row
 * WAVEFRONT_THREADS further down. A picture stays in one thread block, so that none ever waits for
 * another. */
ON_DEVICE void unfilter_rows(const struct png_decoding *decoding, int channels)
{
    SHARED struct row_edge edges[WAVEFRONT_THREADS];
    int width = decoding->stored.width, height = decoding->stored.height;
    int groups = DIVIDE_UP(width, GPU_ROW_PIXELS), period = MAX(groups, (int)WAVEFRONT_THREADS);
    int steps =
        (height - 1) / WAVEFRONT_THREADS * period + (height - 1) % WAVEFRONT_THREADS + groups;
    for (int lap = 0, lead = 0; steps > 0; steps--) {
        EACH_OF (thread, WAVEFRONT_THREADS) {
            bool is_behind = thread > lead;
            int group = lead - thread + (is_behind ? period : 0),
                y = (lap - is_behind) * WAVEFRONT_THREADS + thread;
            if (group < groups && y >= 0 && y < height)
                unfilter_group(decoding, channels, group * GPU_ROW_PIXELS, y, &edges[thread]);
        }
        barrier();
        if (++lead == period)
            lead = 0, lap++;
    }
}

ON_DEVICE void unfilter_picture(const struct png_decoding *decoding)
{
    bool is_sound = !decoding->base.verdict->is_irregular &&
                    adler_of_sums(decoding->adler_sums[0], decoding->adler_sums[1],
                                  decoding->filtered_size) == decoding->adler;
    int channels = layout_channels(decoding->stored.layout);
    barrier();
    if (!is_sound)
        decoding->base.verdict->is_irregular = true;
    else if (channels == 1)
        unfilter_rows(decoding, 1);
    else if (channels == 2)
        unfilter_rows(decoding, 2);
    else if (channels == 3)
        unfilter_rows(decoding, 3);
    else
        unfilter_rows(decoding, 4);
}

ON_DEVICE void expand_pixel(const struct png_decoding *decoding, uint32_t index)
{
    const struct image *pixels = &decoding->base.pixels;
    int x = (int)(index % pixels->width), y = (int)(index / pixels->width);
    if (y >= pixels->height)
        return;
    int from = layout_channels(decoding->stored.layout), to = layout_channels(pixels->layout);
    uint32_t pixel = 0;
    for (int c = 0; c < from; c++)
        pixel |= (uint32_t)image_row(&decoding->stored, y)[x * from + c] << 8 * c;
    if (decoding->has_key)
        pixel |= (pixel == decoding->colours[0] ? 0 : 255U) << 8 * from;
    else if (pixel < (uint32_t)decoding->palette_size)
        pixel = decoding->colours[pixel];
    else
        decoding->base.verdict->is_irregular = true;
    for (int c = 0; c < to; c++)
        image_row(pixels, y)[x * to + c] = (uint8_t)(pixel >> 8 * c);
}

/* A byte's difference from its guess. */
ON_DEVICE int filtered_byte(const struct row_and_above *pair, int x, int predictor)
{
    bool is_first = x < pair->channels;
    int left = is_first ? 0 : READ_ONLY(pair->row + x - pair->channels);
    int corner = is_first ? 0 : READ_ONLY(pair->above + x - pair->channels);
    return (int8_t)(READ_ONLY(pair->row + x) -
                    guess_byte(predictor, left, READ_ONLY(pair->above + x), corner));
}

/* As the `cost` of struct predictors, with a lane for each byte of a block. */
ON_DEVICE void sum_costs(uint32_t costs[PREDICTOR_COUNT], const struct row_and_above *pair,
                         int step)
{
    UNROLL
    for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
        costs[predictor] = 0;
    EACH_LANE (lane) {
        uint32_t own[PREDICTOR_COUNT] = {0};
        for (int block = pair->channels; block + COST_BLOCK <= pair->size; block += step) {
            UNROLL
            for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
                own[predictor] += abs(filtered_byte(pair, block + lane, predictor));
        }
        UNROLL
        for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
            lanes_add(&costs[predictor], own[predictor]);
    }
}

ON_DEVICE void predict_row(const struct png_encoding *encoding, int y)
{
    const struct image *pixels = &encoding->base.pixels;
    int piece = y / encoding->piece_rows, within = y % encoding->piece_rows;
    const struct row_and_above pair = {image_row(pixels, y), image_row(pixels, y - (within > 0)),
                                       image_row_bytes(pixels), layout_channels(pixels->layout)};
    struct prediction best = {within > 0 ? PREDICT_PAETH : PREDICT_SUB, 0};
    enum predictor last = best.predictor;
    for (int step = first_cost_step(&pair); step > 0; step = next_cost_step(step, best)) {
        uint32_t costs[PREDICTOR_COUNT];
        sum_costs(costs, &pair, step);
        best = cheapest_prediction(costs, last);
    }
    uint8_t *to =
        encoding->filtered + (size_t)piece * encoding->room.filtered + within * (1 + pair.size);
    EACH_LANE (lane) {
        if (lane == 0)
            to[0] = (uint8_t)best.predictor;
        UNROLL_BY(4)
        for (int x = lane; x < pair.size; x += PNG_LANES)
            to[1 + x] = (uint8_t)filtered_byte(&pair, x, best.predictor);
    }
}

#endif
