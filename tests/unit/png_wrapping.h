/* Puts any deflate stream into a PNG file with right checksums, so that it reaches a decoder. */
#ifndef TESTS_PNG_WRAPPING_H
#define TESTS_PNG_WRAPPING_H

#include "codec/png/header.h"

#include <stdlib.h>
#include <zlib.h>

static inline void must(bool has_succeeded)
{
    if (!has_succeeded)
        abort();
}

static inline void append(struct byte_list *list, const void *data, size_t size)
{
    must(size == 0 ||
         byte_list_append(list, (struct bytes){data, size}, &(struct gpufilter_error){0}));
}

static inline void append_chunk(struct byte_list *file, const char *name, struct bytes data)
{
    must(chunk_write(byte_list_sink(file), name, (struct bytes){0}, data,
                     &(struct gpufilter_error){0}));
}

/* All that precedes the image data. Empty chunks are left out. */
static inline void append_png_start(struct byte_list *file, const struct header *header,
                                    struct bytes palette, struct bytes transparency)
{
    uint8_t start[FILE_SIGNATURE_SIZE + CHUNK_OVERHEAD + HEADER_SIZE] = FILE_SIGNATURE;
    header_frame(start + FILE_SIGNATURE_SIZE, header);
    append(file, start, sizeof start);
    if (palette.size > 0)
        append_chunk(file, "PLTE", palette);
    if (transparency.size > 0)
        append_chunk(file, "tRNS", transparency);
}

static inline void mend_crcs(uint8_t *file, size_t size)
{
    for (size_t at = FILE_SIGNATURE_SIZE; at + CHUNK_OVERHEAD <= size;) {
        size_t length = big_endian_get(file + at, 4);
        if (length > size - at - CHUNK_OVERHEAD)
            break;
        char name[4];
        memcpy(name, file + at + 4, sizeof name);
        at = chunk_frame(file + at, name, length) - file;
    }
}

/* Appends as much as zlib makes of a raw stream, and no more than `most` bytes. False if zlib finds
 * fault with it. */
static inline bool append_inflated(struct byte_list *data, struct bytes deflated, size_t most)
{
    z_stream zlib = {.next_in = (uint8_t *)deflated.data, .avail_in = deflated.size};
    must(inflateInit2(&zlib, -MAX_WBITS) == Z_OK);
    int status = Z_OK;
    while (status == Z_OK && zlib.total_out < most) {
        uint8_t output[1 << 14];
        zlib.next_out = output;
        zlib.avail_out = MIN(sizeof output, most - zlib.total_out);
        status = inflate(&zlib, Z_NO_FLUSH);
        append(data, output, zlib.next_out - output);
    }
    inflateEnd(&zlib);
    return status == Z_OK || status == Z_STREAM_END;
}

/* A zlib stream that states a window and the checksum of `data`. free() the result's data. */
static inline struct byte_list zlib_wrapped(struct bytes deflated, int window_bits,
                                            struct bytes data)
{
    struct byte_list stream = {0};
    uint8_t header[2] = {(window_bits - 8) << 4 | Z_DEFLATED}, adler[4];
    header[1] = 31 - header[0] * 256 % 31;
    big_endian_set(adler, sizeof adler, adler32_z(1, data.data, data.size));
    append(&stream, header, sizeof header);
    append(&stream, deflated.data, deflated.size);
    append(&stream, adler, sizeof adler);
    return stream;
}

#endif
