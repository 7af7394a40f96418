#include "batch/depot.h"

enum { SLAB_BYTES = 64 << 20, PARCEL_ALIGNMENT = 256, FREE_MEMORY_SHARE = 16 };

static struct slab *slab_with_room(struct depot *depot, const struct device *gpu, size_t size)
{
    struct slab *slab = depot->slabs;
    for (; slab < depot->slabs + depot->count; slab++)
        if (slab->used + size <= SLAB_BYTES)
            return slab;
    size_t most = MIN(MAX(gpu->free_bytes / FREE_MEMORY_SHARE / SLAB_BYTES, 1), DEPOT_SLABS);
    if ((size_t)depot->count == most || depot->is_refused)
        return NULL;
    slab->memory = gpu_allocate(gpu, SLAB_BYTES, &(struct gpufilter_error){0});
    depot->is_refused = !slab->memory;
    depot->count += !depot->is_refused;
    return slab->memory ? slab : NULL;
}

void *depot_take(struct depot *depot, const struct device *gpu, size_t size)
{
    if (size > SLAB_BYTES)
        return NULL;
    pthread_mutex_lock(&depot->lock);
    struct slab *slab = slab_with_room(depot, gpu, size);
    void *parcel = slab ? slab->memory + slab->used : NULL;
    if (slab) {
        slab->used += ROUND_UP(size, PARCEL_ALIGNMENT);
        slab->parcels++;
    }
    pthread_mutex_unlock(&depot->lock);
    return parcel;
}

void depot_give_back(struct depot *depot, const void *parcel)
{
    pthread_mutex_lock(&depot->lock);
    struct slab *slab = depot->slabs;
    while ((uintptr_t)parcel - (uintptr_t)slab->memory >= SLAB_BYTES)
        slab++;
    if (--slab->parcels == 0)
        slab->used = 0;
    pthread_mutex_unlock(&depot->lock);
}

void depot_free(struct depot *depot)
{
    for (int i = 0; i < depot->count; i++)
        gpu_free(depot->slabs[i].memory);
}
