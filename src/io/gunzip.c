#include "io/gunzip.h"

#include "base/common.h"

#include <stdlib.h>

enum { CHUNK_BYTES = 256 << 10, GZIP_ONLY = 16 };

bool gunzip_init(struct gunzip *gunzip, struct source *source, struct gpufilter_error *error)
{
    *gunzip = (struct gunzip){.source = source};
    struct bytes start;
    if (!source_peek(source, GZIP_SIGNATURE.size, &start, error))
        return false;
    if (!bytes_begin_with(start, GZIP_SIGNATURE))
        return true;
    gunzip->inflated = malloc(CHUNK_BYTES);
    return (gunzip->inflated && inflateInit2(&gunzip->stream, MAX_WBITS + GZIP_ONLY) == Z_OK) ||
           FAIL_NO_MEMORY(error);
}

static bool peek(const struct gunzip *gunzip, struct bytes *bytes, struct gpufilter_error *error)
{
    bool is_pipe = source_bytes_left(gunzip->source) == SIZE_MAX;
    return source_peek(gunzip->source, is_pipe || gunzip->inflated ? 1 : CHUNK_BYTES, bytes, error);
}

static void consume(struct gunzip *gunzip, size_t size)
{
    source_consume(gunzip->source, size);
    gunzip->position += (int64_t)size;
}

bool gunzip_next(struct gunzip *gunzip, struct bytes *bytes, struct gpufilter_error *error)
{
    if (!gunzip->inflated) {
        bool is_read = peek(gunzip, bytes, error);
        consume(gunzip, is_read ? bytes->size : 0);
        return is_read;
    }
    z_stream *stream = &gunzip->stream;
    stream->next_out = gunzip->inflated;
    stream->avail_out = CHUNK_BYTES;
    while (stream->avail_out == CHUNK_BYTES) {
        struct bytes given;
        if ((gunzip->is_between_streams && !source_pass_padding(gunzip->source, error)) ||
            !peek(gunzip, &given, error))
            return false;
        if (given.size == 0 && gunzip->is_between_streams)
            break;
        stream->next_in = (Bytef *)given.data;
        stream->avail_in = (uInt)MIN(given.size, CHUNK_BYTES);
        int status = inflate(stream, Z_NO_FLUSH);
        consume(gunzip, stream->next_in - given.data);
        if (status == Z_BUF_ERROR)
            return FAIL_TRUNCATED(error);
        if (status == Z_MEM_ERROR)
            return FAIL_NO_MEMORY(error);
        if (status != Z_OK && status != Z_STREAM_END)
            return FAIL(error, GPUFILTER_FAILED, "the gzip data is damaged: %s", stream->msg);
        gunzip->is_between_streams = status == Z_STREAM_END;
        if (gunzip->is_between_streams)
            inflateReset(stream);
    }
    *bytes = (struct bytes){gunzip->inflated, CHUNK_BYTES - stream->avail_out};
    return true;
}

void gunzip_free(struct gunzip *gunzip)
{
    inflateEnd(&gunzip->stream);
    free(gunzip->inflated);
}
