/* The walk of a progressive scan of AC coefficients.
 *
 * In a refinement, a symbol counts only the coefficients that are still zero, and each other one
 * that it passes has a bit of correction behind it. So the walk needs to know which those are, and
 * follows the walks of earlier scans, a batch of blocks at a time.
 *
 * The lanes do beforehand all that does not depend on the walk: they decode a symbol at every bit
 * of a window, and list each block's zeros. A symbol then takes one load from shared memory, and in
 * a refinement a second. Values and corrections are only skipped. */
#ifndef KERNELS_SCANS_BANDS_H
#define KERNELS_SCANS_BANDS_H

#include "kernels/scans/walk.h"

enum { WINDOW_WORDS = 64, WINDOW_BITS = 32 * WINDOW_WORDS };

/* A symbol and its corrections reach no further beyond the window. */
enum { MARGIN_BITS = 32 + BLOCK_SAMPLES, ADVANCES = WINDOW_BITS + MARGIN_BITS };

/* An advance past any block, for all but a coefficient or the end of one block with a short code.
 */
enum { UNUSUAL = TO_BLOCK_END + 1 };

enum { BATCH_BLOCKS = WALK_LANES };

/* Puts the lanes' lists in different banks. */
enum { LIST_BYTES = BLOCK_SAMPLES + 4 };

/* Telling of progress takes a fence, which is too slow for every batch. */
enum { REPORTED_BLOCKS = 4 * BATCH_BLOCKS };

struct band_memory {
    struct huffman_table table;
    uint32_t words[WINDOW_WORDS + 1];
    uint8_t
        symbols[2 * ADVANCES]; /* for each bit: the length of one that began there; its advance */
    /* The rest is for each block of a batch. A list has the count of zeros in the band, and then
     * their places. The walk reads ahead of its checks, up to UNUSUAL past a list's end. */
    uint8_t zeros[(BATCH_BLOCKS + 1) * LIST_BYTES];
    uint32_t corrections[BATCH_BLOCKS + 1]; /* of all blocks before it */
    uint32_t starts[BATCH_BLOCKS];
    uint64_t found[BATCH_BLOCKS]; /* a bit for each coefficient that this scan sets */
    uint32_t ready;
};

struct band_walk {
    struct band_memory *near;
    const uint32_t *words;
    struct restart_interval interval;
    uint32_t first, last;
    uint32_t origin, at; /* bits: of the window, and from there */
    uint32_t empty_run;  /* how many blocks are still to come that have no codes */
};

/* Moves the window to where the walk is. False if that is past its data. */
ON_DEVICE bool slide_window(struct band_walk *walk)
{
    struct band_memory *near = walk->near;
    uint32_t bit = walk->origin + walk->at;
    if (bit > walk->interval.end_bit)
        return false;
    walk->at = bit % 32;
    walk->origin = bit - walk->at;
    const uint32_t *words = walk->words + bit / 32;
    barrier();
    EACH_LANE (lane) {
        UNROLL
        for (int i = 0; i <= WINDOW_WORDS; i += WALK_LANES)
            if (i + lane <= WINDOW_WORDS)
                near->words[i + lane] = from_big_endian(READ_ONLY(words + i + lane));
        prefetch(words + WINDOW_WORDS + lane * WINDOW_WORDS / WALK_LANES);
    }
    barrier();
    EACH_LANE (lane) {
        enum { AT_ONCE = 8 }; /* loads, which a store between them would keep apart */
        for (int first = 0; first < WINDOW_WORDS; first += AT_ONCE) {
            uint32_t entries[AT_ONCE];
            UNROLL
            for (int i = 0; i < AT_ONCE; i++) {
                uint32_t bits = bits_from(near->words[first + i], near->words[first + i + 1], lane);
                entries[i] = near->table.quick[bits >> (32 - QUICK_BITS)];
            }
            UNROLL
            for (int i = 0; i < AT_ONCE; i++) {
                uint32_t advance = entries[i] >> SYMBOL_ADVANCE_SHIFT;
                bool has_value = entries[i] & 15 << SYMBOL_SIZE_SHIFT;
                near->symbols[32 * (first + i) + lane] = entries[i] % 32;
                near->symbols[ADVANCES + 32 * (first + i) + lane] =
                    has_value == (advance == TO_BLOCK_END) ? (uint32_t)UNUSUAL : advance;
            }
        }
    }
    barrier();
    return true;
}

/* Where a walk is in a block. In a first scan all its coefficients are zeros, and need no list. */
struct block_walk {
    uint32_t zero, last_zero; /* in the lists: the last that it has passed, and the block's last */
    uint32_t z;               /* the last coefficient that it has passed */
    uint64_t found;
};

/* From shared memory. The compiler would move a plain load behind the next branch, and follow a
 * volatile one with instructions that widen it. */
ON_DEVICE uint32_t load_at_once(const uint8_t *byte)
{
#ifdef __CUDACC__
    uint32_t value;
    asm volatile("ld.volatile.shared.u8 %0, [%1];"
                 : "=r"(value)
                 : "l"(__cvta_generic_to_shared(byte))
                 : "memory");
    return value;
#else
    return *byte;
#endif
}

/* The loop in which nearly all time goes. Returns the symbol that it stops at, without a value. Its
 * pointers leave one addition between each load and the next. */
ON_DEVICE struct symbol pass_coefficients(struct band_walk *walk, struct block_walk *block,
                                          bool refines)
{
    const struct band_memory *near = walk->near;
    const uint8_t *entry = near->symbols + walk->at, *listed = near->zeros + block->zero;
    /* Each coefficient that is passed and is no zero has a bit, so the next entry is `lead` + z. */
    for (const uint8_t *lead = entry - block->z;;) {
        struct symbol symbol = {0, 0, load_at_once(entry + ADVANCES)};
        symbol.bits = load_at_once(entry);
        listed += symbol.advance;
        uint32_t z = refines ? load_at_once(listed) : block->z + symbol.advance;
        lead += (int32_t)(symbol.bits - symbol.advance);
        if (block->zero + symbol.advance > block->last_zero)
            return symbol;
        entry = refines ? lead + z : entry + symbol.bits;
        walk->at += symbol.bits + (z - block->z - symbol.advance);
        block->zero += symbol.advance;
        block->z = z;
        block->found |= (uint64_t)1 << z;
    }
}

/* Passes `length` bits, and the corrections from there to the band's end. */
ON_DEVICE void pass_block_end(struct band_walk *walk, const struct block_walk *block,
                              uint32_t length, bool refines)
{
    uint32_t corrections = (walk->last - block->z) - (block->last_zero - block->zero);
    walk->at += length + (refines ? corrections : 0);
}

/* False if the block is irregular. */
ON_DEVICE bool pass_block(struct band_walk *walk, struct block_walk *block, bool refines)
{
    const struct band_memory *near = walk->near;
    for (;;) {
        struct symbol symbol = pass_coefficients(walk, block, refines);
        bool is_full = block->z == walk->last;
        if (is_full | (symbol.advance == TO_BLOCK_END)) {
            pass_block_end(walk, block, is_full ? 0 : symbol.bits, refines);
            return true;
        }
        if (walk->at >= WINDOW_BITS) {
            if (!slide_window(walk))
                return false;
            continue;
        }
        const uint32_t *word = &near->words[walk->at / 32];
        uint32_t bits = bits_from(word[0], word[1], walk->at);
        symbol = look_up(&near->table, bits);
        if (symbol.advance == TO_BLOCK_END) {
            uint32_t mask = (1U << symbol.value_bits) - 1;
            walk->empty_run = mask + (bits >> (32 - symbol.bits) & mask);
            pass_block_end(walk, block, symbol.bits, refines);
            return true;
        }
        block->zero += symbol.advance;
        if (block->zero > block->last_zero)
            return false;
        uint32_t z = block->z + symbol.advance;
        block->z = refines ? near->zeros[block->zero] : z;
        block->found |= (uint64_t)(symbol.value_bits > 0) << block->z;
        walk->at += symbol.bits + block->z - z;
    }
}

/* Forward. A place beyond the window becomes the start of its margin, where it has to move. */
ON_DEVICE void jump_to(struct band_walk *walk, uint32_t bit)
{
    walk->at = MIN(bit - walk->origin, (uint32_t)WINDOW_BITS);
    walk->origin = bit - walk->at;
}

/* Walks the blocks of a batch from `index` to before `end`. */
ON_DEVICE bool pass_blocks(struct band_walk *walk, int index, int end, bool refines)
{
    struct band_memory *near = walk->near;
    while (index < end) {
        uint32_t start = walk->origin + walk->at;
        if (walk->empty_run > 0) {
            int stop = MIN(index + (int)walk->empty_run, end);
            uint32_t before = near->corrections[index];
            EACH_LANE (lane)
                if (lane >= index && lane < stop)
                    near->starts[lane] = (start + near->corrections[lane] - before) | IN_EMPTY_RUN;
            jump_to(walk, start + near->corrections[stop] - before);
            walk->empty_run -= stop - index;
            index = stop;
            continue;
        }
        uint32_t list = refines ? index * LIST_BYTES : 0;
        uint32_t zeros = refines ? near->zeros[list] : walk->last - walk->first + 1;
        struct block_walk block = {list, list + zeros, walk->first - 1, 0};
        if (!pass_block(walk, &block, refines))
            return false;
        near->starts[index] = start;
        near->found[index++] = block.found;
    }
    return true;
}

/* Sets `sums[lane + 1]` to the sum of the values up to the lane's. Every lane calls it. */
ON_DEVICE void running_sum(uint32_t sums[WALK_LANES + 1], uint32_t value, int lane)
{
#ifdef __CUDACC__
    UNROLL
    for (int distance = 1; distance < WALK_LANES; distance *= 2) {
        uint32_t before = __shfl_up_sync(~0U, value, distance);
        value += lane >= distance ? before : 0;
    }
#else
    value += sums[lane];
#endif
    sums[lane + 1] = value;
}

/* Of `count` blocks. The lists are needed only if some block has codes. */
ON_DEVICE void list_zeros(struct band_memory *near, const uint64_t *nonzeros, int count,
                          uint64_t band, bool has_codes)
{
    EACH_LANE (lane) {
        uint64_t set = lane < count ? LOAD_FRESH(nonzeros + lane) & band : 0, zeros = band & ~set;
        running_sum(near->corrections, count_ones(set), lane);
        if (!has_codes || lane >= count)
            continue;
        uint32_t at = lane * LIST_BYTES;
        near->zeros[at] = count_ones(zeros);
        UNROLL
        for (int z = 1; z < BLOCK_SAMPLES; z++)
            if ((uint32_t)(zeros >> z / 32 * 32) & 1U << z % 32)
                near->zeros[++at] = z;
    }
    barrier();
}

/* Lets the walks that follow rely on all that this one has done with its first `blocks`. */
ON_DEVICE void report_progress(uint32_t *progress, uint32_t blocks)
{
    barrier();
    EACH_LANE (lane)
        if (lane == 0) {
            EITHER(__threadfence(), (void)0);
            *(volatile uint32_t *)progress = blocks;
        }
}

ON_DEVICE void pause_briefly(void)
{
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 700
    __nanosleep(1000);
#endif
}

/* Waits until all that the `number`-th scan refines have done `blocks`, and returns how many they
 * have. They have all begun, and one that ends, however, reports more than there are. */
ON_DEVICE uint32_t await_progress(const struct scans_decoding *decoding, int number,
                                  uint32_t blocks, uint32_t *ready)
{
    barrier();
    *ready = UINT32_MAX;
    barrier();
    EACH_LANE (lane) {
        for (int i = lane; i < number; i += WALK_LANES) {
            if (!scans_overlap(&decoding->scans[i], &decoding->scans[number]))
                continue;
            uint32_t done;
            while ((done = *(volatile uint32_t *)&decoding->progress[i]) < blocks)
                pause_briefly();
            atomic_min(ready, done);
        }
        EITHER(__threadfence(), (void)0);
    }
    barrier();
    return *ready;
}

/* Scans of other bands may be adding to the same words. atomicOr() would wait for an answer. */
ON_DEVICE void add_nonzeros(uint64_t *nonzeros, uint64_t found)
{
#ifdef __CUDACC__
    asm volatile("red.global.or.b64 [%0], %1;" ::"l"(__cvta_generic_to_global(nonzeros)), "l"(found)
                 : "memory");
#else
    *nonzeros |= found;
#endif
}

ON_DEVICE struct band_walk begin_band(const struct scans_decoding *decoding,
                                      const struct input_scan *scan, struct band_memory *near)
{
    EACH_LANE (lane) {
        for (int i = WINDOW_BITS + lane; i < WINDOW_BITS + MARGIN_BITS; i += WALK_LANES)
            near->symbols[i] = 0, near->symbols[ADVANCES + i] = UNUSUAL;
        near->corrections[lane] = near->corrections[BATCH_BLOCKS] = 0;
        near->found[lane] = 0;
    }
    copy_tables(&near->table, decoding->tables + scan->first_table, 1);
    uint32_t start = READ_ONLY(&decoding->bounds[scan->first_bound]);
    struct band_walk walk = {near,
                             decoding->words,
                             first_interval(decoding, scan),
                             scan->first,
                             scan->last,
                             start - WINDOW_BITS,
                             WINDOW_BITS,
                             0};
    return walk;
}

/* For the `number`-th scan, of which `scan` is a copy. False if it is irregular. */
ON_DEVICE bool walk_band(const struct scans_decoding *decoding, const struct input_scan *scan,
                         int number, struct band_memory *near, bool refines)
{
    const struct jpeg_plane *plane = &decoding->frame.planes[scan->block_planes];
    uint64_t *nonzeros = decoding->nonzeros + plane->offset / BLOCK_SAMPLES;
    uint32_t *starts = decoding->notes + scan->starts_at, ready = 0;
    struct band_walk walk = begin_band(decoding, scan, near);
    for (int first = 0; first < scan->blocks; first += BATCH_BLOCKS) {
        int count = MIN(scan->blocks - first, (int)BATCH_BLOCKS);
        if (refines && ready < (uint32_t)(first + count))
            ready = await_progress(decoding, number, first + count, &near->ready);
        if (refines)
            list_zeros(near, nonzeros + first, count, band_mask(scan->first, scan->last),
                       walk.empty_run < (uint32_t)count);
        for (int index = 0, end; index < count; index = end) {
            end = MIN(walk.interval.end_block - first, count);
            if (!pass_blocks(&walk, index, end, refines))
                return false;
            if (first + end < walk.interval.end_block)
                continue;
            uint32_t next = walk.interval.end_bit;
            if (walk.empty_run > 0 || !leave_interval(&walk.interval, scan, walk.origin + walk.at))
                return false;
            jump_to(&walk, next);
        }
        barrier();
        EACH_LANE (lane) {
            if (lane < count)
                starts[first + lane] = near->starts[lane];
            if (scan->is_followed && near->found[lane])
                add_nonzeros(&nonzeros[first + lane], near->found[lane]);
            near->found[lane] = 0;
        }
        barrier();
        if (scan->is_followed && (first + count) % REPORTED_BLOCKS == 0)
            report_progress(&decoding->progress[number], first + count);
    }
    return true;
}

#endif
