#include "base/buffer.h"

#include "base/common.h"

#include <stdlib.h>

bool buffer_reserve(struct buffer *buffer, size_t size, struct gpufilter_error *error)
{
    if (size <= buffer->capacity)
        return true;
    buffer_free(buffer);
    size = ROUND_UP(size, BUFFER_ALIGNMENT);
    buffer->data = aligned_alloc(BUFFER_ALIGNMENT, size);
    if (!buffer->data)
        return FAIL_NO_MEMORY(error);
    buffer->capacity = size;
    return true;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
