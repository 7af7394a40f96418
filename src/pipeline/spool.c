#include "pipeline/spool.h"

#include "common.h"

#include <stdlib.h>
#include <string.h>

/* From about half this size, a system call of its own costs less than the copy. */
enum { SPOOL_BYTES = 32 << 10 };

static bool keep(struct spool *spool, const void *data, size_t size, struct gpufilter_error *error)
{
    if (spool->size + size > spool->capacity) {
        size_t capacity = MAX(2 * (spool->size + size), (size_t)SPOOL_BYTES);
        uint8_t *larger = realloc(spool->data, capacity);
        if (!larger)
            return FAIL_NO_MEMORY(error);
        spool->data = larger;
        spool->capacity = capacity;
    }
    memcpy(spool->data + spool->size, data, size);
    spool->size += size;
    return true;
}

static bool spool_write(void *context, const void *data, size_t size, struct gpufilter_error *error)
{
    struct spool *spool = context;
    if (size == 0)
        return true;
    if (!spool->output || spool->size + size <= SPOOL_BYTES)
        return keep(spool, data, size, error);
    if (!spool_flush(spool, error))
        return false;
    return size < SPOOL_BYTES / 2 ? keep(spool, data, size, error)
                                  : output_write(spool->output, data, size, error);
}

struct sink spool_sink(struct spool *spool)
{
    return (struct sink){spool_write, spool};
}

bool spool_flush(struct spool *spool, struct gpufilter_error *error)
{
    size_t size = spool->size;
    spool->size = 0;
    return output_write(spool->output, spool->data, size, error);
}

void spool_free(struct spool *spool)
{
    free(spool->data);
}
