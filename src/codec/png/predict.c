#include "codec/png/predict.h"

#include "base/processor.h"

/* The guess for byte `x` of the row. */
static inline int predict(const struct row_and_above *pair, int x, enum predictor predictor)
{
    bool first_pixel = x < pair->channels;
    int left = first_pixel ? 0 : pair->row[x - pair->channels];
    switch (predictor) {
    case PREDICT_SUB:
        return left;
    case PREDICT_UP:
        return pair->above[x];
    case PREDICT_AVERAGE:
        return (left + pair->above[x]) / 2;
    case PREDICT_PAETH:
        return paeth(left, pair->above[x], first_pixel ? 0 : pair->above[x - pair->channels]);
    default:
        return 0;
    }
}

/* The loops over the predictors are unrolled, so that each gets an inner loop of its own. */

static void unfilter(const struct image *rows, const uint8_t *filtered)
{
    for (int y = 0; y < rows->height; y++) {
        uint8_t *row = image_row(rows, y);
        const struct row_and_above pair = {row, image_row(rows, y - 1), image_row_bytes(rows),
                                           layout_channels(rows->layout)};
        int chosen = *filtered++;
#pragma GCC unroll 5
        for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
            for (int x = 0; predictor == chosen && x < pair.size; x++)
                row[x] = filtered[x] + predict(&pair, x, predictor);
        filtered += pair.size;
    }
}

static void filter(uint8_t *filtered, const struct row_and_above *pair, enum predictor chosen)
{
    const struct row_and_above local = *pair; /* which the stores cannot alias */
#pragma GCC unroll 5
    for (enum predictor predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
        for (int x = 0; predictor == chosen && x < local.size; x++)
            filtered[x] = local.row[x] - predict(&local, x, predictor);
}

static void cost(uint32_t costs[PREDICTOR_COUNT], const struct row_and_above *pair, int step)
{
#pragma GCC unroll 5
    for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
        uint32_t sum = 0;
        for (int block = pair->channels; block + COST_BLOCK <= pair->size; block += step)
            for (int x = block; x < block + COST_BLOCK; x++)
                sum += abs((int8_t)(pair->row[x] - predict(pair, x, predictor)));
        costs[predictor] = sum;
    }
}

const struct predictors plain_predictors = {unfilter, filter, cost};

const struct predictors *fastest_predictors(void)
{
#if defined HAVE_X86_SIMD
    return avx2_unusable() ? &plain_predictors : &avx2_predictors;
#elif defined HAVE_NEON
    return &neon_predictors;
#else
    return &plain_predictors;
#endif
}
