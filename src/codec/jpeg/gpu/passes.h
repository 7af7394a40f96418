/* What the host and the kernels of the GPU's JPEG codec share. A group of pictures goes through a
 * fixed series of passes, each one launch, in which a picture has some blocks of threads. */
#ifndef CODEC_JPEG_GPU_PASSES_H
#define CODEC_JPEG_GPU_PASSES_H

#include "codec/gpu_coding.h"

enum {
    BLOCK_SIDE = 8,
    BLOCK_SAMPLES = BLOCK_SIDE * BLOCK_SIDE,
    MAX_PLANES = 3,
    MAX_MCU_BLOCKS = 10,
    PASS_THREADS = 128, /* in a thread block */
};

/* Where the coefficient that comes `z`-th in a scan lies in its block, row by row. */
PORTABLE int natural_index(int z)
{
    const uint8_t indices[BLOCK_SAMPLES] = {
        0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
        41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
        30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};
    return indices[z];
}

/* A bit for each coefficient from `first` to `last`, in scan order. */
PORTABLE uint64_t band_mask(int first, int last)
{
    return UINT64_MAX << first & UINT64_MAX >> (BLOCK_SAMPLES - 1 - last);
}

/* A component's samples, padded to whole MCUs. */
struct jpeg_plane {
    int across, down; /* its blocks in an MCU: 1 or 2 */
    int first_block;  /* of those */
    bool halves_x, halves_y;
    int width, height; /* without the padding */
    int stride;
    uint32_t offset; /* of its samples, among those of all planes */
};

struct jpeg_frame {
    int width, height, plane_count;
    int mcus_across, mcus_down, mcu_blocks, mcu_width;
    uint32_t block_planes; /* two bits for each block of an MCU */
    struct jpeg_plane planes[MAX_PLANES];
};

PORTABLE int two_bits_at(uint32_t pairs, int index)
{
    return (int)(pairs >> 2 * index & 3);
}

PORTABLE int frame_blocks(const struct jpeg_frame *frame)
{
    return frame->mcus_across * frame->mcus_down * frame->mcu_blocks;
}

PORTABLE int mcu_height(const struct jpeg_frame *frame)
{
    return frame->planes[0].down * BLOCK_SIDE << frame->planes[0].halves_y;
}

/* A picture's quantised coefficients, its *levels*, are int16_t[BLOCK_SAMPLES] in scan order for
 * each block of one plane after another, row by row. No encoder reads the blocks that only pad a
 * plane. */
PORTABLE size_t level_bytes(const struct jpeg_frame *frame)
{
    return (size_t)frame_blocks(frame) * BLOCK_SAMPLES * sizeof(int16_t);
}

/* A thread converts a patch of this size between planes and pixels. */
enum { PATCH_WIDTH = GPU_ROW_PIXELS, PATCH_HEIGHT = 2 };

PORTABLE int patches_across(const struct jpeg_frame *frame)
{
    return frame->mcus_across * frame->mcu_width / PATCH_WIDTH;
}

/* This and the next are 0 where no pixels are needed. */
PORTABLE size_t plane_bytes(const struct gpu_coding *coding, const struct jpeg_frame *frame)
{
    return needs_pixels(coding) ? (size_t)frame_blocks(frame) * BLOCK_SAMPLES : 0;
}

PORTABLE int count_patch_blocks(const struct gpu_coding *coding, const struct jpeg_frame *frame)
{
    if (!needs_pixels(coding))
        return 0;
    return DIVIDE_UP(patches_across(frame) * DIVIDE_UP(frame->height, PATCH_HEIGHT), PASS_THREADS);
}

/* A decoded Huffman symbol, in 16 bits: the bits of its code and value together (5), those of the
 * value (4), and how far it moves along the block (7). */
enum { SYMBOL_SIZE_SHIFT = 5, SYMBOL_ADVANCE_SHIFT = 9 };
enum { TO_BLOCK_END = 64, BAD_CODE = 127 }; /* as advances */

PORTABLE uint16_t make_symbol(int code_bits, int value_bits, int advance)
{
    return (uint16_t)((code_bits + value_bits) | value_bits << SYMBOL_SIZE_SHIFT |
                      advance << SYMBOL_ADVANCE_SHIFT);
}

enum { QUICK_BITS = 10, MAX_CODE_BITS = 16, LONG_LENGTHS = MAX_CODE_BITS - QUICK_BITS };

struct huffman_table {
    uint16_t quick[1 << QUICK_BITS]; /* by the next bits; 0 unless they begin with a whole code */
    uint16_t symbols[256];           /* in the order of their codes */
    /* For each longer length: where its codes end, as 16 bits, and what turns one into an index. */
    uint16_t limits[8], offsets[8];
} __attribute__((aligned(16)));

/* The scan is cut into pieces of at most this size, which threads decode side by side. */
enum { PIECE_BITS = 1024 };

struct scan_piece {
    uint32_t start; /* in bits */
    /* If it begins a restart interval, the blocks that must come before it. If not, the way back to
     * the piece that does, which is negative. */
    int32_t place;
};

/* Of a piece, and later of all before it. These wrap round. */
struct tally {
    uint32_t blocks, dc[MAX_PLANES];
};

struct piece_state {
    uint32_t entry, exit; /* see kernels/jpeg/huffman_decode.h */
    struct tally tally;
};

struct block_start {
    uint32_t bit; /* of its first AC code */
    int32_t dc;
};

/* Where the parts of a packed scan lie in its memory, which begins with the tables. */
struct packed_scan {
    size_t pieces_at, words_at, size;
};

/* All pointers here and below are the device's. */
struct jpeg_decoding {
    struct gpu_coding base;
    struct packed_scan scan;
    struct jpeg_frame frame;
    uint32_t steps[MAX_PLANES][BLOCK_SAMPLES]; /* in scan order: step << 8 | natural index */
    uint32_t block_tables;                     /* two bits for each block of an MCU */
    int piece_count;
    const struct huffman_table *tables; /* in pairs: DC, then AC */
    const struct scan_piece *pieces;    /* right behind those, with one more to mark the end */
    const uint32_t *words;              /* the scan, without stuffed bytes and markers */

    struct piece_state *states;
    struct block_start *blocks; /* in scan order */
    uint8_t *planes;
};

/* With the same tables for all components, no code says which block of an MCU it belongs to. */
PORTABLE bool hides_phase(const struct jpeg_decoding *decoding)
{
    return decoding->block_tables == 0 && decoding->frame.mcu_blocks > 1;
}

/* Noise at quality 100 takes some 110 bytes, and a black and white dither 130. */
enum { MAX_BYTES_PER_BLOCK = 144 };

struct divisor {
    uint32_t half, reciprocal; /* the second is 2^32 over it, rounded up */
};

enum { DC_SYMBOLS = 16, AC_SYMBOLS = 256 };

/* For luma and for chroma, by symbol: code << 5 | length. */
struct huffman_codes {
    uint32_t dc[DC_SYMBOLS], ac[AC_SYMBOLS];
};

/* The rows of MCUs of a whole group. A picture with tables of its own counts as one row. */
struct jpeg_rows {
    const struct huffman_codes *codes;
    uint32_t *starts; /* in `scans`, with one more for the end */
    uint8_t *scans;   /* the pictures', end to end */
    int count;
};

/* One with tables of its own. If it has the DC, it interleaves all planes. */
struct jpeg_scan {
    uint8_t plane, first, last; /* the last two are coefficients, in scan order */
    uint8_t shift;              /* the low bits that are left to later scans */
    bool refines;               /* by one bit */
    int blocks;
    int first_stretch; /* among the picture's, each of PASS_THREADS blocks */
};

enum {
    MAX_WRITTEN_SCANS = 10,
    SCAN_CODES = 2 * (DC_SYMBOLS + AC_SYMBOLS),
    SCAN_SEGMENTS = 5, /* DHT for luma's DC and AC and for chroma's, and SOS */
};

struct scan_segment {
    uint32_t size; /* 0 for a table that the scan does not use */
    uint8_t bytes[5 + MAX_CODE_BITS + AC_SYMBOLS];
};

/* See kernels/jpeg/scan_encode.h. */
struct scan_memory {
    int16_t *levels;
    uint64_t *masks; /* for each shift and block: which of its AC levels are then not 0 */
    struct huffman_codes (*codes)[2]; /* for each scan; at first, the counts of the symbols */
    struct scan_segment *segments;
    uint8_t *endings; /* this and the next two are for each block of each stretch */
    uint16_t *runs, *block_bits;
    uint32_t *bit_starts, *byte_starts; /* for each stretch, and one more; at first, sizes */
    uint32_t *words, *words_taken;      /* the scans before bytes are stuffed */
};

struct jpeg_encoding {
    struct gpu_coding base;
    struct jpeg_frame frame;
    struct divisor divisors[MAX_PLANES][BLOCK_SAMPLES]; /* in scan order */
    uint32_t room;                                      /* for a row, in bytes */

    struct jpeg_rows group;
    int first_row; /* among those */
    uint8_t *planes;
    uint8_t *marks; /* for each MCU, whether it has changed; only with changed areas */
    uint8_t *rows;  /* with the standard tables; all the rest is for tables of its own */

    int scan_count, stretch_count, mask_count;
    struct jpeg_scan scans[MAX_WRITTEN_SCANS];
    struct scan_memory memory;
};

enum jpeg_pass {
    PASS_GUESS,   /* decodes each piece from a guess, and settles those of a thread block */
    PASS_SETTLE,  /* carries that on across the thread blocks' borders */
    PASS_COUNT,   /* as PASS_TALLY, for a scan that hides its phase */
    PASS_REPHASE, /* decodes its pieces again, now that the counts tell their places in the MCU */
    PASS_TALLY,   /* sums the tallies, and checks that the pieces join */
    PASS_INDEX,   /* finds each block's start */
    PASS_KEEP,    /* decodes each block into its levels, where those are kept */
    PASS_BLOCKS,  /* decodes each block into its plane */
    PASS_COLOUR,  /* planes to pixels */
    PASS_SAMPLE,  /* pixels to planes */
    PASS_MARK,    /* finds the MCUs that changed areas touch, where the others are kept */

    /* With the standard tables. */
    PASS_ROWS,    /* encodes each row of MCUs */
    PASS_LINE_UP, /* turns the rows' sizes into their starts; one thread block for the group */
    PASS_GATHER,  /* joins the rows */

    /* With tables of its own. PASS_LINE_UP comes before the last. */
    PASS_LEVELS,  /* planes to levels */
    PASS_SYMBOLS, /* counts those of each scan */
    PASS_RUNS,    /* finds the runs of blocks that one symbol ends, and counts those */
    PASS_TABLES,  /* makes the codes, and the segments before each scan */
    PASS_COUNT_BITS,
    PASS_LINE_UP_BITS,
    PASS_WRITE_BITS,
    PASS_COUNT_BYTES, /* with the stuffed ones, and the segments */
    PASS_LINE_UP_BYTES,
    PASS_WRITE_BYTES,
    JPEG_PASSES,
};

struct jpeg_launch {
    const void *codings; /* decodings or encodings, as the pass needs */
    struct block_shares shares;
};

/* Queues a pass with `blocks` thread blocks. The queue is a GPU's, and entered. */
bool gpu_run_jpeg_pass(struct queue *queue, enum jpeg_pass pass, const struct jpeg_launch *launch,
                       int blocks, struct gpufilter_error *error);

#endif
