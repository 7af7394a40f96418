/* What can be told of a filter's results from its steps alone. */
#ifndef OPS_TRAITS_H
#define OPS_TRAITS_H

#include "ops/filter.h"

static inline bool is_coloured(const uint8_t colour[3])
{
    return colour[0] != colour[1] || colour[1] != colour[2];
}

/* Of the step's result, for a picture in `layout`. With `may_add_colour`, grey becomes RGB where
 * the step brings a colour to it; otherwise it gets that colour's luma. */
enum gpufilter_layout step_layout(const struct filter *filter, const struct step *step,
                                  enum gpufilter_layout layout, bool may_add_colour);

/* Likewise through all the steps. */
enum gpufilter_layout steps_layout(const struct filter *filter, enum gpufilter_layout layout,
                                   bool may_add_colour);

bool filter_has_step(const struct filter *filter, enum step_kind kind);

/* Whether every pixel of a result is one of the input's, so that samples may stand for anything. */
bool filter_only_moves_pixels(const struct filter *filter);

/* Whether a picture of only black and white gives another. */
bool filter_keeps_bilevel(const struct filter *filter);

/* Whether it is taken to hide something: it has a detector's boxes, fills or pixelates, or gives
 * regions more than a slight blur. */
bool filter_hides(const struct filter *filter);

#endif
