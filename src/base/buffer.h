/* Scratch memory that grows and is used again, since touching fresh pages costs 0.6 ms per MB. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/diagnostics.h"

#include <stddef.h>

enum { BUFFER_ALIGNMENT = 64 };

/* Starts zeroed. */
struct buffer {
    void *data;
    size_t capacity;
};

/* Makes room for `size` bytes. Growing discards the contents. */
bool buffer_reserve(struct buffer *buffer, size_t size, struct gpufilter_error *error);

/* Likewise for one that serves whole files of many sizes: it grows in large steps, and in huge
 * pages where the system has them, which are ten times as quick to touch first. */
bool buffer_reserve_amply(struct buffer *buffer, size_t size, struct gpufilter_error *error);
void buffer_free(struct buffer *buffer);

#endif
