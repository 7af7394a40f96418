/* A fast deflate for filtered rows. A general compressor takes any match that it finds, which on a
 * photograph costs most of its time and makes the file larger. This one takes a match only if it is
 * cheaper than its bytes as literals, and searches only as hard as matches have lately paid. */
#ifndef CODEC_DEFLATE_DEFLATE_H
#define CODEC_DEFLATE_DEFLATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ZLIB_HEADER_SIZE = 2, ADLER_SIZE = 4 };

/* Below this zlib takes no time either, and has shorter block headers. */
enum { MIN_FAST_BYTES = 1 << 12 };

/* RFC 1950: method 8, a window of at most 32 KiB, no dictionary, and a multiple of 31. */
static inline bool zlib_header_is_valid(const uint8_t header[ZLIB_HEADER_SIZE])
{
    unsigned both = header[0] << 8 | header[1];
    return (both & 0x8f20) == 0x0800 && both % 31 == 0;
}

struct deflate_job {
    const uint8_t *data;
    int size;
    int row_size; /* a distance at which matches are likely */
    bool is_last; /* else the output ends on a byte, and more may be joined to it */
    /* Rows that are predicted from the left alone keep short repeats, which pay only if all are
     * taken, since that makes their codes short. Such a job is searched at every byte. */
    bool is_dense;
};

/* No byte takes more than 14 bits, and the rest is room for block headers and wide stores. It is
 * more than zlib needs, too. */
static inline size_t deflated_bound(size_t size)
{
    return 2 * size + 1024;
}

size_t deflate_workspace_size(void);

/* Returns the end of the output. The workspace is aligned, and its contents do not matter. */
uint8_t *deflate_fast(uint8_t *output, const struct deflate_job *job, void *workspace);

#endif
