/* Cuts rows that come from the top into bands for a chain, each with the rows that it needs. For
 * one thread at a time. */
#ifndef BATCH_STAGE_H
#define BATCH_STAGE_H

#include "codec/codec.h"
#include "graph/runner.h"

struct stage {
    /* Fixed by stage_plan(). */
    struct chain chain; /* owns nothing */
    int band_lines, end_line;
    bool holds_source; /* the bands are views of the whole picture, rather than copies */
    int most_rows;     /* of a band's source */
    int kept_rows;     /* that there is room for */
    size_t band_bytes; /* the memory of one band, with its result and that encoded */

    int next_line;
    int next_row; /* of those that come */
    int kept_top; /* the rows from here up to `next_row` are in `kept` */
    struct image kept;
    struct buffer kept_memory; /* outlasts stage_plan(), for the next picture */
};

/* For the chain's `lines`. If `added_rows` is not 0, rows come through stage_add_rows(), at most so
 * many at a time. Takes no memory. */
void stage_plan(struct stage *stage, struct chain chain, struct interval lines, int band_lines,
                int added_rows);

static inline bool stage_has_ended(const struct stage *stage)
{
    return stage->next_line == stage->end_line;
}

/* Whether the rows that were added are enough for the next band. */
bool stage_has_rows(const struct stage *stage);

/* Only while they are not. */
bool stage_add_rows(struct stage *stage, const struct view *rows, struct gpufilter_error *error);

/* Sets up the next band, but for the memory of its destination. Its source is in `memory`, or the
 * stage's own. `reader` supplies any rows that were not added, and `scratch` takes those of no use.
 */
bool stage_cut_band(struct stage *stage, struct band *band, struct buffer *memory,
                    struct reader *reader, struct buffer *scratch, struct gpufilter_error *error);

#endif
