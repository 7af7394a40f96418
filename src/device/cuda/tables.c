/* Keeps tables on the device, so that pictures of one size, and launches in a CUDA graph, need no
 * copy. When it is full it starts again; the stream's order protects kernels that are queued. */
#include "device/cuda/queue.h"

#include <stdlib.h>

/* The weights of some 60 photographs, or of all random crops of small ones. The count bounds the
 * search. */
enum { USUAL_BYTES = 8 << 20, USUAL_TABLES = 1024, TABLE_ALIGNMENT = 16 };

static size_t start_of(const struct table_cache *cache, int index)
{
    return index > 0 ? cache->tables[index - 1].end : 0;
}

static int find(const struct table_cache *cache, uint64_t key)
{
    for (int i = cache->count - 1; i >= 0; i--)
        if (cache->tables[i].key == key)
            return i;
    return -1;
}

/* Lists the tables that are missing, and returns where the last would end. */
static size_t list_missing(struct table_cache *cache, const struct host_table *tables, int count)
{
    for (const struct host_table *table = tables; table < tables + count; table++) {
        size_t end = start_of(cache, cache->count) + ROUND_UP(table->size, TABLE_ALIGNMENT);
        if (find(cache, table->key) < 0)
            cache->tables[cache->count++] = (struct cached_table){table->key, end};
    }
    return start_of(cache, cache->count);
}

static bool grow_list(struct table_cache *cache, int capacity, struct gpufilter_error *error)
{
    if (capacity <= cache->capacity)
        return true;
    struct cached_table *tables = realloc(cache->tables, 2 * sizeof *tables * capacity);
    if (!tables)
        return FAIL_NO_MEMORY(error);
    cache->tables = tables;
    cache->capacity = 2 * capacity;
    return true;
}

/* Keeps the first `used` bytes. */
static bool grow_memory(struct cuda_queue *queue, size_t used, size_t size,
                        struct gpufilter_error *error)
{
    struct buffer *memory = &queue->cache.memory, larger = {0};
    if (size <= memory->capacity)
        return true;
    if (!cuda_reserve(&larger, size + USUAL_BYTES, error))
        return false;
    cudaError_t status = used ? cudaMemcpyAsync(larger.data, memory->data, used,
                                                cudaMemcpyDeviceToDevice, queue->launch.stream)
                              : cudaSuccess;
    cuda_free_outgrown(memory->data);
    *memory = larger;
    return cuda_check(status, "copy a table", error);
}

/* Sends the tables that are listed from `first` on. */
static bool send_tables(struct cuda_queue *queue, int first, const struct host_table *tables,
                        int count, struct gpufilter_error *error)
{
    static const char padding[TABLE_ALIGNMENT];
    struct table_cache *cache = &queue->cache;
    struct host_span *spans = calloc(2 * (size_t)(cache->count - first), sizeof *spans),
                     *end = spans;
    if (!spans)
        return FAIL_NO_MEMORY(error);
    for (int i = 0, next = first; i < count && next < cache->count; i++) {
        if (tables[i].key != cache->tables[next].key)
            continue;
        *end++ = (struct host_span){(void *)tables[i].data, tables[i].size};
        *end++ = (struct host_span){(void *)padding, -tables[i].size % TABLE_ALIGNMENT};
        next++;
    }
    size_t start = start_of(cache, first);
    bool is_sent = grow_memory(queue, start, start_of(cache, cache->count), error) &&
                   cuda_send(&queue->base, (char *)cache->memory.data + start, spans,
                             (int)(end - spans), error);
    free(spans);
    return is_sent;
}

/* A graph finds its tables in place, and does not copy them each time. */
static bool upload(struct cuda_queue *queue, int first, const struct host_table *tables, int count,
                   struct gpufilter_error *error)
{
    cudaStream_t stream = queue->launch.stream;
    if (queue->capture)
        queue->launch.stream = queue->own_stream;
    bool is_sent = send_tables(queue, first, tables, count, error) &&
                   (!queue->capture || cuda_finish(&queue->base, error));
    queue->launch.stream = stream;
    return is_sent;
}

bool cuda_load_tables(struct cuda_queue *queue, const struct host_table *tables, int count,
                      const void **addresses, struct gpufilter_error *error)
{
    struct table_cache *cache = &queue->cache;
    int first = cache->count;
    if (!grow_list(cache, first + count, error))
        return false;
    if (list_missing(cache, tables, count) > cache->memory.capacity ||
        cache->count > cache->kept + USUAL_TABLES) {
        first = cache->count = cache->kept;
        list_missing(cache, tables, count);
    }
    if (cache->count > first && !upload(queue, first, tables, count, error)) {
        cache->count = first;
        return false;
    }
    for (int i = 0; i < count; i++)
        addresses[i] = (char *)cache->memory.data + start_of(cache, find(cache, tables[i].key));
    if (queue->base.is_rehearsing)
        cache->kept = cache->count;
    return true;
}
