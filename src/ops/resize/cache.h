/* The weights that a batch's pictures share. Their sizes repeat, and for a small picture whose
 * pixels a GPU filters, working the weights out is a third of the host's part. */
#ifndef OPS_RESIZE_CACHE_H
#define OPS_RESIZE_CACHE_H

#include "ops/resize/weights.h"

/* Starts zeroed. Any thread may use it without a lock, since nothing leaves it; once it is full,
 * plans have weights of their own. */
struct resize_cache {
    struct resize_plan *_Atomic plans[4096];
    _Atomic size_t bytes;
};

/* These take a NULL cache too. A plan that is found, or has been offered, may borrow from it. */
bool resize_cache_find(const struct resize_cache *cache, uint64_t key, struct resize_plan *plan);
void resize_cache_offer(struct resize_cache *cache, struct resize_plan *plan);

void resize_cache_free(struct resize_cache *cache);

#endif
