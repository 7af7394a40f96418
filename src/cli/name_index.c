#include "cli/name_index.h"

#include "base/common.h"

#include <stdlib.h>
#include <string.h>

#define SLASHES "/\\"

char *name_key(const char *path)
{
    char *key = malloc(strlen(path) + sizeof "//"), *end = key;
    if (!key)
        return NULL;
    if (strspn(path, SLASHES) > 0)
        *end++ = '/';
    for (size_t length; *(path += strspn(path, SLASHES)); path += length) {
        length = strcspn(path, SLASHES);
        if (length == 1 && *path == '.')
            continue;
        *end++ = '/';
        end = mempcpy(end, path, length);
    }
    if (end == key)
        *end++ = '/'; /* since every key ends with an empty one */
    *end = '\0';
    return key;
}

bool name_index_add(struct name_index *index, char *key, size_t job, struct gpufilter_error *error)
{
    if (!key)
        return FAIL_NO_MEMORY(error);
    if (index->count == index->capacity) {
        size_t capacity = MAX(2 * index->capacity, 16);
        struct name_entry *entries = realloc(index->entries, capacity * sizeof *entries);
        if (!entries) {
            free(key);
            return FAIL_NO_MEMORY(error);
        }
        index->entries = entries;
        index->capacity = capacity;
    }
    index->entries[index->count++] = (struct name_entry){key, strlen(key), job};
    return true;
}

/* Reads backwards, so that keys with one ending lie together. It is 1 if `entry` is longer than
 * `key` and ends with it, and beyond that if they differ. */
static int compare_backwards(const struct name_entry *entry, const char *key, size_t length)
{
    for (size_t i = 1; i <= MIN(entry->length, length); i++)
        if (entry->key[entry->length - i] != key[length - i])
            return 2 * (entry->key[entry->length - i] - key[length - i]);
    return (entry->length > length) - (entry->length < length);
}

static int compare_entries(const void *first, const void *second)
{
    const struct name_entry *a = first, *b = second;
    int order = compare_backwards(a, b->key, b->length);
    return order ? order : (a->job > b->job) - (a->job < b->job);
}

void name_index_sort(struct name_index *index)
{
    if (index->count > 0)
        qsort(index->entries, index->count, sizeof *index->entries, compare_entries);
}

/* How many entries compare as less than `order`. */
static size_t count_below(const struct name_index *index, const char *key, int order)
{
    size_t low = 0, high = index->count, length = strlen(key);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_backwards(&index->entries[middle], key, length) < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct name_span find_span(const struct name_index *index, const char *key, int end_order)
{
    size_t first = count_below(index, key, 0), count = count_below(index, key, end_order) - first;
    return (struct name_span){count > 0 ? &index->entries[first] : NULL, count};
}

struct name_span name_index_find(const struct name_index *index, const char *key)
{
    return find_span(index, key, 1);
}

struct name_span name_index_find_ending(const struct name_index *index, const char *key)
{
    return find_span(index, key, 2);
}

void name_index_free(struct name_index *index)
{
    for (size_t i = 0; i < index->count; i++)
        free(index->entries[i].key);
    free(index->entries);
}
