/* Finds jobs by the last components of their inputs' names. */
#ifndef CLI_NAME_INDEX_H
#define CLI_NAME_INDEX_H

#include "base/diagnostics.h"

#include <stddef.h>

struct name_entry {
    char *key;
    size_t length;
    size_t job;
};

/* Entries that are next to each other. */
struct name_span {
    const struct name_entry *first;
    size_t count;
};

/* Starts zeroed, and needs freeing even after a failure. */
struct name_index {
    struct name_entry *entries;
    size_t count, capacity;
};

/* The path with one slash before each component and another before a root, without ".", and with
 * Windows' backslashes as slashes. So a key ends with another if its last components are that
 * one's. The caller frees it; NULL without memory. */
char *name_key(const char *path);

/* Takes `key`, which is NULL for want of memory. */
bool name_index_add(struct name_index *index, char *key, size_t job, struct gpufilter_error *error);

/* Call between adding and finding. */
void name_index_sort(struct name_index *index);

/* The entries that equal `key`, and those that end with it. */
struct name_span name_index_find(const struct name_index *index, const char *key);
struct name_span name_index_find_ending(const struct name_index *index, const char *key);

void name_index_free(struct name_index *index);

#endif
