#include "ops/resize/cache.h"

#include "base/hash.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A larger table's picture takes far longer than its weights. */
enum { MAX_TABLE_BYTES = 64 << 10, MAX_BYTES = 16 << 20, PLACES_TRIED = 4 };

static size_t place_of(const struct resize_cache *cache, uint64_t key, int attempt)
{
    return (hash_mix(0, key) + attempt) % COUNT_OF(cache->plans);
}

bool resize_cache_find(const struct resize_cache *cache, uint64_t key, struct resize_plan *plan)
{
    for (int i = 0; cache && i < PLACES_TRIED; i++) {
        const struct resize_plan *kept = cache->plans[place_of(cache, key, i)];
        if (kept && kept->key == key) {
            *plan = *kept;
            return true;
        }
    }
    return false;
}

void resize_cache_offer(struct resize_cache *cache, struct resize_plan *plan)
{
    bool has_room = cache && plan->size <= MAX_TABLE_BYTES && cache->bytes < MAX_BYTES;
    struct resize_plan *kept = has_room ? malloc(sizeof *kept) : NULL;
    if (!kept)
        return;
    *kept = *plan;
    kept->is_borrowed = true;
    for (int i = 0; i < PLACES_TRIED; i++) {
        struct resize_plan *none = NULL;
        if (atomic_compare_exchange_strong(&cache->plans[place_of(cache, plan->key, i)], &none,
                                           kept)) {
            cache->bytes += plan->size;
            plan->is_borrowed = true;
            return;
        }
    }
    free(kept);
}

void resize_cache_free(struct resize_cache *cache)
{
    for (int i = 0; cache->bytes > 0 && i < COUNT_OF(cache->plans); i++) {
        struct resize_plan *kept = cache->plans[i];
        if (kept)
            free(kept->memory);
        free(kept);
    }
}
