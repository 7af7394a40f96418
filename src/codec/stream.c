#include "codec/stream.h"

#include "base/common.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* At first: twice a JPEG segment. Reads of an eighth of it and more go past it. */
enum { STORAGE_BYTES = 1 << 17 };

/* Looking ahead mostly hops from one short header to the next. */
enum { LOOK_AHEAD_BYTES = 256 };

struct source {
    int descriptor;
    int stop; /* see source_stop_on(), or -1 */
    bool ended, looks_ahead;
    off_t offset;        /* of the next read, when looking ahead */
    struct bytes unread; /* in `storage`, or the rest of a file in memory */
    uint8_t *storage;    /* `first_storage`, until a peek has outgrown that */
    size_t capacity;
    uint8_t first_storage[];
};

static struct source *allocate(size_t storage_bytes, struct gpufilter_error *error)
{
    struct source *source = malloc(sizeof *source + storage_bytes);
    if (!source)
        (void)FAIL_NO_MEMORY(error);
    return source;
}

struct source *source_new(int descriptor, struct gpufilter_error *error)
{
    struct source *source = allocate(STORAGE_BYTES, error);
    if (source)
        *source = (struct source){.descriptor = descriptor,
                                  .stop = -1,
                                  .unread.data = source->first_storage,
                                  .storage = source->first_storage,
                                  .capacity = STORAGE_BYTES};
    return source;
}

struct source *source_from_memory(struct bytes file, struct gpufilter_error *error)
{
    struct source *source = allocate(0, error);
    if (source)
        *source = (struct source){.descriptor = -1, .ended = true, .unread = file};
    return source;
}

bool source_look_ahead(const struct source *source, struct source **ahead,
                       struct gpufilter_error *error)
{
    *ahead = NULL;
    off_t offset = source->ended ? 0 : lseek(source->descriptor, 0, SEEK_CUR);
    if (offset < 0)
        return true;
    *ahead = allocate(STORAGE_BYTES, error);
    if (!*ahead)
        return false;
    **ahead = *source;
    (*ahead)->storage = (*ahead)->first_storage;
    (*ahead)->capacity = STORAGE_BYTES;
    (*ahead)->looks_ahead = true;
    (*ahead)->offset = offset;
    return true;
}

void source_skip(struct source *ahead, size_t size)
{
    size_t buffered = MIN(size, ahead->unread.size);
    source_consume(ahead, buffered);
    ahead->offset += (off_t)(size - buffered);
}

static void free_storage(struct source *source)
{
    if (source->capacity > STORAGE_BYTES)
        free(source->storage);
}

void source_free(struct source *source)
{
    if (source)
        free_storage(source);
    free(source);
}

void source_stop_on(struct source *source, int descriptor)
{
    source->stop = descriptor;
}

/* As read(), but failing with ECANCELED once the source is stopped. */
static ssize_t read_unless_stopped(const struct source *source, uint8_t *data, size_t size)
{
    struct pollfd events[] = {{source->descriptor, POLLIN, 0}, {source->stop, POLLIN, 0}};
    if (source->stop >= 0 && poll(events, 2, -1) < 0)
        return -1;
    if (events[1].revents == 0)
        return read(source->descriptor, data, size);
    errno = ECANCELED;
    return -1;
}

/* One read of up to `size` bytes, whose count is added to `total`. */
static bool read_some(struct source *source, uint8_t *data, size_t size, size_t *total,
                      struct gpufilter_error *error)
{
    ssize_t count;
    do
        count = source->looks_ahead ? pread(source->descriptor, data, size, source->offset)
                                    : read_unless_stopped(source, data, size);
    while (count < 0 && (errno == EINTR || errno == EAGAIN));
    if (count < 0 && errno == EISDIR)
        return FAIL_SYSTEM_AS(error, EISDIR, "is a folder, not an image");
    if (count < 0)
        return FAIL_SYSTEM(error, errno, "cannot read: ");
    source->ended = count == 0;
    source->offset += count;
    *total += count;
    return true;
}

/* Moves what is unread to the start of storage for `wanted` bytes. */
static bool make_room(struct source *source, size_t wanted, struct gpufilter_error *error)
{
    struct bytes *unread = &source->unread;
    if (wanted <= source->capacity) {
        if (unread->data != source->storage)
            unread->data = memmove(source->storage, unread->data, unread->size);
        return true;
    }
    size_t capacity = MAX(wanted, 2 * source->capacity);
    uint8_t *larger = malloc(capacity);
    if (!larger)
        return FAIL_NO_MEMORY(error);
    unread->data = memcpy(larger, unread->data, unread->size);
    free_storage(source);
    source->storage = larger;
    source->capacity = capacity;
    return true;
}

bool source_peek(struct source *source, size_t wanted, struct bytes *bytes,
                 struct gpufilter_error *error)
{
    struct bytes *unread = &source->unread;
    if (unread->size < wanted && !source->ended && !make_room(source, wanted, error))
        return false;
    size_t room = source->looks_ahead ? MAX(wanted, LOOK_AHEAD_BYTES) : source->capacity;
    while (unread->size < wanted && !source->ended)
        if (!read_some(source, source->storage + unread->size, room - unread->size, &unread->size,
                       error))
            return false;
    *bytes = *unread;
    return true;
}

bool source_require(struct source *source, size_t size, struct bytes *bytes,
                    struct gpufilter_error *error)
{
    if (!source_peek(source, size, bytes, error))
        return false;
    if (bytes->size < size)
        return FAIL_TRUNCATED(error);
    bytes->size = size;
    return true;
}

void source_consume(struct source *source, size_t size)
{
    source->unread.data += size;
    source->unread.size -= size;
}

bool source_read(struct source *source, void *data, size_t size, struct gpufilter_error *error)
{
    uint8_t *destination = data;
    for (size_t done = 0; done < size;) {
        size_t missing = size - done;
        if (source->unread.size == 0 && source->ended)
            return FAIL_TRUNCATED(error);
        if (source->unread.size == 0 && missing >= STORAGE_BYTES / 8) {
            if (!read_some(source, destination + done, missing, &done, error))
                return false;
            continue;
        }
        struct bytes bytes;
        if (!source_peek(source, 1, &bytes, error))
            return false;
        size_t count = MIN(bytes.size, missing);
        memcpy(destination + done, bytes.data, count);
        source_consume(source, count);
        done += count;
    }
    return true;
}

bool source_pass_padding(struct source *source, struct gpufilter_error *error)
{
    struct bytes rest;
    for (size_t padding = 1; padding > 0; source_consume(source, padding)) {
        if (!source_peek(source, 1, &rest, error))
            return false;
        padding = padding_size(rest);
    }
    return true;
}

bool source_fill_list(struct source *source, struct byte_list *list, size_t size,
                      struct gpufilter_error *error)
{
    while (list->size < size) {
        struct bytes bytes;
        if (!source_peek(source, 1, &bytes, error))
            return false;
        if (bytes.size == 0)
            break;
        bytes.size = MIN(bytes.size, size - list->size);
        if (!byte_list_append(list, bytes, error))
            return false;
        source_consume(source, bytes.size);
    }
    return true;
}

bool source_take_rest(struct source *source, struct store *store, struct gpufilter_error *error)
{
    if (source->descriptor < 0) {
        *store = store_of_bytes(source->unread);
        return true;
    }
    struct stat file;
    if (fstat(source->descriptor, &file) == 0 && S_ISREG(file.st_mode)) {
        off_t start = lseek(source->descriptor, 0, SEEK_CUR) - (off_t)source->unread.size;
        *store = store_of_file(source->descriptor, start, MAX(file.st_size - start, 0));
        return true;
    }
    for (struct bytes bytes; source_peek(source, 1, &bytes, error);) {
        if (bytes.size == 0)
            return true;
        if (!store_append(store, bytes, error))
            return false;
        source_consume(source, bytes.size);
    }
    return false;
}

size_t source_bytes_left(const struct source *source)
{
    struct stat file;
    if (source->ended)
        return source->unread.size;
    off_t offset = lseek(source->descriptor, 0, SEEK_CUR);
    return offset < 0 || fstat(source->descriptor, &file) < 0
               ? SIZE_MAX
               : source->unread.size + MAX(file.st_size - offset, 0);
}

bool source_has_ended(const struct source *source)
{
    return source->ended;
}

static bool append_bytes(void *list, const void *data, size_t size, struct gpufilter_error *error)
{
    return byte_list_append(list, (struct bytes){data, size}, error);
}

struct sink byte_list_sink(struct byte_list *list)
{
    return (struct sink){append_bytes, list};
}
