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
    struct planned_block *blocks;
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
                              encoding->blocks + (size_t)index * room.blocks,
                              encoding->records + (size_t)index * room.record};
    return piece;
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

/* A thread walks its share of a block's bytes three times. */
enum walk { COUNT_SYMBOLS, COUNT_BITS, WRITE_BITS };

/* SHARED by a walk's threads. The first walk has the first two. */
struct walk_memory {
    struct block_plan *plan;
    uint32_t *is_sampled;
    const struct block_header *header;
    const uint32_t *literals; /* each one's code << 4 | length */
};

ON_DEVICE void emit(enum walk walk, struct word_writer *writer, uint32_t bits, uint32_t count)
{
    if (walk == WRITE_BITS)
        put_bits(writer, bits, count);
    else
        writer->count += count;
}

ON_DEVICE void emit_token(enum walk walk, struct word_writer *writer, const struct code *code,
                          struct token token)
{
    int length = code->lengths[token.symbol];
    emit(walk, writer, code->bits[token.symbol] | (uint32_t)token.extra << length,
         length + token.extra_count);
}

ON_DEVICE void walk_match(enum walk walk, struct walk_memory memory, struct word_writer *writer,
                          struct sequence sequence)
{
    struct token length = length_token(sequence.length),
                 distance = distance_token(sequence.distance);
    if (walk == COUNT_SYMBOLS) {
        atomic_add(&memory.plan->primary_counts[length.symbol], 1);
        atomic_add(&memory.plan->distance_counts[distance.symbol], 1);
    } else {
        emit_token(walk, writer, &memory.header->primary, length);
        emit_token(walk, writer, &memory.header->distances, distance);
    }
}

ON_DEVICE void walk_literals(enum walk walk, struct walk_memory memory, struct word_writer *writer,
                             const uint8_t *data, int at, int end)
{
    while (at < end) {
        uint64_t bytes = load_eight(data + at / 8 * 8) >> at % 8 * 8;
        if (at % 32 == 0)
            prefetch(data + at + 64);
        if (walk != COUNT_SYMBOLS && at % 8 == 0 && at + 8 <= end) {
            UNROLL
            for (int i = 0; i < 8; i += 2) {
                uint32_t one = memory.literals[sample_at(bytes, i)],
                         two = memory.literals[sample_at(bytes, i + 1)];
                emit(walk, writer, one >> 4 | two >> 4 << (one & 15), (one & 15) + (two & 15));
            }
            at += 8;
            continue;
        }
        for (int stop = MIN(at / 8 * 8 + 8, end); at < stop; at++, bytes >>= 8) {
            if (walk == COUNT_SYMBOLS)
                atomic_add(&memory.plan->primary_counts[bytes & 255], 1);
            else
                emit(walk, writer, memory.literals[bytes & 255] >> 4,
                     memory.literals[bytes & 255] & 15);
        }
    }
}

/* A match belongs to the thread in whose share it begins. */
ON_DEVICE void walk_share(enum walk walk, struct walk_memory memory, struct word_writer *writer,
                          const struct block *block, int thread, int threads)
{
    const struct sequence *sequences = block->sequences;
    int block_end = (int)sequences[block->count - 1].position, origin = block->start / 8 * 8;
    int each = ROUND_UP(DIVIDE_UP(block_end - origin, threads), 8), index = 0;
    int from = MIN(origin + thread * each, block_end), to = MIN(from + each, block_end);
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
            atomic_or(memory.is_sampled, true);
            UNROLL_BY(4)
            for (int at = run + ROUND_UP(first - run, SAMPLE_STEP); at < end; at += SAMPLE_STEP)
                atomic_add(&memory.plan->primary_counts[READ_ONLY(block->data + at)], SAMPLE_STEP);
        } else {
            walk_literals(walk, memory, writer, block->data, first, end);
        }
        if (sequence.length > 0 && position < to)
            walk_match(walk, memory, writer, sequence);
        run = position + sequence.length;
    }
}

/* As matcher_start(). */
ON_DEVICE void price_piece(const struct png_encoding *encoding, int index)
{
    SHARED struct block_plan plan;
    struct gpu_piece piece = piece_at(encoding, index);
    if (piece.size < MIN_FAST_BYTES)
        return;
    struct search_memory *search = &encoding->searches[index];
    const struct sixteen_bytes zeros = {0, 0};
    EACH_LANE (lane)
        for (size_t at = 16 * (size_t)lane; at < sizeof search->tables; at += 16 * PNG_LANES)
            store_sixteen((uint8_t *)&search->tables + at, zeros);
    uint32_t *counts = plan.primary_counts;
    EACH_LANE (lane)
        for (int byte = lane; byte < 256; byte += PNG_LANES)
            counts[byte] = 1;
    barrier();
    EACH_LANE (lane) {
        UNROLL_BY(8)
        for (int at = lane * SAMPLE_STEP; at < MIN(piece.size, (int)MOST_SAMPLED);
             at += PNG_LANES * SAMPLE_STEP)
            atomic_add(&counts[READ_ONLY(piece.data + at)], SAMPLE_STEP);
    }
    barrier();
    EACH_LANE (lane)
        if (lane == 0)
            code_build(&plan.primary, counts, 256, MAX_CODE_LENGTH, &plan.scratch);
    barrier();
    EACH_LANE (lane)
        for (int byte = lane; byte < 256; byte += PNG_LANES)
            search->surcharges[byte] = (uint8_t)(plan.primary.lengths[byte] - 1);
}

ON_DEVICE void match_piece(const struct png_encoding *encoding, int index)
{
    SHARED uint8_t surcharges[256];
    struct gpu_piece piece = piece_at(encoding, index);
    if (piece.size < MIN_FAST_BYTES)
        return;
    struct search_memory *search = &encoding->searches[index];
    EACH_LANE (lane)
        for (int byte = lane; byte < COUNT_OF(surcharges); byte += PNG_LANES)
            surcharges[byte] = search->surcharges[byte];
    barrier();
    struct matcher matcher =
        matcher_for(piece.data, piece.size, 1 + image_row_bytes(&encoding->base.pixels),
                    &search->tables, surcharges);
    for (int used = 0, blocks = 0; matcher.covered < piece.size; blocks++) {
        int count = match_block(&matcher, piece.sequences + used);
        piece.blocks[blocks].sequence_count = count;
        used += count;
    }
}

/* Moves on to the block that is `planned`. The first follows one of no sequences. */
ON_DEVICE bool next_block(struct block *block, const struct gpu_piece *piece,
                          const struct planned_block *planned)
{
    block->start = block->count ? (int)block->sequences[block->count - 1].position : 0;
    if (block->start == piece->size)
        return false;
    block->sequences += block->count;
    block->count = (int)planned->sequence_count;
    block->is_final =
        piece->is_last && (int)block->sequences[block->count - 1].position == piece->size;
    return true;
}

/* Making codes is one thread's work, so only a warp waits for it. */
ON_DEVICE void plan_block(struct planned_block *planned, const struct block *block,
                          struct block_plan *plan)
{
    SHARED uint8_t header[MAX_HEADER_BYTES];
    SHARED uint32_t is_sampled;
    EACH_LANE (lane) {
        for (int i = lane; i < MAX_SYMBOLS; i += PNG_LANES)
            plan->primary_counts[i] = 0;
        if (lane < DISTANCE_SYMBOLS)
            plan->distance_counts[lane] = 0;
        if (lane == 0)
            is_sampled = false;
    }
    barrier();
    struct walk_memory memory = {plan, &is_sampled, NULL, NULL};
    EACH_LANE (lane)
        walk_share(COUNT_SYMBOLS, memory, NULL, block, lane, PNG_LANES);
    barrier();
    EACH_LANE (lane) {
        struct deflate_bits bits = {header, 0, 0};
        if (lane == 0) {
            block_write_header(&bits, plan, is_sampled, block->is_final);
            planned->header_bits = 8 * (uint32_t)(bits.next - header) + bits.count;
        }
    }
    barrier();
    EACH_LANE (lane) {
        struct block_header *to = &planned->header;
        for (int i = lane; i < MAX_HEADER_BYTES; i += PNG_LANES)
            to->bytes[i] = header[i];
        for (int i = lane; i < MAX_SYMBOLS; i += PNG_LANES)
            to->primary.bits[i] = plan->primary.bits[i],
            to->primary.lengths[i] = plan->primary.lengths[i];
        if (lane < DISTANCE_SYMBOLS)
            to->distances.bits[lane] = plan->distances.bits[lane],
            to->distances.lengths[lane] = plan->distances.lengths[lane];
    }
    barrier();
}

ON_DEVICE void plan_piece(const struct png_encoding *encoding, int index)
{
    SHARED struct block_plan plan;
    struct gpu_piece piece = piece_at(encoding, index);
    if (piece.size < MIN_FAST_BYTES)
        return;
    struct block block = {piece.data, 0, piece.sequences, 0, false};
    for (struct planned_block *planned = piece.blocks; next_block(&block, &piece, planned);
         planned++)
        plan_block(planned, &block, &plan);
}

/* The first thread's share begins with the header, and the last one's ends the block. */
ON_DEVICE void walk_bits(enum walk walk, struct walk_memory memory, struct word_writer *writer,
                         const struct block *block, uint32_t header_bits, int thread)
{
    for (uint32_t bit = 0; thread == 0 && bit < header_bits; bit += 8)
        emit(walk, writer, memory.header->bytes[bit / 8], MIN(header_bits - bit, 8U));
    walk_share(walk, memory, writer, block, thread, PNG_THREADS);
    if (thread == PNG_THREADS - 1)
        emit_token(walk, writer, &memory.header->primary, make_token(END_OF_BLOCK, 0, 0));
}

/* Writes from `bit` on, whose word is ready. Returns the bit after it, or 0 if that is past `room`.
 */
ON_DEVICE uint32_t write_block(uint32_t *words, uint32_t bit, uint32_t room,
                               const struct block *block, const struct planned_block *planned)
{
    SHARED struct block_header header;
    SHARED uint32_t literals[256], sizes[PNG_THREADS];
    EACH_THREAD (thread) {
        const struct code *primary = &planned->header.primary;
        for (int byte = thread; byte < COUNT_OF(literals); byte += PNG_THREADS)
            literals[byte] = (uint32_t)primary->bits[byte] << 4 | primary->lengths[byte];
        for (size_t at = thread; at < sizeof header; at += PNG_THREADS)
            ((uint8_t *)&header)[at] = ((const uint8_t *)&planned->header)[at];
    }
    barrier();
    struct walk_memory memory = {NULL, NULL, &header, literals};
    EACH_THREAD (thread) {
        struct word_writer counter = {NULL, 0, 0, false};
        walk_bits(COUNT_BITS, memory, &counter, block, planned->header_bits, thread);
        sizes[thread] = counter.count;
    }
    uint32_t size = prefix_sum(sizes);
    if (bit + size > room)
        return 0;
    EACH_THREAD (thread) {
        uint32_t end = bit + (thread + 1 < PNG_THREADS ? sizes[thread + 1] : size);
        if (end / 32 > (bit + sizes[thread]) / 32)
            words[end / 32] = 0;
    }
    barrier();
    EACH_THREAD (thread) {
        uint32_t start = bit + sizes[thread];
        struct word_writer writer = {words + start / 32, 0, start % 32, false};
        walk_bits(WRITE_BITS, memory, &writer, block, planned->header_bits, thread);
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
    for (const struct planned_block *planned = piece->blocks; next_block(&block, piece, planned);
         planned++) {
        bit = write_block(words, bit, 8 * (room - JOINT_BYTES), &block, planned);
        if (bit == 0)
            return 0;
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
            uint64_t bytes = load_eight(piece->data + at) & mask;
            uint32_t sum = 0, late = 0;
            UNROLL
            for (int i = 0; i < 8; i++)
                sum += sample_at(bytes, i), late += i * sample_at(bytes, i);
            struct adler_part part = adler_part_of(sum, late, left);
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
