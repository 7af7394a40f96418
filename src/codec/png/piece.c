#include "codec/png/piece.h"

#include "codec/png/checksum.h"
#include "codec/png/predict.h"

#include <zlib.h>

enum {
    /* Each piece starts without history, which costs size. A fast one still fits the L2 cache. */
    FAST_PIECE_BYTES = 1 << 19,
    ZLIB_PIECE_BYTES = 1 << 20,
    /* A piece's first row has none above it, and so compresses worse. */
    MIN_PIECE_ROWS = 8,
    MAX_PIECE_BYTES = 1 << 23, /* which overrides that, for the sake of memory */
    /* Below this zlib takes no time either, and has shorter block headers. */
    MIN_FAST_BYTES = 1 << 12,
    /* The fast encoder chooses a predictor from one block in so many, if it sees enough there. */
    COST_SAMPLING = 8,
    TELLING_COST = 512,
};

int piece_rows(int row_bytes, int level)
{
    int rows = (level < 0 ? FAST_PIECE_BYTES : ZLIB_PIECE_BYTES) / row_bytes;
    return MAX(rows, MIN(MIN_PIECE_ROWS, MAX_PIECE_BYTES / row_bytes));
}

static enum predictor cheapest(const uint32_t costs[PREDICTOR_COUNT], enum predictor last)
{
    enum predictor best = PREDICT_NONE;
    for (enum predictor other = PREDICT_SUB; other <= last; other++)
        if (costs[other] < costs[best])
            best = other;
    return best;
}

/* The one with the smallest differences, up to `last`, as the PNG specification suggests. */
static enum predictor choose_predictor(const struct predictors *predictors,
                                       const struct row_and_above *pair, enum predictor last,
                                       int level)
{
    if (level == 0)
        return PREDICT_NONE;
    if (pair->size < pair->channels + COST_BLOCK)
        return last;
    uint32_t costs[PREDICTOR_COUNT];
    if (level < 0) {
        predictors->cost(costs, pair, COST_SAMPLING * COST_BLOCK);
        enum predictor best = cheapest(costs, last);
        if (costs[best] >= TELLING_COST)
            return best;
    }
    predictors->cost(costs, pair, COST_BLOCK);
    return cheapest(costs, last);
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

/* Levels 6 and 7 settle for a match of 128 bytes. Holding out for the longest wins back what flat
 * art loses at the start of each piece, and costs photos nothing, since they have no such matches.
 * The other two figures are zlib's own. */
static void prefer_long_matches(z_stream *stream, int level)
{
    enum { GOOD_MATCH = 8, LONGEST_MATCH = 258 };
    if (level == 6 || level == 7)
        deflateTune(stream, GOOD_MATCH, LONGEST_MATCH, LONGEST_MATCH, level == 6 ? 128 : 256);
}

/* With libpng's settings. To zlib, level -1 means its default. */
static bool deflate_with_zlib(struct piece *piece, uint8_t *filtered, size_t size,
                              struct gpufilter_error *error)
{
    enum { MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = filtered,
                       .avail_in = size,
                       .next_out = piece->output,
                       .avail_out = deflated_bound(size)};
    if (deflateInit2(&stream, piece->level, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_FILTERED) !=
        Z_OK)
        return FAIL_NO_MEMORY(error);
    prefer_long_matches(&stream, piece->level);
    int status = deflate(&stream, piece->is_last ? Z_FINISH : Z_SYNC_FLUSH);
    piece->output = stream.next_out;
    deflateEnd(&stream);
    return (status == (piece->is_last ? Z_STREAM_END : Z_OK) && stream.avail_out > 0) ||
           FAIL(error, GPUFILTER_FAILED, "zlib cannot compress the rows: %s", zError(status));
}

bool piece_compress(struct piece *piece, struct buffer *scratch, struct gpufilter_error *error)
{
    size_t size = filtered_size(&piece->rows);
    bool fast = piece->level < 0 && size >= MIN_FAST_BYTES;
    size_t workspace_size = fast ? deflate_workspace_size() : 0;
    if (!buffer_reserve(scratch, workspace_size + size, error))
        return false;
    uint8_t *filtered = (uint8_t *)scratch->data + workspace_size;
    filter_rows(filtered, &piece->rows, piece->level);
    piece->adler = adler_update(ADLER_START, filtered, size);
    if (!fast)
        return deflate_with_zlib(piece, filtered, size, error);
    const struct deflate_job job = {filtered, (int)size, 1 + image_row_bytes(&piece->rows),
                                    piece->is_last};
    piece->output = deflate_fast(piece->output, &job, scratch->data);
    return true;
}
