/* PNG's framing: a length, a name, the data, and a CRC of the last two. */
#ifndef CODEC_PNG_CHUNK_H
#define CODEC_PNG_CHUNK_H

#include "codec/deflate/inflater.h"
#include "codec/stream.h"

#include <string.h>

#define FILE_SIGNATURE "\x89PNG\r\n\x1a\n"

enum {
    FILE_SIGNATURE_SIZE = 8,
    CHUNK_HEAD_SIZE = 8,
    CHUNK_CRC_SIZE = 4,
    CHUNK_OVERHEAD = CHUNK_HEAD_SIZE + CHUNK_CRC_SIZE,
};

#define FAIL_CORRUPT(error, ...) FAIL(error, GPUFILTER_FAILED, "corrupt PNG: " __VA_ARGS__)

/* The chunk at which a source stands. */
struct chunk {
    struct source *source;
    char name[5];
    uint32_t unread; /* bytes of its data */
    uint32_t size, crc, stored_crc;
    bool
        cut; /* a call has failed because the file stops there: at the end, or at another's start */
};

static inline bool chunk_is(const struct chunk *chunk, const char *name)
{
    return memcmp(chunk->name, name, 4) == 0;
}

static inline bool chunk_is_critical(const struct chunk *chunk)
{
    return chunk->name[0] <= 'Z';
}

/* Reads the next chunk's length and name. */
bool chunk_begin(struct chunk *chunk, struct gpufilter_error *error);

/* `size` is at most chunk->unread. */
bool chunk_read(struct chunk *chunk, void *data, size_t size, struct gpufilter_error *error);

/* Passes over what is unread and checks the CRC. A wrong one is an error in a critical chunk; in
 * another it only clears `intact`, which may be NULL. */
bool chunk_end(struct chunk *chunk, bool *intact, struct gpufilter_error *error);

/* After chunk_end() has found a wrong CRC: whether the chunk was written under `name`, which the
 * damage may have changed. */
bool chunk_was(const struct chunk *chunk, const char *name);

/* The run of IDAT chunks that begins with this one. After the run, `chunk` is the one that follows.
 */
struct inflater_input chunk_image_data(struct chunk *chunk);

/* Makes a chunk of the `size` bytes that lie CHUNK_HEAD_SIZE past `start`, and returns its end. */
uint8_t *chunk_frame(uint8_t *start, const char *name, size_t size);

/* Writes a chunk whose data is `prefix` and then `body`. Either may be empty. */
bool chunk_write(struct sink sink, const char *name, struct bytes prefix, struct bytes body,
                 struct gpufilter_error *error);

#endif
