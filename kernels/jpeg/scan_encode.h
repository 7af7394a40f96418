/* Encodes scans with tables of their own, and no restarts: the one of an optimised file, or those
 * of a progressive one. A thread has one block in one scan, and a thread block a *stretch* of them.
 *
 * In a progressive scan one symbol ends the band for a run of blocks. It follows the values of the
 * run's first block, and each block's last corrections follow in turn. So once that block knows the
 * length of its run, every block's bits lie together, and depend on no other's. */
#ifndef KERNELS_JPEG_SCAN_ENCODE_H
#define KERNELS_JPEG_SCAN_ENCODE_H

#include "kernels/jpeg/block_codes.h"
#include "kernels/jpeg/blocks.h"
#include "kernels/jpeg/optimal_codes.h"

/* A block's *ending* is these flags, and the number of corrections behind its last value. */
enum { HAS_VALUES = 0x80, FILLS_BAND = 0x40, CORRECTIONS_MASK = 0x3f };

/* libjpeg ends a run at this length, or when it holds more corrections than this. */
enum { MAX_RUN_BLOCKS = 0x7fff, MAX_HELD_CORRECTIONS = 1000 - (BLOCK_SAMPLES - 1) };

/* Between the bits of one scan and the next, so that each can begin and end on a byte. */
enum { SCAN_GAP_BITS = 16 };

struct scan_stretch {
    const struct jpeg_encoding *encoding;
    struct jpeg_scan scan;
    int scan_number;
    int number; /* among the picture's */
    int first;  /* of its blocks, in the scan */
};

ON_DEVICE struct scan_stretch find_stretch(const struct jpeg_encoding *encoding, int number)
{
    int scan = 0;
    UNROLL
    for (int i = 1; i < MAX_WRITTEN_SCANS; i++)
        scan += i < encoding->scan_count && number >= encoding->scans[i].first_stretch;
    struct scan_stretch stretch = {encoding, encoding->scans[scan], scan, number,
                                   (number - encoding->scans[scan].first_stretch) * PASS_THREADS};
    return stretch;
}

/* Of a thread's block, in the arrays that have an item for each block of each scan. */
ON_DEVICE size_t item_of(const struct scan_stretch *stretch, int thread)
{
    return (size_t)stretch->number * PASS_THREADS + thread;
}

/* Stores each block's levels and masks. The picture's first thread block also clears the counts. */
ON_DEVICE void store_blocks(const struct jpeg_encoding *encoding, int first)
{
    SHARED struct coefficients all;
    const struct jpeg_frame *frame = &encoding->frame;
    const struct scan_memory *memory = &encoding->memory;
    int blocks = frame_blocks(frame), words = encoding->scan_count * SCAN_CODES;
    EACH_THREAD (thread) {
        for (int i = thread; first == 0 && i < words; i += PASS_THREADS)
            ((uint32_t *)memory->codes)[i] = 0;
        int index = first + thread;
        if (index >= blocks)
            continue;
        struct block_place place = place_in_planes(frame, index);
        if (is_padding(frame, place))
            continue;
        take_block(encoding, place, &all, thread);
        store_levels(memory->levels, index, &all, thread);
        for (int shift = 0; shift < encoding->mask_count; shift++)
            memory->masks[(size_t)shift * blocks + index] = find_nonzero(&all, thread, shift);
    }
}

/* The `index`-th block of an interleaved scan. */
ON_DEVICE struct block_place place_in_scan(const struct jpeg_frame *frame, unsigned index)
{
    unsigned row_blocks = frame->mcus_across * frame->mcu_blocks;
    return place_in_row(frame, (int)(index / row_blocks), (int)(index % row_blocks));
}

ON_DEVICE const int16_t *levels_of(const struct jpeg_encoding *encoding, struct block_place place)
{
    return encoding->memory.levels + (size_t)block_index(&encoding->frame, place) * BLOCK_SAMPLES;
}

ON_DEVICE uint64_t mask_of(const struct jpeg_encoding *encoding, struct block_place place,
                           int shift)
{
    const struct jpeg_frame *frame = &encoding->frame;
    return encoding->memory.masks[(size_t)shift * frame_blocks(frame) + block_index(frame, place)];
}

ON_DEVICE void put_interleaved(struct bit_writer *writer, const struct jpeg_encoding *encoding,
                               const struct jpeg_scan *scan, int index)
{
    const struct jpeg_frame *frame = &encoding->frame;
    struct block_place place = place_in_scan(frame, index);
    const int16_t *levels = levels_of(encoding, place);
    if (scan->refines) {
        put_bits(writer, levels[0] >> scan->shift & 1, 1);
        return;
    }
    int before = index - blocks_back(frame, index);
    int32_t predicted = before < 0 ? 0 : levels_of(encoding, place_in_scan(frame, before))[0];
    writer->is_chroma = place.plane > 0;
    put_difference(writer, (levels[0] >> scan->shift) - (predicted >> scan->shift));
    if (scan->last > 0) {
        struct band band = {levels, 2, 1, 0, place.is_filler ? 0 : mask_of(encoding, place, 0)};
        put_whole_band(writer, &band);
    }
}

/* For a progressive scan of AC, which has only the blocks that hold some of the picture. `run` is
 * the length of the one that begins here, or 0. Returns the block's ending. */
ON_DEVICE uint8_t put_progressive(struct bit_writer *writer, const struct jpeg_encoding *encoding,
                                  const struct jpeg_scan *scan, unsigned index, uint32_t run)
{
    unsigned across = DIVIDE_UP(encoding->frame.planes[scan->plane].width, BLOCK_SIDE);
    struct block_place place = {scan->plane, (int)(index % across), (int)(index / across), false};
    uint64_t within = band_mask(scan->first, scan->last);
    struct band band = {levels_of(encoding, place), 2, scan->first, scan->shift,
                        mask_of(encoding, place, scan->shift) & within};
    uint64_t fresh = band.nonzero;
    struct corrections held = {0, 0};
    writer->is_chroma = scan->plane > 0;
    if (scan->refines) {
        fresh &= ~mask_of(encoding, place, scan->shift + 1);
        held = put_refinement(writer, &band, fresh);
    } else {
        put_band(writer, &band);
    }
    uint32_t ending =
        (fresh ? HAS_VALUES : 0) | (fresh >> scan->last ? FILLS_BAND : 0) | held.count;
    if (run > 0)
        put_end_of_band(writer, run);
    put_corrections(writer, &held);
    return (uint8_t)ending;
}

/* Before the runs are known, it notes what they follow from. */
ON_DEVICE void put_scan_block(struct bit_writer *writer, const struct scan_stretch *stretch,
                              int thread)
{
    const struct jpeg_encoding *encoding = stretch->encoding;
    const struct scan_memory *memory = &encoding->memory;
    int index = stretch->first + thread;
    size_t item = item_of(stretch, thread);
    if (index >= stretch->scan.blocks)
        return;
    if (stretch->scan.first == 0) {
        put_interleaved(writer, encoding, &stretch->scan, index);
    } else if (writer->mode == COUNTS_SYMBOLS) {
        memory->endings[item] = put_progressive(writer, encoding, &stretch->scan, index, 0);
        memory->runs[item] = 0;
    } else {
        put_progressive(writer, encoding, &stretch->scan, index, memory->runs[item]);
    }
}

/* The sum of eight bytes. */
ON_DEVICE uint32_t sum_bytes(uint64_t bytes)
{
    const uint64_t even = 0x00ff00ff00ff00ff;
    return (uint32_t)(((bytes & even) + (bytes >> 8 & even)) * 0x0001000100010001 >> 48);
}

/* A block with values, or the scan's first, cuts those up to the next such into runs. */
ON_DEVICE void cut_runs(struct bit_writer *writer, const struct scan_stretch *stretch, int thread)
{
    const uint64_t any_values = 0x0101010101010101 * (uint64_t)HAS_VALUES;
    size_t scan_item = item_of(stretch, 0) - stretch->first;
    const uint8_t *endings = stretch->encoding->memory.endings + scan_item;
    uint16_t *runs = stretch->encoding->memory.runs + scan_item;
    int own = stretch->first + thread, count = stretch->scan.blocks;
    if (own >= count || (own > 0 && !(endings[own] & HAS_VALUES)))
        return;
    writer->is_chroma = stretch->scan.plane > 0;
    int next = own + (endings[own] & FILLS_BAND ? 1 : 0);
    while (next < count && (next == own || !(endings[next] & HAS_VALUES))) {
        int first = next, end = MIN(first + MAX_RUN_BLOCKS, count);
        uint32_t held = endings[next++] & CORRECTIONS_MASK;
        while (next < end && held <= MAX_HELD_CORRECTIONS) {
            uint64_t eight =
                next % 8 == 0 && next + 8 <= end ? load_eight(endings + next) : any_values;
            if (!(eight & any_values) && held + sum_bytes(eight) <= MAX_HELD_CORRECTIONS) {
                held += sum_bytes(eight);
                next += 8;
            } else if (endings[next] & HAS_VALUES) {
                break;
            } else {
                held += endings[next++];
            }
        }
        runs[first] = (uint16_t)(next - first);
        put_end_of_band(writer, next - first);
    }
}

/* Adds to the scan's counts either the symbols that end runs, or all the others. */
ON_DEVICE void count_symbols(const struct scan_stretch *stretch, bool of_runs)
{
    SHARED struct huffman_codes counts[2];
    uint32_t *own = (uint32_t *)counts;
    uint32_t *all = (uint32_t *)stretch->encoding->memory.codes[stretch->scan_number];
    if (stretch->scan.first == 0 && (of_runs || stretch->scan.refines))
        return;
    EACH_THREAD (thread)
        for (int i = thread; i < SCAN_CODES; i += PASS_THREADS)
            own[i] = 0;
    barrier();
    EACH_THREAD (thread) {
        struct bit_writer writer = {COUNTS_SYMBOLS, counts, NULL, NULL, 0, 0, false};
        if (of_runs)
            cut_runs(&writer, stretch, thread);
        else
            put_scan_block(&writer, stretch, thread);
    }
    barrier();
    EACH_THREAD (thread)
        for (int i = thread; i < SCAN_CODES; i += PASS_THREADS)
            if (own[i])
                atomic_add(&all[i], own[i]);
}

ON_DEVICE void describe_scan(const struct jpeg_scan *scan, int plane_count,
                             struct scan_segment *segment)
{
    enum { START_OF_SCAN = 0xda };
    int count = scan->first == 0 ? plane_count : 1;
    int tables = (scan->first == 0 && !scan->refines ? 0x10 : 0) | (scan->last > 0 ? 0x01 : 0);
    uint8_t *next = begin_segment(segment, START_OF_SCAN, 4 + 2 * count);
    *next++ = (uint8_t)count;
    for (int plane = scan->plane; plane < scan->plane + count; plane++) {
        *next++ = (uint8_t)(plane + 1);
        *next++ = (uint8_t)(plane > 0 ? tables : 0);
    }
    *next++ = scan->first;
    *next++ = scan->last;
    *next = (uint8_t)((scan->refines ? scan->shift + 1 : 0) << 4 | scan->shift);
}

/* One of the SCAN_SEGMENTS of one scan. */
ON_DEVICE void make_segment(const struct jpeg_encoding *encoding, int number)
{
    const struct scan_memory *memory = &encoding->memory;
    int scan = number / SCAN_SEGMENTS, kind = number % SCAN_SEGMENTS;
    struct scan_segment *segment = &memory->segments[number];
    if (kind < SCAN_SEGMENTS - 1) {
        struct huffman_codes *codes = &memory->codes[scan][kind / 2];
        bool is_ac = kind % 2;
        make_optimal_codes(is_ac ? codes->ac : codes->dc, is_ac ? AC_SYMBOLS : DC_SYMBOLS,
                           (is_ac ? 0x10 : 0) | kind / 2, segment, encoding->base.verdict);
        return;
    }
    EACH_THREAD (thread) {
        if (thread == 0)
            describe_scan(&encoding->scans[scan], encoding->frame.plane_count, segment);
        if (thread == 0 && scan == 0)
            *memory->words_taken = 0;
    }
}

/* Also clears as many of the picture's words as the stretch may need, though not the same ones. */
ON_DEVICE void count_bits(const struct scan_stretch *stretch)
{
    SHARED uint32_t sizes[PASS_THREADS], first_word;
    const struct scan_memory *memory = &stretch->encoding->memory;
    const struct huffman_codes *codes = memory->codes[stretch->scan_number];
    EACH_THREAD (thread) {
        struct bit_writer counter = {COUNTS_BITS, NULL, codes, NULL, 0, 0, false};
        put_scan_block(&counter, stretch, thread);
        sizes[thread] = memory->block_bits[item_of(stretch, thread)] = (uint16_t)counter.at;
    }
    uint32_t bits = prefix_sum(sizes);
    uint32_t words = DIVIDE_UP(bits + (stretch->first == 0 ? SCAN_GAP_BITS : 0), 32);
    EACH_THREAD (thread) {
        if (thread == 0) {
            memory->bit_starts[stretch->number] = bits;
            first_word = atomic_add(memory->words_taken, words);
        }
    }
    barrier();
    uint32_t end = MIN(first_word + words, stretch->encoding->room / 4);
    EACH_THREAD (thread)
        for (uint32_t i = first_word + thread; i < end; i += PASS_THREADS)
            memory->words[i] = 0;
}

ON_DEVICE bool bits_overflow(const struct jpeg_encoding *encoding)
{
    return *encoding->memory.words_taken > encoding->room / 4;
}

/* Where the stretch's bits begin among the picture's words, or with a `side` of 1, end. */
ON_DEVICE uint32_t stretch_bit(const struct scan_stretch *stretch, int side)
{
    const uint32_t *starts = stretch->encoding->memory.bit_starts;
    return starts[stretch->number + side] + -starts[stretch->scan.first_stretch] % 8 +
           stretch->scan_number * SCAN_GAP_BITS;
}

ON_DEVICE void write_bits(const struct scan_stretch *stretch)
{
    SHARED uint32_t starts[PASS_THREADS];
    const struct scan_memory *memory = &stretch->encoding->memory;
    const struct huffman_codes *codes = memory->codes[stretch->scan_number];
    if (bits_overflow(stretch->encoding))
        return;
    uint32_t first_bit = stretch_bit(stretch, 0);
    EACH_THREAD (thread)
        starts[thread] = memory->block_bits[item_of(stretch, thread)];
    prefix_sum(starts);
    EACH_THREAD (thread) {
        uint32_t at = first_bit + starts[thread];
        struct bit_writer writer = {WRITES_BITS, NULL, codes, memory->words, at, 0, false};
        put_scan_block(&writer, stretch, thread);
        end_bits(&writer, stretch->first + thread == stretch->scan.blocks - 1);
    }
}

/* A stretch's part of the file is the bytes that begin in it, and for a scan's first, the segments
 * before those. Returns its size, and writes it unless `to` is NULL. */
ON_DEVICE uint32_t put_stretch(const struct scan_stretch *stretch, uint8_t *to)
{
    SHARED uint32_t scratch[PASS_THREADS];
    const struct scan_memory *memory = &stretch->encoding->memory;
    uint32_t size = 0;
    for (int i = 0; stretch->first == 0 && i < SCAN_SEGMENTS; i++) {
        const struct scan_segment *segment =
            &memory->segments[stretch->scan_number * SCAN_SEGMENTS + i];
        EACH_THREAD (thread)
            for (uint32_t at = thread; to && at < segment->size; at += PASS_THREADS)
                to[size + at] = segment->bytes[at];
        size += segment->size;
    }
    int first = (int)DIVIDE_UP(stretch_bit(stretch, 0), 8);
    struct interval bytes = {first, (int)DIVIDE_UP(stretch_bit(stretch, 1), 8) - first};
    return size +
           stuff_bytes(memory->words, bytes, scratch, to ? to + size : NULL, to ? UINT32_MAX : 0);
}

ON_DEVICE void count_bytes(const struct scan_stretch *stretch)
{
    uint32_t size = bits_overflow(stretch->encoding) ? 0 : put_stretch(stretch, NULL);
    EACH_THREAD (thread)
        if (thread == 0)
            stretch->encoding->memory.byte_starts[stretch->number] = size;
}

/* Returns the size of all the picture's scans, or 0 if they overflow. */
ON_DEVICE uint32_t line_up_bytes(const struct jpeg_encoding *encoding)
{
    line_up(encoding->memory.byte_starts, encoding->stretch_count);
    barrier();
    uint32_t size = encoding->memory.byte_starts[encoding->stretch_count];
    return size > encoding->room ? 0 : size;
}

/* The scans lie over the levels, the masks and the codes of the whole group. */
ON_DEVICE void write_bytes(const struct scan_stretch *stretch)
{
    const struct jpeg_encoding *encoding = stretch->encoding;
    const uint32_t *start = &encoding->group.starts[encoding->first_row];
    uint32_t size = start[1] - start[0];
    if (size > 0)
        put_stretch(stretch, encoding->group.scans + start[0] +
                                 encoding->memory.byte_starts[stretch->number]);
    EACH_THREAD (thread)
        if (stretch->number == 0 && thread == 0)
            encoding->base.verdict->encoded_size = size;
}

#endif
