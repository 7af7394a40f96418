/* Tones as operations: a table of levels, which is either known beforehand or is made from a
 * statistic of the node's whole input. */
#ifndef OPS_TONE_TONE_H
#define OPS_TONE_TONE_H

#include "ops/operation.h"
#include "ops/tone/tiles.h"

enum { MAX_COLOURS = 3 };

struct table_plan {
    uint8_t levels[LEVELS];
    bool copies_alpha; /* the layout has alpha, and it passes unchanged */
};

/* What a statistic takes from the size of its picture. Unless it is CLAHE, that is one tile. */
struct statistic_rule {
    uint64_t limit; /* the samples that autocontrast cuts at each end; the most in a bin of CLAHE */
    struct tile_axis x, y;
};

struct statistic_plan {
    enum statistic_kind kind;
    int tiles;      /* along each axis */
    int histograms; /* of a tile: one of grey or luma, or MAX_COLOURS */
    struct statistic_rule rule;
    uint8_t after[LEVELS]; /* the tables that follow it; not for CLAHE */
};

/* The last two differ only in whether they mix colours. */
extern const struct operation table_operation, channel_statistic_operation,
    luma_statistic_operation;
extern const struct implementation table_scalar, statistic_scalar;
DECLARE_SIMD(table);
DECLARE_SIMD(statistic);

/* Adds no node where the one before can take the table in. */
bool plan_tone(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error);
bool plan_statistic(struct node_list *list, const struct filter *filter, const struct step *step,
                    struct gpufilter_error *error);

/* Fails for ink, which has no tones. */
bool check_tone_layout(const struct node_list *list, struct gpufilter_error *error);

static inline const struct table_plan *table_plan_of(const struct node *node)
{
    return (const struct table_plan *)node->plan;
}

static inline const struct statistic_plan *statistic_plan_of(const struct node *node)
{
    return (const struct statistic_plan *)node->plan;
}

#endif
