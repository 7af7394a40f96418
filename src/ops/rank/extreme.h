/* The minimum or maximum of a window, from the extremes of a few runs of bytes at a time. */
#ifndef OPS_RANK_EXTREME_H
#define OPS_RANK_EXTREME_H

#include "ops/rank/rank.h"

enum { MAX_RUNS_FOLDED = 4 };

/* Sets each of `length` bytes to the extreme of those at its place in `count` runs. `out` may be
 * one of the runs, but overlaps none otherwise. As many bytes at `upcoming` may be prefetched. */
typedef void run_folder(uint8_t *out, const uint8_t *const *runs, int count, int length,
                        bool is_maximum, const uint8_t *upcoming);

bool extreme_run(run_folder *fold, struct queue *queue, const struct task *task,
                 struct gpufilter_error *error);

/* How many bytes the folds read for each sample of the result. */
double extreme_reads(const struct node *node);

#endif
