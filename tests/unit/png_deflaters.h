/* Raw deflate streams in all the manners that a PNG's writer might have. Each is appended to
 * `stream`, and what the arguments leave open is drawn from tap.h's random numbers. */
#ifndef TESTS_PNG_DEFLATERS_H
#define TESTS_PNG_DEFLATERS_H

#include "codec/bytes.h"

struct zlib_manner {
    int level, window_bits, memory_level, strategy;
    int flush; /* after each `flush_bytes`, unless that is 0 */
    size_t flush_bytes;
    struct bytes dictionary; /* which no PNG may have */
};

void deflate_by_zlib(struct byte_list *stream, struct bytes data, struct zlib_manner manner);

/* By zlib in a build without ISA-L. */
void deflate_by_isal(struct byte_list *stream, struct bytes data);

enum odd_codes { CODES_FIXED, CODES_RANDOM, CODES_OF_15_BITS, CODES_STORED, CODES_MIXED };
enum odd_distances { DISTANCES_ANY, DISTANCES_LONE, DISTANCES_NONE };

struct odd_manner {
    enum odd_codes codes;
    enum odd_distances distances;
    size_t block_bytes; /* of `data`; a stored block may have fewer */
    bool has_empty_blocks;
};

/* What RFC 1951 allows and zlib never writes. */
void deflate_oddly(struct byte_list *stream, struct bytes data, struct odd_manner manner);

#endif
