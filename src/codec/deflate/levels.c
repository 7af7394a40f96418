#include "codec/deflate/levels.h"

#include "base/common.h"

#include <zlib.h>

enum {
    /* Each piece starts without history, which costs size. A fast one still fits the L2 cache. */
    FAST_PIECE_BYTES = 1 << 19,
    ZLIB_PIECE_BYTES = 1 << 20,
    /* A piece's first row has none above it, and so compresses worse. */
    MIN_PIECE_ROWS = 8,
    MAX_PIECE_BYTES = 1 << 23, /* which overrides that, for the sake of memory */
};

const double deflate_cost_by_level[10] = {0.5, 15, 16, 29, 41, 55, 120, 160, 460, 600};

int piece_rows(int row_bytes, int level)
{
    int rows = (level < 0 ? FAST_PIECE_BYTES : ZLIB_PIECE_BYTES) / row_bytes;
    return MAX(rows, MIN(MIN_PIECE_ROWS, MAX_PIECE_BYTES / row_bytes));
}

/* Deflate with a window of 32 KiB. The second byte only hints at the level. */
uint8_t *zlib_write_header(uint8_t *output, int level)
{
    *output++ = 0x78;
    *output++ = level < 2 ? 0x01 : 0x9c;
    return output;
}

uint8_t *deflate_make_room(struct buffer *scratch, size_t size, struct gpufilter_error *error)
{
    size_t workspace_size = size >= MIN_FAST_BYTES ? deflate_workspace_size() : 0;
    if (!buffer_reserve(scratch, workspace_size + size, error))
        return NULL;
    return (uint8_t *)scratch->data + workspace_size;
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
static bool deflate_with_zlib(uint8_t **output, const struct deflate_job *job, int level,
                              struct gpufilter_error *error)
{
    enum { MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (uint8_t *)job->data,
                       .avail_in = job->size,
                       .next_out = *output,
                       .avail_out = deflated_bound(job->size)};
    if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_FILTERED) != Z_OK)
        return FAIL_NO_MEMORY(error);
    prefer_long_matches(&stream, level);
    int status = deflate(&stream, job->is_last ? Z_FINISH : Z_SYNC_FLUSH);
    *output = stream.next_out;
    deflateEnd(&stream);
    return (status == (job->is_last ? Z_STREAM_END : Z_OK) && stream.avail_out > 0) ||
           FAIL(error, GPUFILTER_FAILED, "zlib cannot compress the rows: %s", zError(status));
}

bool deflate_at_level(uint8_t **output, const struct deflate_job *job, int level,
                      struct buffer *scratch, struct gpufilter_error *error)
{
    if (level >= 0 || job->size < MIN_FAST_BYTES)
        return deflate_with_zlib(output, job, level, error);
    *output = deflate_fast(*output, job, scratch->data);
    return true;
}
