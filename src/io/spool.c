#include "io/spool.h"

#include <stdlib.h>

/* From about half this size, a system call of its own costs less than the copy. */
enum { SPOOL_BYTES = 32 << 10 };

static bool spool_write(void *context, const void *data, size_t size, struct gpufilter_error *error)
{
    struct spool *spool = context;
    struct bytes bytes = {data, size};
    if (!spool->output || spool->kept.size + size <= SPOOL_BYTES)
        return byte_list_append(&spool->kept, bytes, error);
    if (!spool_flush(spool, error))
        return false;
    return size < SPOOL_BYTES / 2 ? byte_list_append(&spool->kept, bytes, error)
                                  : output_write(spool->output, data, size, error);
}

struct sink spool_sink(struct spool *spool)
{
    return (struct sink){spool_write, spool};
}

bool spool_flush(struct spool *spool, struct gpufilter_error *error)
{
    size_t size = spool->kept.size;
    spool->kept.size = 0;
    return output_write(spool->output, spool->kept.data, size, error);
}

void spool_free(struct spool *spool)
{
    free(spool->kept.data);
}
