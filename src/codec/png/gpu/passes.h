/* What the host and the kernels of the GPU's PNG codec share. A group of pictures goes through a
 * fixed series of passes, each one launch. docs/kernels.md tells how they work. */
#ifndef CODEC_PNG_GPU_PASSES_H
#define CODEC_PNG_GPU_PASSES_H

#include "codec/deflate/matcher.h"
#include "codec/gpu_coding.h"

/* In a thread block. Where one thread has much to do alone, few should wait for it. */
enum { PNG_THREADS = 128, PNG_LANES = 32, WAVEFRONT_THREADS = 256 };

enum png_pass {
    PNG_FIND,     /* the first deflate block that seems to begin in each stretch */
    PNG_SURVEY,   /* decodes from each of those to another, and notes the sections on the way */
    PNG_LINK,     /* follows the stretches from the first, and gives each its offset */
    PNG_PLACE,    /* decodes each section into places */
    PNG_RESOLVE,  /* follows places to their literals */
    PNG_UNFILTER, /* one thread block for a picture */
    PNG_EXPAND,   /* a palette, or a colour key */
    PNG_PREDICT,  /* chooses a predictor and filters; a warp for each row */
    PNG_PRICE, /* estimates what each piece's literals cost; a warp for each, as in the next two */
    PNG_MATCH, /* finds its matches, with so little shared memory that the most warps fit */
    PNG_PLAN,  /* makes its blocks' codes */
    PNG_WRITE, /* each piece's bits */
    PNG_LINE_UP, /* turns the pieces' sizes into their starts; one thread block for the group */
    PNG_GATHER,  /* joins the pieces */
    PNG_PASSES,
};

PORTABLE int png_pass_threads(enum png_pass pass)
{
    if (pass == PNG_UNFILTER)
        return WAVEFRONT_THREADS;
    return pass == PNG_FIND || (pass >= PNG_PREDICT && pass <= PNG_PLAN) ? PNG_LANES : PNG_THREADS;
}

/* Decoding */

/* The stream is cut evenly into *stretches*. A deflate block is cut into *sections*, which a thread
 * block decodes, and those into a *span* for each thread. An odd number of words keeps the threads
 * in different banks. */
enum {
    STRETCH_BITS = 64 << 13,
    SPAN_WORDS = 9,
    SPAN_BITS = 32 * SPAN_WORDS,
    SECTION_BITS = PNG_THREADS * SPAN_BITS,
    STREAM_PADDING = 640, /* bytes of zeros: more than a block's header takes */
};

#define NOWHERE 0xffffffffU

struct stretch {
    uint32_t start;  /* the bit of a block's header, or NOWHERE */
    uint32_t size;   /* in bytes, of what lies between there and the next one's start */
    uint32_t next;   /* the number of stretches at the stream's end; NOWHERE after a fault */
    uint32_t offset; /* of those bytes; NOWHERE if the start was false */
};

enum { LITERAL_CODES = 288, DISTANCE_CODES = 32, ALL_CODES = LITERAL_CODES + DISTANCE_CODES };

struct section {
    uint32_t stretch, offset;        /* the second counts from the first one's */
    uint32_t start, end;             /* in bits */
    uint32_t first_span, span_count; /* it has none in a stored block */
    uint8_t lengths[ALL_CODES];
};

struct span {
    uint32_t start;  /* in bits, from the word in which its section starts */
    uint32_t offset; /* from its section's */
};

/* A *place* stands for a byte of the inflated data. Below this it is that byte, and from here on it
 * says that the byte is a copy of the one 1, 2, 3... before. */
enum { FIRST_COPY = 256, THREAD_PLACES = 8, TILE_PLACES = THREAD_PLACES * PNG_THREADS };

struct png_decoding {
    struct gpu_coding base; /* whose `packed` is the deflate stream */
    uint32_t bits, adler;   /* its length, and the checksum that it states */
    uint32_t filtered_size;
    uint32_t stretch_count, most_sections, most_spans;
    int palette_size; /* 0 without one */
    bool has_key;
    uint32_t
        colours[256]; /* the palette, or first the key, as pixels with the first channel lowest */

    struct stretch *stretches;
    struct section *sections;
    struct span *spans;
    uint16_t *places;
    uint8_t *filtered;
    struct image stored; /* `pixels`, unless they must be expanded */

    /* The passes change these, which start as 0. */
    uint32_t section_count, span_count, empty_count, is_linked, tiles_taken;
    unsigned long long adler_sums[2];
};

/* Encoding */

/* Each piece comes back as a record: its size and its Adler-32 in the place of a chunk's head, its
 * data, and room for the rest of the chunk. One that is left to zlib has its filtered rows for
 * data. */
enum { RECORD_HEAD = 8, RECORD_TAIL = 8, RECORD_ALIGNMENT = 16 };

PORTABLE uint32_t record_size(uint32_t data_size)
{
    return ROUND_UP(RECORD_HEAD + data_size + RECORD_TAIL, RECORD_ALIGNMENT);
}

/* The pieces of a whole group. */
struct png_records {
    uint32_t *starts; /* in `joined`, with one more for the end */
    uint8_t *joined;
    int count;
};

struct block_header {
    uint8_t bytes[MAX_HEADER_BYTES];
    struct code primary, distances;
};

/* All that its bits follow from. */
struct planned_block {
    uint32_t sequence_count;
    uint32_t header_bits;
    struct block_header header;
};

struct search_memory {
    struct match_tables tables;
    uint8_t surcharges[256];
};

/* Each piece has so many of these, one after another. */
struct piece_room {
    uint32_t filtered, sequences, blocks, record;
};

struct png_encoding {
    struct gpu_coding base;
    int piece_rows, piece_count;
    struct piece_room room;

    struct png_records group;
    int first_piece; /* among those */
    uint8_t *filtered;
    struct search_memory *searches;
    struct sequence *sequences;
    struct planned_block *blocks;
    uint8_t *records;
};

struct png_launch {
    void *codings; /* decodings or encodings, as the pass needs */
    struct block_shares shares;
};

/* Queues a pass with `blocks` thread blocks. The queue is a GPU's, and entered. */
bool gpu_run_png_pass(struct queue *queue, enum png_pass pass, const struct png_launch *launch,
                      int blocks, struct gpufilter_error *error);

#endif
