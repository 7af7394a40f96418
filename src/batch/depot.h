/* GPU memory in which jobs' bytes wait for their group. Allocating there is slow and freeing stalls
 * the device, so parcels are cut from a few slabs, each of which serves again once it is empty.
 * Any thread may use it. */
#ifndef BATCH_DEPOT_H
#define BATCH_DEPOT_H

#include "device/device.h"

#include <pthread.h>

enum { DEPOT_SLABS = 32 };

struct depot {
    pthread_mutex_t lock;
    struct slab {
        uint8_t *memory;
        size_t used;
        int parcels;
    } slabs[DEPOT_SLABS];
    int count;
    bool is_refused; /* more memory, so that it does not ask again */
};

static inline struct depot depot_empty(void)
{
    return (struct depot){.lock = PTHREAD_MUTEX_INITIALIZER};
}

/* NULL where there is no room. It keeps to a small share of the GPU's memory. */
void *depot_take(struct depot *depot, const struct device *gpu, size_t size);
void depot_give_back(struct depot *depot, const void *parcel);

void depot_free(struct depot *depot);

#endif
