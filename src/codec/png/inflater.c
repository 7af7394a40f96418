#include "codec/png/inflater.h"

#include "codec/png/decoder.h"

#include <stdlib.h>

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>
#else
#include <zlib.h>
#endif

struct inflater {
    struct chunk *chunk;
    bool ended, starved; /* with the stream's end, and without */
    /* The two libraries give their cursors the same names. */
#ifdef HAVE_ISAL
    struct inflate_state stream;
#else
    z_stream stream;
#endif
};

#ifdef HAVE_ISAL

/* ISA-L 2.30 mishandles a header that arrives in pieces, so it is given none. */
static bool start(struct inflater *inflater, struct gpufilter_error *error)
{
    isal_inflate_init(&inflater->stream);
    inflater->stream.crc_flag = ISAL_ZLIB_NO_HDR_VER;
    unsigned header = 0;
    for (int i = 0; i < 2; i++) {
        struct bytes byte;
        if (!chunk_take_image_data(inflater->chunk, 1, &byte, error))
            return false;
        if (byte.size == 0)
            return FAIL_SHORT_IMAGE_DATA(error);
        header = header << 8 | byte.data[0];
    }
    /* RFC 1950: method 8, a window of at most 32 KiB, no dictionary, and a multiple of 31. */
    return ((header & 0x8f20) == 0x0800 && header % 31 == 0) ||
           FAIL_CORRUPT(error, "its image data has an invalid zlib header");
}

static bool advance(struct inflater *inflater, struct gpufilter_error *error)
{
    int status = isal_inflate(&inflater->stream);
    if (status == ISAL_INCORRECT_CHECKSUM)
        return FAIL_CORRUPT(error, "its image data fails the Adler-32 checksum");
    inflater->ended = inflater->stream.block_state == ISAL_BLOCK_FINISH;
    return status == ISAL_DECOMP_OK || FAIL_CORRUPT(error, "its image data cannot be inflated");
}

#else

static bool start(struct inflater *inflater, struct gpufilter_error *error)
{
    inflater->stream = (z_stream){0};
    return inflateInit2(&inflater->stream, MAX_WBITS) == Z_OK || FAIL_NO_MEMORY(error);
}

static bool advance(struct inflater *inflater, struct gpufilter_error *error)
{
    int status = inflate(&inflater->stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR)
        return FAIL_NO_MEMORY(error);
    inflater->ended = status == Z_STREAM_END;
    const char *cause = inflater->stream.msg ? inflater->stream.msg : zError(status);
    return status == Z_OK || status == Z_BUF_ERROR || status == Z_STREAM_END ||
           FAIL_CORRUPT(error, "its image data cannot be inflated: %s", cause);
}

#endif

bool inflater_new(struct inflater **inflater, struct chunk *chunk, struct gpufilter_error *error)
{
    *inflater = malloc(sizeof **inflater); /* ISA-L's state is large, and needs no clearing */
    if (!*inflater)
        return FAIL_NO_MEMORY(error);
    (*inflater)->chunk = chunk;
    (*inflater)->ended = (*inflater)->starved = false;
    return start(*inflater, error);
}

void inflater_free(struct inflater *inflater)
{
#ifndef HAVE_ISAL
    if (inflater)
        inflateEnd(&inflater->stream);
#endif
    free(inflater);
}

/* Goes on until `data` is full or the stream ends. */
static bool fill(struct inflater *inflater, uint8_t *data, size_t size,
                 struct gpufilter_error *error)
{
    inflater->stream.next_out = data;
    inflater->stream.avail_out = size;
    while (!inflater->ended) {
        if (!advance(inflater, error))
            return false;
        if (inflater->ended || inflater->stream.avail_out == 0)
            break;
        if (inflater->stream.avail_in > 0)
            continue;
        struct bytes input;
        bool taken = chunk_take_image_data(inflater->chunk, SIZE_MAX, &input, error);
        inflater->starved = taken ? input.size == 0 : inflater->chunk->cut;
        if (!taken)
            return false;
        if (inflater->starved)
            return FAIL_SHORT_IMAGE_DATA(error);
        inflater->stream.next_in = (uint8_t *)input.data;
        inflater->stream.avail_in = input.size;
    }
    return true;
}

bool inflater_read(struct inflater *inflater, uint8_t *data, size_t size,
                   struct gpufilter_error *error)
{
    return fill(inflater, data, size, error) &&
           (inflater->stream.avail_out == 0 || FAIL_SHORT_IMAGE_DATA(error));
}

bool inflater_finish(struct inflater *inflater, bool *lacks_end, struct gpufilter_error *error)
{
    uint8_t surplus[1 << 14];
    for (bool is_first = true; !inflater->ended; is_first = false)
        if (!fill(inflater, surplus, sizeof surplus, error)) {
            *lacks_end = inflater->starved && is_first && inflater->stream.next_out == surplus;
            return *lacks_end;
        }
    return true;
}
