#include "codec/png/piece.h"

#include "codec/deflate/checksum.h"
#include "codec/png/predict.h"

static enum predictor choose_predictor(const struct predictors *predictors,
                                       const struct row_and_above *pair, enum predictor last,
                                       int level)
{
    if (level == 0)
        return PREDICT_NONE;
    struct prediction best = {last, 0};
    int step = level < 0 ? first_cost_step(pair) : MIN(first_cost_step(pair), COST_BLOCK);
    for (; step > 0; step = next_cost_step(step, best)) {
        uint32_t costs[PREDICTOR_COUNT];
        predictors->cost(costs, pair, step);
        best = cheapest_prediction(costs, last);
    }
    return best.predictor;
}

static void filter_rows(uint8_t *filtered, const struct image *rows, int level)
{
    const struct predictors *predictors = fastest_predictors();
    for (int y = 0; y < rows->height; y++) {
        const struct row_and_above pair = {image_row(rows, y), image_row(rows, MAX(y - 1, 0)),
                                           image_row_bytes(rows), layout_channels(rows->layout)};
        filtered[0] =
            choose_predictor(predictors, &pair, y > 0 ? PREDICT_PAETH : PREDICT_SUB, level);
        predictors->filter(filtered + 1, &pair, filtered[0]);
        filtered += 1 + pair.size;
    }
}

bool piece_compress(struct piece *piece, struct buffer *scratch, struct gpufilter_error *error)
{
    size_t size = filtered_size(&piece->rows);
    uint8_t *filtered = deflate_make_room(scratch, size, error);
    if (!filtered)
        return false;
    filter_rows(filtered, &piece->rows, piece->holds_codes ? 0 : piece->level);
    piece->adler = adler_update(ADLER_START, filtered, size);
    const struct deflate_job job = {filtered, (int)size, 1 + image_row_bytes(&piece->rows),
                                    .is_last = piece->is_last};
    return deflate_at_level(&piece->output, &job, piece->level, scratch, error);
}
