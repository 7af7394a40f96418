#include "codec/deflate/inflater.h"

#include "codec/deflate/deflate.h"

#include <stdlib.h>

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>
#else
#include <zlib.h>
#endif

struct inflater {
    struct inflater_input input;
    bool ended, starved; /* with the stream's end, and without */
    /* The two libraries give their cursors the same names. */
#ifdef HAVE_ISAL
    struct inflate_state stream;
#else
    z_stream stream;
#endif
};

#define FAIL_DATA(inflater, error, fault)                                                          \
    FAIL(error, GPUFILTER_FAILED, "corrupt %s: its image data %s", (inflater)->input.format, fault)

/* Gives at least a byte. */
static bool take(struct inflater *inflater, size_t most, struct bytes *bytes,
                 struct gpufilter_error *error)
{
    const struct inflater_input *input = &inflater->input;
    bool is_cut = false, is_taken = input->take(input->context, most, bytes, &is_cut, error);
    inflater->starved = is_taken ? bytes->size == 0 : is_cut;
    return is_taken && (bytes->size > 0 || FAIL_DATA(inflater, error, "ends too soon"));
}

#ifdef HAVE_ISAL

/* ISA-L 2.30 mishandles a header that arrives in pieces, so it is given none. */
static bool start(struct inflater *inflater, struct gpufilter_error *error)
{
    isal_inflate_init(&inflater->stream);
    inflater->stream.crc_flag = ISAL_ZLIB_NO_HDR_VER;
    uint8_t header[ZLIB_HEADER_SIZE];
    for (int i = 0; i < ZLIB_HEADER_SIZE; i++) {
        struct bytes byte;
        if (!take(inflater, 1, &byte, error))
            return false;
        header[i] = byte.data[0];
    }
    return zlib_header_is_valid(header) || FAIL_DATA(inflater, error, "has an invalid zlib header");
}

static bool advance(struct inflater *inflater, struct gpufilter_error *error)
{
    int status = isal_inflate(&inflater->stream);
    if (status == ISAL_INCORRECT_CHECKSUM)
        return FAIL_DATA(inflater, error, "fails the Adler-32 checksum");
    inflater->ended = inflater->stream.block_state == ISAL_BLOCK_FINISH;
    return status == ISAL_DECOMP_OK || FAIL_DATA(inflater, error, "cannot be inflated");
}

static void stop(struct inflater *inflater)
{
    (void)inflater;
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
           FAIL(error, GPUFILTER_FAILED, "corrupt %s: its image data cannot be inflated: %s",
                inflater->input.format, cause);
}

static void stop(struct inflater *inflater)
{
    inflateEnd(&inflater->stream);
}

#endif

bool inflater_start(struct inflater **inflater, struct inflater_input input,
                    struct gpufilter_error *error)
{
    if (*inflater)
        stop(*inflater);
    else
        *inflater = malloc(sizeof **inflater); /* ISA-L's state is large, and needs no clearing */
    if (!*inflater)
        return FAIL_NO_MEMORY(error);
    (*inflater)->input = input;
    (*inflater)->ended = (*inflater)->starved = false;
    return start(*inflater, error);
}

void inflater_free(struct inflater *inflater)
{
    if (inflater)
        stop(inflater);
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
        if (!take(inflater, SIZE_MAX, &input, error))
            return false;
        inflater->stream.next_in = (uint8_t *)input.data;
        inflater->stream.avail_in = input.size;
    }
    return true;
}

bool inflater_read(struct inflater *inflater, uint8_t *data, size_t size,
                   struct gpufilter_error *error)
{
    return fill(inflater, data, size, error) &&
           (inflater->stream.avail_out == 0 || FAIL_DATA(inflater, error, "ends too soon"));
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
