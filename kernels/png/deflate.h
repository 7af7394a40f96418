/* Deflates each piece to the bytes of codec/deflate/, whose search and codes are compiled here. */
#ifndef KERNELS_PNG_DEFLATE_H
#define KERNELS_PNG_DEFLATE_H

#include "kernels/png/threads.h"

#ifdef __CUDACC__
#include "kernels/png/lanes.h"
#else
#include "codec/deflate/serial.h"
#endif

#include "codec/deflate/search.h"

struct gpu_piece {
    const uint8_t *data;
    int size;
    bool is_last;
    struct sequence *sequences;
    uint32_t *block_ends;
    uint8_t *record;
};

ON_DEVICE struct gpu_piece piece_at(const struct png_encoding *encoding, int index)
{
    const struct image *pixels = &encoding->base.pixels;
    struct piece_room room = encoding->room;
    int rows = MIN(encoding->piece_rows, pixels->height - index * encoding->piece_rows);
    struct gpu_piece piece = {encoding->filtered + (size_t)index * room.filtered,
                              rows * (1 + image_row_bytes(pixels)),
                              index + 1 == encoding->piece_count,
                              encoding->sequences + (size_t)index * room.sequences,
                              encoding->block_ends + (size_t)index * room.blocks,
                              encoding->records + (size_t)index * room.record};
    return piece;
}

/* As matcher_start(). */
ON_DEVICE void find_surcharges(uint8_t *surcharges, const struct gpu_piece *piece)
{
    SHARED uint32_t counts[256];
    SHARED struct code code;
    SHARED struct code_scratch scratch;
    EACH_LANE (lane)
        for (int byte = lane; byte < COUNT_OF(counts); byte += PNG_LANES)
            counts[byte] = 1;
    barrier();
    EACH_LANE (lane) {
        UNROLL_BY(8)
        for (int at = lane * SAMPLE_STEP; at < MIN(piece->size, (int)MOST_SAMPLED);
             at += PNG_LANES * SAMPLE_STEP)
            atomic_add(&counts[READ_ONLY(piece->data + at)], SAMPLE_STEP);
    }
    barrier();
    EACH_LANE (lane)
        if (lane == 0)
            code_build(&code, counts, COUNT_OF(counts), MAX_CODE_LENGTH, &scratch);
    barrier();
    EACH_LANE (lane)
        for (int byte = lane; byte < COUNT_OF(counts); byte += PNG_LANES)
            surcharges[byte] = (uint8_t)(code.lengths[byte] - 1);
    barrier();
}

ON_DEVICE void match_piece(const struct png_encoding *encoding, int index)
{
    SHARED uint8_t surcharges[256];
    struct gpu_piece piece = piece_at(encoding, index);
    if (piece.size < MIN_FAST_BYTES)
        return;
    struct match_tables *tables = &encoding->tables[index];
    const struct sixteen_bytes zeros = {0, 0};
    EACH_LANE (lane)
        for (size_t at = 16 * (size_t)lane; at < sizeof *tables; at += 16 * PNG_LANES)
            store_sixteen((uint8_t *)tables + at, zeros);
    find_surcharges(surcharges, &piece);
    struct matcher matcher = matcher_for(
        piece.data, piece.size, 1 + image_row_bytes(&encoding->base.pixels), tables, surcharges);
    for (uint32_t count = 0; matcher.covered < piece.size; *piece.block_ends++ = count)
        count += match_block(&matcher, piece.sequences + count);
}

/* Adds a thread's bits to words that start as zeros at either end of them. */
struct word_writer {
    uint32_t *next;
    uint64_t pending;
    uint32_t count;
    bool has_begun;
};

/* Up to 32. */
ON_DEVICE void put_bits(struct word_writer *writer, uint32_t bits, uint32_t count)
{
    writer->pending |= (uint64_t)bits << writer->count;
    writer->count += count;
    if (writer->count < 32)
        return;
    if (writer->has_begun)
        *writer->next = (uint32_t)writer->pending;
    else
        atomic_or(writer->next, (uint32_t)writer->pending);
    writer->has_begun = true;
    writer->next++;
    writer->pending >>= 32;
    writer->count -= 32;
}

struct block_writing {
    struct block_plan plan;
    uint32_t literals[256]; /* each one's code << 4 | length */
    uint8_t header[MAX_HEADER_BYTES];
    uint32_t header_bits, sizes[PNG_THREADS];
    bool is_sampled;
};

/* Each thread walks its share of a block's bytes three times. */
enum walk { COUNT_SYMBOLS, COUNT_BITS, WRITE_BITS };

ON_DEVICE void emit(enum walk walk, struct word_writer *writer, uint32_t bits, uint32_t count)
{
    if (walk == WRITE_BITS)
        put_bits(writer, bits, count);
    else
        writer->count += count;
}

ON_DEVICE void walk_token(enum walk walk, struct word_writer *writer, const struct code *code,
                          uint32_t *counts, struct token token)
{
    if (walk == COUNT_SYMBOLS) {
        atomic_add(&counts[token.symbol], 1);
        return;
    }
    int length = code->lengths[token.symbol];
    emit(walk, writer, code->bits[token.symbol] | (uint32_t)token.extra << length,
         length + token.extra_count);
}

ON_DEVICE void walk_literals(enum walk walk, struct block_writing *shared,
                             struct word_writer *writer, const uint8_t *data, int at, int end)
{
    while (at < end) {
        uint64_t bytes = load_eight(data + at / 8 * 8) >> at % 8 * 8;
        for (int stop = MIN(at / 8 * 8 + 8, end); at < stop; at++, bytes >>= 8) {
            if (walk == COUNT_SYMBOLS)
                atomic_add(&shared->plan.primary_counts[bytes & 255], 1);
            else
                emit(walk, writer, shared->literals[bytes & 255] >> 4,
                     shared->literals[bytes & 255] & 15);
        }
    }
}

/* A match belongs to the thread in whose share it begins. */
ON_DEVICE void walk_share(enum walk walk, struct block_writing *shared, struct word_writer *writer,
                          const struct block *block, int thread)
{
    const struct sequence *sequences = block->sequences;
    struct interval share =
        share_of((int)sequences[block->count - 1].position - block->start, thread);
    int from = block->start + share.first, to = from + share.count, index = 0;
    for (int last = block->count - 1; index < last;) {
        int middle = (index + last) / 2;
        if ((int)sequences[middle].position < from)
            index = middle + 1;
        else
            last = middle;
    }
    int run =
        index > 0 ? (int)sequences[index - 1].position + sequences[index - 1].length : block->start;
    for (; index < block->count && run < to; index++) {
        struct sequence sequence = sequences[index];
        int position = (int)sequence.position, first = MAX(run, from), end = MIN(position, to);
        if (walk == COUNT_SYMBOLS && position - run >= WORTH_SAMPLING) {
            shared->is_sampled = true;
            for (int at = run + ROUND_UP(first - run, SAMPLE_STEP); at < end; at += SAMPLE_STEP)
                atomic_add(&shared->plan.primary_counts[READ_ONLY(block->data + at)], SAMPLE_STEP);
        } else {
            walk_literals(walk, shared, writer, block->data, first, end);
        }
        if (sequence.length > 0 && position < to) {
            struct block_plan *plan = &shared->plan;
            walk_token(walk, writer, &plan->primary, plan->primary_counts,
                       length_token(sequence.length));
            walk_token(walk, writer, &plan->distances, plan->distance_counts,
                       distance_token(sequence.distance));
        }
        run = position + sequence.length;
    }
}

/* The first thread's share begins with the header, and the last one's ends the block. */
ON_DEVICE void walk_bits(enum walk walk, struct block_writing *shared, struct word_writer *writer,
                         const struct block *block, int thread)
{
    for (uint32_t bit = 0; thread == 0 && bit < shared->header_bits; bit += 8)
        emit(walk, writer, shared->header[bit / 8], MIN(shared->header_bits - bit, 8U));
    walk_share(walk, shared, writer, block, thread);
    const struct code *primary = &shared->plan.primary;
    if (thread == PNG_THREADS - 1)
        emit(walk, writer, primary->bits[END_OF_BLOCK], primary->lengths[END_OF_BLOCK]);
}

ON_DEVICE void plan_block(struct block_writing *shared, const struct block *block)
{
    struct block_plan *plan = &shared->plan;
    EACH_THREAD (thread) {
        for (int i = thread; i < MAX_SYMBOLS; i += PNG_THREADS)
            plan->primary_counts[i] = 0;
        if (thread < DISTANCE_SYMBOLS)
            plan->distance_counts[thread] = 0;
        if (thread == 0)
            shared->is_sampled = false;
    }
    barrier();
    EACH_THREAD (thread)
        walk_share(COUNT_SYMBOLS, shared, NULL, block, thread);
    barrier();
    EACH_THREAD (thread) {
        struct deflate_bits header = {shared->header, 0, 0};
        if (thread == 0) {
            block_write_header(&header, plan, shared->is_sampled, block->is_final);
            shared->header_bits = 8 * (uint32_t)(header.next - shared->header) + header.count;
        }
    }
    barrier();
    EACH_THREAD (thread)
        shared->literals[thread] =
            (uint32_t)plan->primary.bits[thread] << 4 | plan->primary.lengths[thread];
    barrier();
}

/* Writes from `bit` on, whose word is ready. Returns the bit after it, or 0 if that is past `room`.
 */
ON_DEVICE uint32_t write_block(uint32_t *words, uint32_t bit, uint32_t room,
                               const struct block *block)
{
    SHARED struct block_writing shared;
    plan_block(&shared, block);
    EACH_THREAD (thread) {
        struct word_writer counter = {NULL, 0, 0, false};
        walk_bits(COUNT_BITS, &shared, &counter, block, thread);
        shared.sizes[thread] = counter.count;
    }
    uint32_t size = prefix_sum(shared.sizes);
    if (bit + size > room)
        return 0;
    EACH_THREAD (thread) {
        uint32_t end = bit + (thread + 1 < PNG_THREADS ? shared.sizes[thread + 1] : size);
        if (end / 32 > (bit + shared.sizes[thread]) / 32)
            words[end / 32] = 0;
    }
    barrier();
    EACH_THREAD (thread) {
        uint32_t start = bit + shared.sizes[thread];
        struct word_writer writer = {words + start / 32, 0, start % 32, false};
        walk_bits(WRITE_BITS, &shared, &writer, block, thread);
        if (writer.pending)
            atomic_or(writer.next, (uint32_t)writer.pending);
    }
    barrier();
    return bit + size;
}

/* As deflate_fast(), from byte `start` of the record on. Returns the end, or 0 if there is no room.
 */
ON_DEVICE uint32_t write_blocks(const struct gpu_piece *piece, uint32_t start, uint32_t room)
{
    enum { JOINT_BYTES = 5 };
    uint32_t *words = (uint32_t *)(void *)piece->record, bit = 8 * start;
    EACH_THREAD (thread)
        if (thread == 0)
            words[bit / 32] = 0;
    struct block block = {piece->data, 0, piece->sequences, 0, false};
    for (const uint32_t *end = piece->block_ends; block.start < piece->size; end++) {
        block.count = (int)(piece->sequences + *end - block.sequences);
        int next = (int)block.sequences[block.count - 1].position;
        block.is_final = piece->is_last && next == piece->size;
        bit = write_block(words, bit, 8 * (room - JOINT_BYTES), &block);
        if (bit == 0)
            return 0;
        block.start = next;
        block.sequences += block.count;
    }
    if (piece->is_last)
        return DIVIDE_UP(bit, 8);
    uint32_t end = DIVIDE_UP(bit + 3, 8) + 4;
    EACH_THREAD (thread)
        for (uint32_t at = DIVIDE_UP(bit, 8); thread == 0 && at < end; at++)
            piece->record[at] = at + 2 < end ? 0 : 0xff;
    return end;
}

ON_DEVICE uint32_t adler_of_piece(const struct gpu_piece *piece)
{
    SHARED uint32_t sums[2];
    EACH_THREAD (thread)
        if (thread < 2)
            sums[thread] = 0;
    barrier();
    EACH_THREAD (thread) {
        struct adler_part own = {0, 0};
        UNROLL_BY(4)
        for (int at = 8 * thread; at < piece->size; at += 8 * PNG_THREADS) {
            int left = piece->size - at;
            uint64_t mask = left < 8 ? ((uint64_t)1 << 8 * left) - 1 : UINT64_MAX;
            struct adler_part part = adler_of_eight(load_eight(piece->data + at) & mask, left);
            own.sum += part.sum, own.weighted += part.weighted;
        }
        threads_add(&sums[0], own.sum % ADLER_MODULUS, thread);
        threads_add(&sums[1], own.weighted % ADLER_MODULUS, thread);
    }
    barrier();
    return adler_of_sums(sums[0], sums[1], piece->size);
}

ON_DEVICE void write_piece(const struct png_encoding *encoding, int index)
{
    struct gpu_piece piece = piece_at(encoding, index);
    uint32_t adler = adler_of_piece(&piece), end = RECORD_HEAD + piece.size;
    if (piece.size >= MIN_FAST_BYTES)
        end = write_blocks(&piece, RECORD_HEAD + (index == 0 ? ZLIB_HEADER_SIZE : 0),
                           encoding->room.record - RECORD_TAIL);
    EACH_THREAD (thread) {
        for (int at = thread; piece.size < MIN_FAST_BYTES && at < piece.size; at += PNG_THREADS)
            piece.record[RECORD_HEAD + at] = piece.data[at];
        if (thread > 0)
            continue;
        uint32_t size = end ? end - RECORD_HEAD : 0;
        store_word(piece.record, (uint64_t)adler << 32 | size);
        encoding->group.starts[encoding->first_piece + index] = record_size(size);
        if (end == 0)
            encoding->base.verdict->is_irregular = true;
    }
}

ON_DEVICE void gather_piece(const struct png_encoding *encoding, int index)
{
    const uint32_t *start = &encoding->group.starts[encoding->first_piece + index];
    const uint8_t *from = piece_at(encoding, index).record;
    uint8_t *to = encoding->group.joined + start[0];
    uint32_t size = start[1] - start[0];
    EACH_THREAD (thread) {
        for (uint32_t at = 16 * thread; at < size; at += 16 * PNG_THREADS)
            copy_sixteen(to + at, from + at);
        if (index == 0 && thread == 0)
            encoding->base.verdict->encoded_size = start[encoding->piece_count] - start[0];
    }
}

#endif
