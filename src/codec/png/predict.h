/* PNG's row filters, here called predictors: a byte is stored as its difference from a guess made
 * from the same channel of the pixels to the left, above, and above left. */
#ifndef CODEC_PNG_PREDICT_H
#define CODEC_PNG_PREDICT_H

#include "base/image.h"

#include <stdlib.h>

enum predictor {
    PREDICT_NONE,
    PREDICT_SUB,
    PREDICT_UP,
    PREDICT_AVERAGE,
    PREDICT_PAETH,
    PREDICTOR_COUNT
};

PORTABLE int paeth(int left, int above, int corner)
{
    int from_left = abs(above - corner), from_above = abs(left - corner);
    int from_corner = abs(left + above - 2 * corner);
    int other = from_above <= from_corner ? above : corner;
    return from_left <= MIN(from_above, from_corner) ? left : other;
}

/* The rows that are unfiltered at once, and the bytes that this may touch beside them: the last
 * row lags 31 pixels of 4 bytes, and a vector adds 32. */
enum { UNFILTER_ROWS = 32, UNFILTER_MARGIN = 192 };

/* Restores up to UNFILTER_ROWS rows from `filtered`, where each follows its valid predictor byte.
 * Row -1 of `rows` is the row above. `filtered` as a whole, and each of `rows`, needs a margin on
 * both sides. */
typedef void unfilter_function(const struct image *rows, const uint8_t *filtered);

/* A row that is being written. */
struct row_and_above {
    const uint8_t *row, *above;
    int size, channels;
};

/* Costs are sampled in blocks of this many bytes. */
enum { COST_BLOCK = 32 };

struct prediction {
    enum predictor predictor;
    uint32_t cost;
};

/* The one with the smallest differences, up to `last`, as the PNG specification suggests. */
PORTABLE struct prediction cheapest_prediction(const uint32_t costs[PREDICTOR_COUNT],
                                               enum predictor last)
{
    struct prediction best = {PREDICT_NONE, costs[PREDICT_NONE]};
    for (int other = PREDICT_SUB; other < PREDICTOR_COUNT; other++)
        if (other <= (int)last && costs[other] < best.cost)
            best.predictor = (enum predictor)other, best.cost = costs[other];
    return best;
}

/* The fast encoder sums the costs of one block in eight, and of all if it sees too little there.
 * These give the `step` of each sum in turn, and then 0. A row without a block takes the last
 * predictor. */
PORTABLE int first_cost_step(const struct row_and_above *pair)
{
    return pair->size < pair->channels + COST_BLOCK ? 0 : 8 * COST_BLOCK;
}

PORTABLE int next_cost_step(int step, struct prediction best)
{
    enum { TELLING_COST = 512 };
    return step > COST_BLOCK && best.cost < TELLING_COST ? COST_BLOCK : 0;
}

/* Every implementation gives the same results. */
struct predictors {
    unfilter_function *unfilter;
    /* Stores the row's `size` differences. */
    void (*filter)(uint8_t *filtered, const struct row_and_above *pair, enum predictor predictor);
    /* Sums each predictor's absolute differences over the whole blocks that start at the second
     * pixel and every `step` bytes from there. */
    void (*cost)(uint32_t costs[PREDICTOR_COUNT], const struct row_and_above *pair, int step);
};

extern const struct predictors plain_predictors;
extern const struct predictors avx2_predictors; /* under HAVE_X86_SIMD */
extern const struct predictors neon_predictors; /* under HAVE_NEON */

const struct predictors *fastest_predictors(void);

#endif
