/* What the host and the kernels share to decode a JPEG of several scans, progressive or not.
 *
 * A warp walks each scan, and only notes where every block's bits begin. Then a thread for each
 * block reads its bits in all scans, so coefficients never reach the device's memory. */
#ifndef CODEC_JPEG_GPU_SCAN_PASSES_H
#define CODEC_JPEG_GPU_SCAN_PASSES_H

#include "codec/jpeg/gpu/passes.h"

enum { WALK_LANES = 32 };

/* A huffman_table without its quick part, which follows from these. Unused symbols are 0. */
struct code_list {
    uint16_t symbols[256], limits[8], offsets[8];
};

/* How many entries of the quick part a symbol has. They follow those of the symbol before. */
PORTABLE int quick_entries(uint16_t symbol)
{
    int code_bits = symbol % 32 - (symbol >> SYMBOL_SIZE_SHIFT) % 16;
    return symbol ? 1 << QUICK_BITS >> code_bits : 0;
}

/* A walk looks for the end of its data only between blocks, and prefetches, so this much follows
 * the last scan. */
enum { SCANS_PADDING_BYTES = 512 };

/* Its blocks are counted in the order of their bits. */
struct input_scan {
    uint8_t planes;                   /* a bit for each */
    uint8_t first, last;              /* its band of coefficients */
    uint8_t shift;                    /* how many of their low bits it leaves out */
    bool refines;                     /* it adds one bit to those of earlier scans */
    bool is_followed;                 /* by a scan that shares coefficients with it */
    uint8_t mcu_blocks;               /* 1 unless it interleaves planes */
    uint8_t first_blocks[MAX_PLANES]; /* of each plane, in an MCU */
    /* Two bits for each block of an MCU. A sequential scan has each AC table behind that for DC. */
    uint32_t block_planes, block_tables;
    int blocks, interval_blocks; /* the second is no more than the first */
    int first_table, first_bound;
    /* In the notes, a word for each block: its DC value, and the bit where its AC codes begin. */
    uint32_t dcs_at, starts_at;
};

/* Added to a block's start if an earlier block has ended its band, so that it has no codes. */
static const uint32_t IN_EMPTY_RUN = 1U << 31;

/* In AC coefficients. The later scan's bits then depend on which the earlier one has set. */
PORTABLE bool scans_overlap(const struct input_scan *one, const struct input_scan *other)
{
    return one->first > 0 && one->planes == other->planes && one->first <= other->last &&
           other->first <= one->last;
}

/* Where the parts of the packed file lie in its memory, which begins with the scans. */
struct packed_scans {
    size_t lists_at, words_at, bounds_at;
};

/* All pointers are the device's. */
struct scans_decoding {
    struct gpu_coding base;
    struct packed_scans packed;
    struct jpeg_frame frame;
    uint16_t steps[MAX_PLANES][BLOCK_SAMPLES]; /* in scan order */
    int scan_count, table_count;
    uint32_t note_count;
    const struct input_scan *scans;
    const struct code_list *lists;
    const uint32_t *words;  /* all scans' data, without stuffed bytes and markers */
    const uint32_t *bounds; /* the bit where each restart interval begins, and then the end */

    struct huffman_table *tables;
    uint32_t *progress; /* how many blocks each walk has done; then how many walks have begun */
    uint64_t *nonzeros; /* for each block, a bit for each AC coefficient that the walks have met */
    uint32_t *notes;
    uint8_t *planes;
};

enum { CLEARED_BLOCKS = 16 * PASS_THREADS }; /* by one thread block */

enum scans_pass {
    SCANS_PREPARE, /* completes the tables, and clears what the walks share */
    SCANS_WALK,    /* a thread block is one warp, and has one scan */
    SCANS_BLOCKS,  /* decodes each block into its plane */
    SCANS_COLOUR,  /* planes to pixels */
    SCANS_PASSES,
};

/* As gpu_run_jpeg_pass(). */
bool gpu_run_scans_pass(struct queue *queue, enum scans_pass pass, const struct jpeg_launch *launch,
                        int blocks, struct gpufilter_error *error);

#endif
