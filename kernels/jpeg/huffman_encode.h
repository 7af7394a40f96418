/* Encodes a row of MCUs, which restart markers make independent of the others. A thread block goes
 * along it a stretch at a time, with a thread for each block: it counts their bits, sums the counts
 * to give each its place, and writes the codes. Stuffing bytes is another count, sum and write. */
#ifndef KERNELS_JPEG_HUFFMAN_ENCODE_H
#define KERNELS_JPEG_HUFFMAN_ENCODE_H

#include "kernels/jpeg/blocks.h"

enum { STRETCH_WORDS = PASS_THREADS * MAX_BYTES_PER_BLOCK / 4 };

struct stretch {
    struct coefficients levels;
    uint64_t nonzero[PASS_THREADS];
    int16_t dc[MAX_MCU_BLOCKS + PASS_THREADS]; /* from the last blocks of the stretch before */
    uint32_t counts[PASS_THREADS];
    uint32_t words[STRETCH_WORDS + 1]; /* the first bits highest; zero where none are yet */
};

/* With no `words`, it only counts. */
struct bit_writer {
    uint32_t *words;
    uint32_t at;
    uint64_t pending;
};

ON_DEVICE void put_bits(struct bit_writer *writer, uint32_t bits, uint32_t count)
{
    bool fills_word = writer->at % 32 + count >= 32;
    writer->at += count;
    writer->pending = writer->pending << count | bits;
    if (writer->words && fills_word)
        atomic_or(&writer->words[writer->at / 32 - 1],
                  (uint32_t)(writer->pending >> writer->at % 32));
}

/* `codes` are those for one length of a run of zeros. */
ON_DEVICE void put_value(struct bit_writer *writer, const uint32_t *codes, int32_t value)
{
    int size = bit_length((uint32_t)(value < 0 ? -value : value));
    uint32_t code = READ_ONLY(&codes[size]);
    uint32_t bits = (uint32_t)(value - (value < 0)) & ((1U << size) - 1);
    put_bits(writer, code / 32 << size | bits, code % 32 + size);
}

ON_DEVICE void put_block(struct bit_writer *writer, const struct jpeg_frame *frame,
                         const struct huffman_codes *codes, struct stretch *stretch, int index,
                         int thread)
{
    enum { LONGEST_RUN = 15 };
    int in_mcu = index % frame->mcu_blocks, number = two_bits_at(frame->block_planes, in_mcu);
    const struct jpeg_plane *plane = &frame->planes[number];
    int back = 1;
    if (in_mcu == plane->first_block)
        back += frame->mcu_blocks - plane->across * plane->down;
    const int16_t *dc = &stretch->dc[MAX_MCU_BLOCKS + thread];
    codes += number > 0;
    put_value(writer, codes->dc, dc[0] - dc[-back]);

    int next = 1;
    for (uint64_t left = stretch->nonzero[thread]; left; left &= left - 1) {
        int z = lowest_bit(left), run = z - next;
        for (; run > LONGEST_RUN; run -= LONGEST_RUN + 1)
            put_value(writer, &codes->ac[16 * LONGEST_RUN], 0);
        put_value(writer, &codes->ac[16 * run], *coefficient(&stretch->levels, thread, z));
        next = z + 1;
    }
    if (next < BLOCK_SAMPLES)
        put_value(writer, codes->ac, 0);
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
        stretch->nonzero[thread] =
            quantise_block(encoding, row, first + thread, &stretch->levels, thread);
        stretch->dc[MAX_MCU_BLOCKS + thread] = *coefficient(&stretch->levels, thread, 0);
    }
    barrier();
    EACH_THREAD (thread) {
        struct bit_writer counter = {NULL, 0, 0};
        if (thread < left)
            put_block(&counter, frame, codes, stretch, first + thread, thread);
        stretch->counts[thread] = counter.at;
    }
    uint32_t end = bits + prefix_sum(stretch->counts);
    uint32_t padding = left <= PASS_THREADS ? -end % 8 : 0;
    if (end > 32 * STRETCH_WORDS)
        return end;
    EACH_THREAD (thread) {
        if (thread >= left)
            continue;
        struct bit_writer writer = {stretch->words, bits + stretch->counts[thread], 0};
        put_block(&writer, frame, codes, stretch, first + thread, thread);
        if (thread == left - 1)
            put_bits(&writer, (1U << padding) - 1, padding);
        put_bits(&writer, 0, 32 - writer.at % 32);
    }
    barrier();
    return end + padding;
}

ON_DEVICE uint8_t stretch_byte(const struct stretch *stretch, int index)
{
    return (uint8_t)(stretch->words[index / 4] >> (24 - index % 4 * 8));
}

/* Writes the first `count` bytes with a 0 after each 0xff, if `room` allows, and returns how many
 * that makes. */
ON_DEVICE uint32_t stuff_bytes(struct stretch *stretch, int count, uint8_t *to, uint32_t room)
{
    EACH_THREAD (thread) {
        struct interval share = share_of(count, thread);
        uint32_t size = share.count;
        for (int i = 0; i < share.count; i++)
            size += stretch_byte(stretch, share.first + i) == 0xff;
        stretch->counts[thread] = size;
    }
    uint32_t total = prefix_sum(stretch->counts);
    if (total > room)
        return total;
    EACH_THREAD (thread) {
        struct interval share = share_of(count, thread);
        uint8_t *next = to + stretch->counts[thread];
        for (int i = 0; i < share.count; i++) {
            uint8_t byte = stretch_byte(stretch, share.first + i);
            *next++ = byte;
            if (byte == 0xff)
                *next++ = 0;
        }
    }
    return total;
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
    uint8_t *bytes = encoding->rows + (size_t)row * encoding->row_room;
    uint32_t size = 0, room = encoding->row_room - MARKER_BYTES;
    int blocks = encoding->frame.mcus_across * encoding->frame.mcu_blocks;
    for (uint32_t first = 0, bits = 0;; first += PASS_THREADS, bits %= 32) {
        bool is_last = (int)first + PASS_THREADS >= blocks;
        bits = code_stretch(encoding, codes, &stretch, row, (int)first, bits);
        if (bits > 32 * STRETCH_WORDS)
            return 0;
        size += stuff_bytes(&stretch, (int)(is_last ? bits / 8 : bits / 32 * 4), bytes + size,
                            room - size);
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
