#include "codec/store.h"

#include "codec/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_MEMORY_BYTES = 16 << 20 };

struct store store_of_bytes(struct bytes bytes)
{
    return (struct store){.size = bytes.size, .memory = bytes.data};
}

struct store store_of_file(int descriptor, uint64_t start, uint64_t size)
{
    return (struct store){
        .size = size, .is_in_file = true, .descriptor = descriptor, .start = start};
}

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

static bool fail_to_keep(struct gpufilter_error *error)
{
    return FAIL_SYSTEM(error, errno, "cannot keep the stream in %s (TMPDIR): ", temporary_folder());
}

static bool write_to_file(const struct store *store, struct bytes bytes,
                          struct gpufilter_error *error)
{
    while (bytes.size > 0) {
        ssize_t count = write(store->descriptor, bytes.data, bytes.size);
        if (count >= 0)
            bytes = bytes_after(bytes, count);
        else if (errno != EINTR)
            return fail_to_keep(error);
    }
    return true;
}

static bool move_to_file(struct store *store, struct gpufilter_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.gpufilter-XXXXXX", temporary_folder());
    store->descriptor = mkostemp(path, O_CLOEXEC);
    if (store->descriptor < 0)
        return fail_to_keep(error);
    unlink(path);
    store->is_in_file = store->owns_file = true;
    bool is_moved = write_to_file(store, byte_list_view(&store->appended), error);
    free(store->appended.data);
    store->appended = (struct byte_list){0};
    return is_moved;
}

bool store_append(struct store *store, struct bytes bytes, struct gpufilter_error *error)
{
    if (!store->is_in_file && store->size + bytes.size > MAX_MEMORY_BYTES &&
        !move_to_file(store, error))
        return false;
    if (store->is_in_file ? !write_to_file(store, bytes, error)
                          : !byte_list_append(&store->appended, bytes, error))
        return false;
    store->memory = store->appended.data;
    store->size += bytes.size;
    return true;
}

bool store_read(const struct store *store, uint64_t offset, void *data, size_t size,
                struct gpufilter_error *error)
{
    if (!store_holds(store, offset, size))
        return FAIL_TRUNCATED(error);
    if (!store->is_in_file && size > 0)
        memcpy(data, store->memory + offset, size);
    for (size_t done = 0; store->is_in_file && done < size;) {
        ssize_t count = pread(store->descriptor, (uint8_t *)data + done, size - done,
                              (off_t)(store->start + offset + done));
        if (count > 0)
            done += count;
        else if (count == 0)
            return FAIL_TRUNCATED(error);
        else if (errno != EINTR)
            return FAIL_SYSTEM(error, errno, "cannot read: ");
    }
    return true;
}

void store_free(struct store *store)
{
    if (store->owns_file)
        close(store->descriptor);
    free(store->appended.data);
    *store = (struct store){0};
}
