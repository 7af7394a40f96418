#include "io/ledger.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct entry {
    dev_t device;
    ino_t inode;
    const char *path; /* NULL while it is free */
};

/* A hash table that is never more than half full. */
struct ledger {
    pthread_mutex_t lock;
    size_t capacity;
    struct entry entries[];
};

struct ledger *ledger_new(size_t most)
{
    size_t capacity = 2 * most + 1;
    struct ledger *ledger = calloc(1, sizeof *ledger + capacity * sizeof *ledger->entries);
    if (ledger)
        *ledger = (struct ledger){PTHREAD_MUTEX_INITIALIZER, capacity};
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger);
}

static bool stands_for(const struct entry *entry, const struct stat *file)
{
    return entry->device == file->st_dev && entry->inode == file->st_ino;
}

/* The file's entry, or the free one where it belongs. */
static struct entry *entry_for(struct ledger *ledger, const struct stat *file)
{
    uint64_t scattered = file->st_ino * UINT64_C(0x9e3779b97f4a7c15); /* numbers come in runs */
    size_t at = scattered % ledger->capacity;
    while (ledger->entries[at].path && !stands_for(&ledger->entries[at], file))
        at = (at + 1) % ledger->capacity;
    return &ledger->entries[at];
}

void ledger_add(struct ledger *ledger, const struct stat *file, const char *path)
{
    pthread_mutex_lock(&ledger->lock);
    *entry_for(ledger, file) = (struct entry){file->st_dev, file->st_ino, path};
    pthread_mutex_unlock(&ledger->lock);
}

const char *ledger_find(struct ledger *ledger, const char *path)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return NULL;
    pthread_mutex_lock(&ledger->lock);
    struct entry entry = *entry_for(ledger, &file);
    pthread_mutex_unlock(&ledger->lock);
    /* If another process has replaced that output, its number may have passed to another file. */
    struct stat again;
    bool is_ours = entry.path && stat(entry.path, &file) == 0 && stands_for(&entry, &file) &&
                   stat(path, &again) == 0 && stands_for(&entry, &again);
    return is_ours ? entry.path : NULL;
}
