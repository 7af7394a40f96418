#include "codec/gpu.h"

void *gpu_take(struct gpu_memory *memory, enum gpu_zone zone, size_t size)
{
    uintptr_t address = memory->next[zone];
    memory->next[zone] += zone == ZONE_SENT ? size : ROUND_UP(size, GPU_CACHE_LINE);
    return (void *)address; // NOLINT(performance-no-int-to-ptr): the host never follows it
}

void *gpu_send(struct gpu_memory *memory, const void *data, size_t size)
{
    if (memory->spans)
        memory->spans[memory->span_count++] = (struct host_span){(void *)data, size};
    return gpu_take(memory, ZONE_SENT, size);
}
