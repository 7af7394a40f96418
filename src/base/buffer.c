#include "base/buffer.h"

#include "base/common.h"

#include <stdlib.h>
#include <sys/mman.h>

static bool replace(struct buffer *buffer, size_t size, size_t alignment,
                    struct gpufilter_error *error)
{
    buffer_free(buffer);
    size = ROUND_UP(size, alignment);
    buffer->data = aligned_alloc(alignment, size);
    if (!buffer->data)
        return FAIL_NO_MEMORY(error);
    buffer->capacity = size;
    return true;
}

bool buffer_reserve(struct buffer *buffer, size_t size, struct gpufilter_error *error)
{
    return size <= buffer->capacity || replace(buffer, size, BUFFER_ALIGNMENT, error);
}

bool buffer_reserve_amply(struct buffer *buffer, size_t size, struct gpufilter_error *error)
{
    enum { HUGE_PAGE = 2 << 20 };
    if (size <= buffer->capacity)
        return true;
    bool is_huge = size >= HUGE_PAGE;
    if (!replace(buffer, size + size / 4, is_huge ? HUGE_PAGE : BUFFER_ALIGNMENT, error))
        return false;
    if (is_huge)
        madvise(buffer->data, buffer->capacity, MADV_HUGEPAGE);
    return true;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
