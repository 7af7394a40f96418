#include "codec/png/chunk.h"

#include "base/common.h"
#include "codec/deflate/checksum.h"

#include <zlib.h>

static bool is_letter(uint8_t byte)
{
    return (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z');
}

static bool fail_cut(struct chunk *chunk, struct gpufilter_error *error)
{
    chunk->cut = true;
    return FAIL_TRUNCATED(error);
}

static bool read_bytes(struct chunk *chunk, void *data, size_t size, struct gpufilter_error *error)
{
    return source_read(chunk->source, data, size, error) ||
           (source_has_ended(chunk->source) && fail_cut(chunk, error));
}

bool chunk_begin(struct chunk *chunk, struct gpufilter_error *error)
{
    uint8_t head[CHUNK_HEAD_SIZE];
    struct bytes next;
    if (!source_peek(chunk->source, sizeof head, &next, error))
        return false;
    if (bytes_begin_with(next, LITERAL_BYTES(FILE_SIGNATURE)) ||
        bytes_begin_with(next, LITERAL_BYTES("\0\0\0\0\0\0\0\0")))
        return fail_cut(chunk, error);
    if (!read_bytes(chunk, head, sizeof head, error))
        return false;
    const uint8_t *name = head + 4;
    for (int i = 0; i < 4; i++)
        if (!is_letter(name[i]))
            return FAIL_CORRUPT(error, "a chunk has an invalid name");
    memcpy(chunk->name, name, 4);
    chunk->name[4] = '\0';
    chunk->size = chunk->unread = big_endian_get(head, 4);
    chunk->crc = crc_update(CRC_START, name, 4);
    return chunk->unread <= INT32_MAX ||
           FAIL_CORRUPT(error, "its %s chunk has an invalid length", chunk->name);
}

static void count_as_read(struct chunk *chunk, const void *data, size_t size)
{
    chunk->crc = crc_update(chunk->crc, data, size);
    chunk->unread -= size;
}

bool chunk_read(struct chunk *chunk, void *data, size_t size, struct gpufilter_error *error)
{
    if (!read_bytes(chunk, data, size, error))
        return false;
    count_as_read(chunk, data, size);
    return true;
}

/* Some of the chunk must be unread. */
static bool take(struct chunk *chunk, size_t most, struct bytes *bytes,
                 struct gpufilter_error *error)
{
    if (!source_peek(chunk->source, 1, bytes, error))
        return false;
    if (bytes->size == 0)
        return fail_cut(chunk, error);
    bytes->size = MIN(bytes->size, MIN(most, chunk->unread));
    source_consume(chunk->source, bytes->size);
    count_as_read(chunk, bytes->data, bytes->size);
    return true;
}

bool chunk_end(struct chunk *chunk, bool *intact, struct gpufilter_error *error)
{
    struct bytes ignored;
    while (chunk->unread > 0)
        if (!take(chunk, SIZE_MAX, &ignored, error))
            return false;
    uint8_t stored[CHUNK_CRC_SIZE];
    if (!read_bytes(chunk, stored, sizeof stored, error))
        return false;
    chunk->stored_crc = big_endian_get(stored, 4);
    bool matches = chunk->stored_crc == chunk->crc;
    if (intact)
        *intact = matches;
    return matches || !chunk_is_critical(chunk) ||
           FAIL_CORRUPT(error, "CRC error in its %s chunk", chunk->name);
}

bool chunk_was(const struct chunk *chunk, const char *name)
{
    int same_letters = 0;
    for (int i = 0; i < 4; i++)
        same_letters += chunk->name[i] == name[i];
    /* A CRC is linear, so that under another name follows from the names' difference. */
    uint32_t difference = crc_update(CRC_START, chunk->name, 4) ^ crc_update(CRC_START, name, 4);
    return same_letters >= 3 ||
           crc32_combine(difference, chunk->crc, chunk->size) == chunk->stored_crc;
}

static bool take_image_data(struct chunk *chunk, size_t most, struct bytes *bytes,
                            struct gpufilter_error *error)
{
    while (chunk_is(chunk, "IDAT")) {
        if (chunk->unread > 0)
            return take(chunk, most, bytes, error);
        if (!chunk_end(chunk, NULL, error) || !chunk_begin(chunk, error))
            return false;
    }
    *bytes = (struct bytes){0};
    return true;
}

static bool feed_inflater(void *context, size_t most, struct bytes *bytes, bool *is_cut,
                          struct gpufilter_error *error)
{
    struct chunk *chunk = context;
    bool is_taken = take_image_data(chunk, most, bytes, error);
    *is_cut = chunk->cut;
    return is_taken;
}

struct inflater_input chunk_image_data(struct chunk *chunk)
{
    return (struct inflater_input){"PNG", feed_inflater, chunk};
}

static void store_head(uint8_t *head, const char *name, size_t size)
{
    big_endian_set(head, 4, size);
    memcpy(head + 4, name, 4);
}

uint8_t *chunk_frame(uint8_t *start, const char *name, size_t size)
{
    store_head(start, name, size);
    big_endian_set(start + CHUNK_HEAD_SIZE + size, 4, crc_update(CRC_START, start + 4, 4 + size));
    return start + CHUNK_OVERHEAD + size;
}

bool chunk_write(struct sink sink, const char *name, struct bytes prefix, struct bytes body,
                 struct gpufilter_error *error)
{
    uint8_t head[CHUNK_HEAD_SIZE], tail[CHUNK_CRC_SIZE];
    store_head(head, name, prefix.size + body.size);
    uint32_t crc = crc_update(CRC_START, name, 4);
    if (!sink_write(sink, head, sizeof head, error))
        return false;
    const struct bytes parts[] = {prefix, body};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].size == 0)
            continue;
        crc = crc_update(crc, parts[i].data, parts[i].size);
        if (!sink_write(sink, parts[i].data, parts[i].size, error))
            return false;
    }
    big_endian_set(tail, 4, crc);
    return sink_write(sink, tail, sizeof tail, error);
}
