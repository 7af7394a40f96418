/* Encodes a row of MCUs, which restart markers make independent of the others. A thread block goes
 * along it a stretch at a time, with a thread for each block: it counts their bits, sums the counts
 * to give each its place, and writes the codes. Stuffing bytes is another count, sum and write. */
#ifndef KERNELS_JPEG_HUFFMAN_ENCODE_H
#define KERNELS_JPEG_HUFFMAN_ENCODE_H

#include "kernels/jpeg/block_codes.h"
#include "kernels/jpeg/blocks.h"

enum { STRETCH_WORDS = PASS_THREADS * MAX_BYTES_PER_BLOCK / 4 };

struct stretch {
    struct coefficients levels;
    uint64_t nonzero[PASS_THREADS];
    int16_t dc[MAX_MCU_BLOCKS + PASS_THREADS]; /* from the last blocks of the stretch before */
    uint32_t counts[PASS_THREADS];
    uint32_t words[STRETCH_WORDS + 1];
};

ON_DEVICE void put_block(struct bit_writer *writer, const struct jpeg_frame *frame,
                         const struct stretch *stretch, int index, int thread)
{
    const int16_t *dc = &stretch->dc[MAX_MCU_BLOCKS + thread];
    struct band band = {(const int16_t *)&stretch->levels + 2 * thread, 2 * PASS_THREADS, 1, 0,
                        stretch->nonzero[thread]};
    writer->is_chroma = two_bits_at(frame->block_planes, index % frame->mcu_blocks) > 0;
    put_difference(writer, dc[0] - dc[-blocks_back(frame, index)]);
    put_whole_band(writer, &band);
}

/* Adds the codes of the row's blocks from `first` on to the `bits` that the stretch holds, and
 * returns how many it then holds. If that is more than there is room for, it has written none. */
ON_DEVICE uint32_t code_stretch(const struct jpeg_encoding *encoding,
                                const struct huffman_codes *codes, struct stretch *stretch, int row,
                                int first, uint32_t bits)
{
    const struct jpeg_frame *frame = &encoding->frame;
    int left = frame->mcus_across * frame->mcu_blocks - first;
    EACH_THREAD (thread) {
        if (thread >= left)
            continue;
        struct block_place place = place_in_row(frame, row, first + thread);
        uint64_t nonzero = take_block(encoding, place, &stretch->levels, thread);
        stretch->nonzero[thread] = place.is_filler ? 0 : nonzero;
        stretch->dc[MAX_MCU_BLOCKS + thread] = *coefficient(&stretch->levels, thread, 0);
    }
    barrier();
    EACH_THREAD (thread) {
        struct bit_writer counter = {COUNTS_BITS, NULL, codes, NULL, 0, 0, false};
        if (thread < left)
            put_block(&counter, frame, stretch, first + thread, thread);
        stretch->counts[thread] = counter.at;
    }
    uint32_t end = bits + prefix_sum(stretch->counts);
    uint32_t padding = left <= PASS_THREADS ? -end % 8 : 0;
    if (end > 32 * STRETCH_WORDS)
        return end;
    EACH_THREAD (thread) {
        if (thread >= left)
            continue;
        uint32_t at = bits + stretch->counts[thread];
        struct bit_writer writer = {WRITES_BITS, NULL, codes, stretch->words, at, 0, false};
        put_block(&writer, frame, stretch, first + thread, thread);
        end_bits(&writer, thread == left - 1);
    }
    barrier();
    return end + padding;
}

/* Keeps only the word after the first `words`, and the last DC values. */
ON_DEVICE void move_on(struct stretch *stretch, int words)
{
    barrier();
    uint32_t unfinished = stretch->words[words];
    barrier();
    EACH_THREAD (thread) {
        for (int i = thread; i <= words; i += PASS_THREADS)
            stretch->words[i] = i == 0 ? unfinished : 0;
        if (thread < MAX_MCU_BLOCKS)
            stretch->dc[thread] = stretch->dc[PASS_THREADS + thread];
    }
    barrier();
}

/* Returns the row's size with its restart marker, or 0 if it overflows. */
ON_DEVICE uint32_t encode_row(const struct jpeg_encoding *encoding,
                              const struct huffman_codes *codes, int row)
{
    enum { MARKER_BYTES = 2, FIRST_RESTART = 0xd0 };
    SHARED struct stretch stretch;
    EACH_THREAD (thread) {
        for (int i = thread; i <= STRETCH_WORDS; i += PASS_THREADS)
            stretch.words[i] = 0;
        if (thread < MAX_MCU_BLOCKS)
            stretch.dc[thread] = 0;
    }
    uint8_t *bytes = encoding->rows + (size_t)row * encoding->room;
    uint32_t size = 0, room = encoding->room - MARKER_BYTES;
    int blocks = encoding->frame.mcus_across * encoding->frame.mcu_blocks;
    for (uint32_t first = 0, bits = 0;; first += PASS_THREADS, bits %= 32) {
        bool is_last = (int)first + PASS_THREADS >= blocks;
        bits = code_stretch(encoding, codes, &stretch, row, (int)first, bits);
        if (bits > 32 * STRETCH_WORDS)
            return 0;
        struct interval whole = {0, (int)(is_last ? bits / 8 : bits / 32 * 4)};
        size += stuff_bytes(stretch.words, whole, stretch.counts, bytes + size, room - size);
        if (size > room)
            return 0;
        if (is_last)
            break;
        move_on(&stretch, (int)(bits / 32));
    }
    if (row + 1 == encoding->frame.mcus_down)
        return size;
    EACH_THREAD (thread)
        if (thread < MARKER_BYTES)
            bytes[size + thread] = (uint8_t)(thread == 0 ? 0xff : FIRST_RESTART + row % 8);
    return size + MARKER_BYTES;
}

#endif
