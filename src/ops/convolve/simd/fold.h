/* Prepares the folded column pass of the separable path. */
#ifndef OPS_CONVOLVE_SIMD_FOLD_H
#define OPS_CONVOLVE_SIMD_FOLD_H

#include "ops/convolve/simd/strip.h"

/* Whether a folded column pass can serve this task, and is quicker. */
bool task_suits_folding(const struct convolve_task *task);

struct fold fold_place(const struct taps *column, struct arena *arena);

/* Lists the ring's slots from its oldest on. */
void fold_follow_ring(struct fold *fold, const struct ring *ring);

#endif
