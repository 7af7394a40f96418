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
    int added_rows;
    const struct view *array; /* the source of every band, or NULL */
    bool shares_rows;         /* the bands are views of `kept`, rather than copies */
    int most_rows;            /* of a band's source */
    int kept_rows;            /* that there is room for */
    size_t band_bytes;        /* the memory of one band, with its result and that encoded */

    int next_line;
    int next_row; /* of those that come */
    int kept_top; /* the rows from here up to `next_row` are in `kept` */
    struct image kept;
    struct buffer kept_memory; /* outlasts stage_plan() and stage_close(), for the next picture */
    struct memo memos[NODE_MEMOS];
};

/* For the chain's `lines`. If `added_rows` is not 0, rows come through stage_add_rows(), at most so
 * many at a time. If it `reads_ahead`, it never has to drain. Takes no memory. The stage must not
 * move afterwards. */
void stage_plan(struct stage *stage, struct chain chain, struct interval lines, int band_lines,
                int added_rows, bool reads_ahead);

/* For a planned stage whose rows are all at hand, so that none is read or kept. */
void stage_use_array(struct stage *stage, const struct view *array);

/* Also for a stage that is zeroed. */
void stage_close(struct stage *stage);

/* Whether more rows would move those that the earlier bands share, so that those must end first. */
bool stage_must_drain(const struct stage *stage);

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
bool stage_cut_band(struct stage *stage, struct request *band, struct buffer *memory,
                    struct reader *reader, struct buffer *scratch, struct gpufilter_error *error);

#endif
