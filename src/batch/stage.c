#include "batch/stage.h"

#include <string.h>

static struct interval lines_from(const struct stage *stage, int line)
{
    return (struct interval){line, MIN(stage->band_lines, stage->end_line - line)};
}

/* Of the band that begins at `line`; none, past the last row, at the end. */
static struct interval rows_from(const struct stage *stage, int line)
{
    if (line >= stage->end_line)
        return (struct interval){stage->chain.input.height, 0};
    return chain_rows_for(&stage->chain, lines_from(stage, line));
}

/* `most_shared` is the most rows that a band has in common with the next. */
static void plan_kept_rows(struct stage *stage, int most_shared, bool reads_ahead)
{
    /* Room for this much beside a window makes draining rare. */
    enum { LEAST_SPARE_BYTES = 16 << 20 };
    struct shape input = stage->chain.input;
    bool is_mostly_halo = 2 * most_shared > stage->most_rows;
    /* A band with its two halos, and the copy of them for the next, may outweigh the picture. */
    bool outweighs = !stage->added_rows && input.height <= stage->most_rows + most_shared;
    stage->shares_rows = most_shared > 0 && (is_mostly_halo || outweighs);
    int least = stage->most_rows + stage->added_rows;
    int spare = MAX(most_shared, LEAST_SPARE_BYTES / (int)image_bytes(shape_rows(input, 1)));
    if (stage->shares_rows)
        stage->kept_rows = reads_ahead ? input.height : MIN(least + spare, input.height);
    else
        stage->kept_rows = stage->added_rows ? least : most_shared;
}

void stage_plan(struct stage *stage, struct chain chain, struct interval lines, int band_lines,
                int added_rows, bool reads_ahead)
{
    *stage = (struct stage){.chain = chain,
                            .band_lines = MIN(band_lines, lines.count),
                            .end_line = lines.first + lines.count,
                            .added_rows = added_rows,
                            .next_line = lines.first,
                            .kept_memory = stage->kept_memory,
                            .memos = {EMPTY_MEMO, EMPTY_MEMO}};
    if (chain_can_use_memos(&chain) && band_lines < lines.count)
        stage->chain.memos = stage->memos;
    int most_shared = 0, end = 0;
    for (int line = lines.first; line < stage->end_line; line += stage->band_lines) {
        struct interval rows = rows_from(stage, line);
        stage->most_rows = MAX(stage->most_rows, rows.count);
        most_shared = MAX(most_shared, end - rows.first);
        end = rows.first + rows.count;
    }
    plan_kept_rows(stage, most_shared, reads_ahead);
    size_t line_bytes =
        image_bytes(shape_rows(chain.output, chain.output.height)) / chain_lines(&chain);
    stage->band_bytes =
        image_bytes(shape_rows(chain.input, stage->shares_rows ? 0 : stage->most_rows)) +
        2 * line_bytes * stage->band_lines;
}

void stage_use_array(struct stage *stage, const struct view *array)
{
    stage->array = array;
    stage->shares_rows = false;
    stage->kept_rows = 0;
}

void stage_close(struct stage *stage)
{
    for (int i = 0; i < NODE_MEMOS; i++)
        memo_clear(&stage->memos[i]);
}

bool stage_must_drain(const struct stage *stage)
{
    struct interval rows = rows_from(stage, stage->next_line);
    int end = stage->added_rows
                  ? MIN(stage->next_row + stage->added_rows, stage->chain.input.height)
                  : rows.first + rows.count;
    return stage->shares_rows && end - stage->kept_top > stage->kept_rows;
}

static bool place_kept(struct stage *stage, struct gpufilter_error *error)
{
    stage->kept = shape_rows(stage->chain.input, stage->kept_rows);
    return image_place(&stage->kept, &stage->kept_memory, error);
}

bool stage_has_rows(const struct stage *stage)
{
    struct interval rows = rows_from(stage, stage->next_line);
    return !stage_has_ended(stage) && stage->next_row >= rows.first + rows.count;
}

/* Drops the kept rows that the next band does not need. Those of `fresh` that it does follow. */
static void keep_rows(struct stage *stage, const struct view *fresh)
{
    int top = MIN(rows_from(stage, stage->next_line).first, fresh->top + fresh->image.height);
    int from_kept = MAX(fresh->top - top, 0), first_fresh = MAX(top - fresh->top, 0);
    if (from_kept > 0 && top > stage->kept_top)
        memmove(stage->kept.pixels, image_row(&stage->kept, top - stage->kept_top),
                (size_t)stage->kept.stride * from_kept);
    if (first_fresh < fresh->image.height) {
        struct image from =
            image_rows(&fresh->image, first_fresh, fresh->image.height - first_fresh);
        struct image to = image_rows(&stage->kept, from_kept, from.height);
        image_copy(&to, &from);
    }
    stage->kept_top = top;
    stage->next_row = fresh->top + fresh->image.height;
}

bool stage_add_rows(struct stage *stage, const struct view *rows, struct gpufilter_error *error)
{
    if (!place_kept(stage, error))
        return false;
    /* The first rows that come need not be the picture's first. */
    if (!stage->shares_rows || stage_must_drain(stage) || stage->next_row == stage->kept_top) {
        keep_rows(stage, rows);
        return true;
    }
    struct image room = image_rows(&stage->kept, rows->top - stage->kept_top, rows->image.height);
    image_copy(&room, &rows->image);
    stage->next_row += room.height;
    return true;
}

/* Reads on up to row `end`. Those rows are of no use, but a file is checked whole. */
static bool skip_rows(struct stage *stage, int end, struct reader *reader, struct buffer *scratch,
                      struct gpufilter_error *error)
{
    enum { ROWS = 16 };
    while (stage->next_row < end) {
        struct image rows = shape_rows(stage->chain.input, MIN(end - stage->next_row, ROWS));
        if (!image_place(&rows, scratch, error) || !reader_read(reader, &rows, error))
            return false;
        stage->next_row += rows.height;
    }
    return true;
}

/* Fills what is left of `source`. */
static bool read_rows(struct stage *stage, const struct view *source, struct reader *reader,
                      struct gpufilter_error *error)
{
    int done = stage->next_row - source->top;
    if (done >= source->image.height)
        return true;
    struct image rows = image_rows(&source->image, done, source->image.height - done);
    stage->next_row += rows.height;
    return reader_read(reader, &rows, error);
}

/* Gives the band its own copy of its rows, to outlive its neighbours. */
static bool copy_source(struct stage *stage, struct view *source, struct reader *reader,
                        struct buffer *scratch, struct gpufilter_error *error)
{
    int kept = MIN(stage->next_row - source->top, source->image.height);
    if (kept > 0) {
        struct image rows = image_rows(&stage->kept, source->top - stage->kept_top, kept);
        image_copy(&source->image, &rows);
    }
    if (kept == source->image.height) {
        keep_rows(stage, &(struct view){.top = stage->next_row});
        return true;
    }
    if (!skip_rows(stage, source->top, reader, scratch, error) ||
        !read_rows(stage, source, reader, error))
        return false;
    keep_rows(stage, source);
    return true;
}

/* Before the next band is cut: reads its rows, unless they were added, into those that are kept. */
static bool share_source(struct stage *stage, struct view *source, struct reader *reader,
                         struct buffer *scratch, struct gpufilter_error *error)
{
    struct interval rows = rows_from(stage, stage->next_line);
    bool is_empty = stage->next_row == stage->kept_top;
    if (reader && (is_empty || stage_must_drain(stage))) {
        if (!skip_rows(stage, rows.first, reader, scratch, error))
            return false;
        keep_rows(stage, &(struct view){.top = stage->next_row});
    }
    *source = (struct view){image_rows(&stage->kept, 0, rows.first + rows.count - stage->kept_top),
                            .top = stage->kept_top};
    return read_rows(stage, source, reader, error);
}

bool stage_cut_band(struct stage *stage, struct request *band, struct buffer *memory,
                    struct reader *reader, struct buffer *scratch, struct gpufilter_error *error)
{
    const struct chain *chain = &stage->chain;
    struct interval lines = lines_from(stage, stage->next_line),
                    rows = rows_from(stage, lines.first);
    struct rectangle area = chain_area_of(chain, lines);
    *band = (struct request){
        .chain = chain,
        .destination = {shape_rows(chain->output, area.height), .left = area.x, .top = area.y}};
    band->destination.image.width = area.width;
    if (stage->array) {
        band->source = *stage->array;
        stage->next_line += lines.count;
        return true;
    }
    if (!place_kept(stage, error))
        return false;

    struct view *source = &band->source;
    if (stage->shares_rows && !share_source(stage, source, reader, scratch, error))
        return false;
    stage->next_line += lines.count;
    if (!stage->shares_rows) {
        /* Room for any band, so that it never has to grow. */
        *source =
            (struct view){.image = shape_rows(chain->input, stage->most_rows), .top = rows.first};
        if (!image_place(&source->image, memory, error))
            return false;
        source->image.height = rows.count;
        if (!copy_source(stage, source, reader, scratch, error))
            return false;
    }
    return !reader || !stage_has_ended(stage) ||
           skip_rows(stage, chain->input.height, reader, scratch, error);
}
