#include "codec/png/piece.h"

#include "codec/png/checksum.h"
#include "codec/png/predict.h"

#include <zlib.h>

int piece_rows(int row_bytes, int level)
{
    int bytes = level < 0 ? 1 << 19 : 1 << 20;
    return MAX(bytes / row_bytes, 4);
}

static enum predictor choose_predictor(const struct predictors *predictors,
                                       const struct row_pair *pair, int step, bool has_above)
{
    uint32_t costs[PREDICTOR_COUNT];
    predictors->cost(costs, pair, pair->channels, step);
    enum predictor best = PREDICT_NONE;
    for (int other = PREDICT_SUB; other <= (has_above ? PREDICT_PAETH : PREDICT_SUB); other++)
        if (costs[other] < costs[best])
            best = other;
    return best;
}

static void filter_rows(uint8_t *filtered, const struct image *rows, int step)
{
    const struct predictors *predictors = fastest_predictors();
    for (int y = 0; y < rows->height; y++) {
        const struct row_pair pair = {image_row(rows, y), image_row(rows, MAX(y - 1, 0)),
                                      image_row_bytes(rows), layout_channels(rows->layout)};
        filtered[0] = choose_predictor(predictors, &pair, step, y > 0);
        predictors->filter(filtered + 1, &pair, filtered[0]);
        filtered += 1 + pair.size;
    }
}

bool piece_compress(struct piece *piece, struct buffer *scratch, struct gpufilter_error *error)
{
    size_t size = filtered_size(&piece->rows);
    if (!buffer_reserve(scratch, size, error))
        return false;
    filter_rows(scratch->data, &piece->rows, COST_BLOCK);
    piece->adler = adler_update(ADLER_START, scratch->data, size);
    z_stream stream = {.next_in = scratch->data,
                       .avail_in = size,
                       .next_out = piece->output,
                       .avail_out = deflated_bound(size)};
    if (deflateInit2(&stream, piece->level < 0 ? 1 : piece->level, Z_DEFLATED, -MAX_WBITS, 8,
                     Z_FILTERED) != Z_OK)
        return FAIL_NO_MEMORY(error);
    deflate(&stream, piece->is_last ? Z_FINISH : Z_SYNC_FLUSH);
    piece->output = stream.next_out;
    deflateEnd(&stream);
    return true;
}
