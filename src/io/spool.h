/* Gathers a writer's small writes into large ones, and can hold them all back. */
#ifndef IO_SPOOL_H
#define IO_SPOOL_H

#include "codec/stream.h"
#include "io/output.h"

/* Starts zeroed. While `output` is NULL, everything is kept for later. */
struct spool {
    struct output *output;
    struct byte_list kept;
};

struct sink spool_sink(struct spool *spool);
bool spool_flush(struct spool *spool, struct gpufilter_error *error);
void spool_free(struct spool *spool);

#endif
