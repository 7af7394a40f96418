/* Finds where each block of a scan begins, without decoding the scan from its start.
 *
 * A decoder that starts in a wrong state soon falls into step with the right one, so the state in
 * which it leaves a piece seldom depends on how it entered. Every piece is therefore decoded from a
 * guess, and again whenever its entry differs from the exit before it. Once all agree, they are the
 * states of a decoder that began at the start. See Weissenberger and Schmidt, arXiv:2111.09219. */
#ifndef KERNELS_JPEG_HUFFMAN_DECODE_H
#define KERNELS_JPEG_HUFFMAN_DECODE_H

#include "kernels/jpeg/threads.h"

/* A thread block's pieces and their tables, in shared memory: each symbol waits for the one before,
 * so a piece takes as long as its loads do. */
enum { PIECE_WORDS = PIECE_BITS / 32, NEAR_WORDS = PASS_THREADS * PIECE_WORDS + 4 };

struct near_copy {
    struct huffman_table tables[2 * MAX_PLANES];
    uint32_t words[NEAR_WORDS + NEAR_WORDS / PIECE_WORDS];
};

/* A gap after each piece's worth puts the threads' words in different banks. */
ON_DEVICE uint32_t near_index(uint32_t word)
{
    return word + word / PIECE_WORDS;
}

/* In bits. A piece's first symbol may begin in the word before it. */
ON_DEVICE uint32_t near_start(const struct jpeg_decoding *decoding, int first)
{
    return MAX(decoding->pieces[first].start / 32, 1U) * 32 - 32;
}

ON_DEVICE void copy_near(struct near_copy *near, const struct jpeg_decoding *decoding, int first)
{
    uint32_t start = near_start(decoding, first) / 32;
    uint32_t end =
        decoding->pieces[MIN(first + PASS_THREADS, decoding->piece_count)].start / 32 + 2;
    const uint32_t *words = decoding->words + start;
    const uint8_t *tables = (const uint8_t *)decoding->tables;
    int table_bytes = (int)((const uint8_t *)decoding->pieces - tables);
    EACH_THREAD (thread) {
        for (uint32_t i = thread; i < end - start; i += PASS_THREADS)
            near->words[near_index(i)] = from_big_endian(READ_ONLY(words + i));
        for (int i = 16 * thread; i < table_bytes; i += 16 * PASS_THREADS)
            copy_sixteen((uint8_t *)near->tables + i, tables + i);
    }
    barrier();
}

/* Reads a near copy or the scan itself, whichever `is_near` says when compiling. */
struct bit_reader {
    const uint32_t *words;
    bool is_near;
    uint32_t at, high, low;
};

ON_DEVICE uint32_t word_at(const struct bit_reader *reader, uint32_t index)
{
    return reader->is_near ? reader->words[near_index(index)]
                           : from_big_endian(READ_ONLY(reader->words + index));
}

ON_DEVICE struct bit_reader bit_reader_at(const uint32_t *words, bool is_near, uint32_t at)
{
    struct bit_reader reader = {words, is_near, at, 0, 0};
    reader.high = word_at(&reader, at / 32);
    reader.low = word_at(&reader, at / 32 + 1);
    return reader;
}

ON_DEVICE uint32_t next_bits(const struct bit_reader *reader)
{
    return bits_from(reader->high, reader->low, reader->at);
}

/* Fewer than 32. */
ON_DEVICE void skip_bits(struct bit_reader *reader, uint32_t count)
{
    bool crosses = reader->at % 32 + count >= 32;
    reader->at += count;
    if (crosses) {
        reader->high = reader->low;
        reader->low = word_at(reader, reader->at / 32 + 1);
    }
}

struct symbol {
    uint32_t bits, value_bits, advance;
};

/* The one that `bits` begin with. */
ON_DEVICE struct symbol look_up(const struct huffman_table *table, uint32_t bits)
{
    uint32_t entry = table->quick[bits >> (32 - QUICK_BITS)];
    if (entry == 0) {
        uint32_t code = bits >> (32 - MAX_CODE_BITS), longer = 0;
        UNROLL
        for (int i = 0; i < LONG_LENGTHS; i++)
            longer += code >= table->limits[i];
        entry = make_symbol(MAX_CODE_BITS, 0, BAD_CODE);
        if (longer < LONG_LENGTHS) {
            code = (code >> (LONG_LENGTHS - 1 - longer)) + table->offsets[longer];
            entry = table->symbols[code % 256];
        }
    }
    struct symbol symbol = {entry % 32, (entry >> SYMBOL_SIZE_SHIFT) % 16,
                            entry >> SYMBOL_ADVANCE_SHIFT};
    return symbol;
}

ON_DEVICE int32_t value_of(struct symbol symbol, uint32_t bits)
{
    int32_t mask = (1 << symbol.value_bits) - 1;
    int32_t value = (int32_t)(bits >> (32 - symbol.bits)) & mask;
    return 2 * value > mask ? value : value - mask;
}

/* A symbol belongs to the piece in which it ends. A state between two pieces says how many bits of
 * the first are left over, which coefficient is next, and which block of the MCU that is in. So an
 * interval begins in state 0, and ends in one below 8: no code is all ones, as its padding is. */
enum { STATE_Z_SHIFT = 5, STATE_BLOCK_SHIFT = 11, MAX_FINAL_STATE = 7, NO_STATE = 1 << 16 };

/* Decodes a piece from `state`, adds to `tally`, and returns the state at its end. With `verdict`,
 * the state is the true one: then it also notes each block's start, and any damage. */
ON_DEVICE uint32_t walk_piece(const struct jpeg_decoding *decoding, const struct near_copy *near,
                              int piece, int mcu_blocks, uint32_t state, struct tally *tally,
                              struct gpu_verdict *verdict)
{
    uint32_t origin = near_start(decoding, piece - piece % PASS_THREADS);
    struct block_start *starts = decoding->blocks;
    uint32_t block_tables = decoding->block_tables, block_planes = decoding->frame.block_planes;
    uint32_t z = (state >> STATE_Z_SHIFT) % BLOCK_SAMPLES,
             end = decoding->pieces[piece + 1].start - origin;
    int block = (int)(state >> STATE_BLOCK_SHIFT);
    struct bit_reader reader =
        bit_reader_at(near->words, true, decoding->pieces[piece].start - origin - state % 32);
    for (;;) {
        uint32_t bits = next_bits(&reader);
        struct symbol symbol =
            look_up(&near->tables[2 * two_bits_at(block_tables, block) + (z > 0)], bits);
        if (reader.at + symbol.bits > end)
            break;
        skip_bits(&reader, symbol.bits);
        if (z == 0) {
            uint32_t difference = (uint32_t)value_of(symbol, bits), dc = 0;
            UNROLL
            for (int plane = 0; plane < MAX_PLANES; plane++) {
                /* An index that varied would put the sums in local memory. */
                uint32_t is_own = plane == two_bits_at(block_planes, block);
                tally->dc[plane] += is_own * difference;
                dc += is_own * tally->dc[plane];
            }
            struct block_start start = {origin + reader.at, (int32_t)dc};
            if (verdict)
                starts[tally->blocks] = start;
            tally->blocks++;
        }
        z += symbol.advance;
        if (verdict && z > BLOCK_SAMPLES && symbol.advance != TO_BLOCK_END)
            verdict->is_irregular = true;
        if (z >= BLOCK_SAMPLES) {
            z = 0;
            block = block + 1 == mcu_blocks ? 0 : block + 1;
        }
    }
    return (end - reader.at) | z << STATE_Z_SHIFT | (uint32_t)block << STATE_BLOCK_SHIFT;
}

/* Makes a thread block's pieces agree with one another and with the exit before them. Each round
 * settles at least one more. The pieces that need it are dealt to the first threads, so the rest
 * of the warps are idle rather than nearly so. */
ON_DEVICE void settle_pieces(const struct jpeg_decoding *decoding, int first, bool guesses)
{
    SHARED uint32_t entries[PASS_THREADS], exits[PASS_THREADS + 1]; /* from the one before */
    SHARED struct near_copy near;
    SHARED int unsettled[PASS_THREADS], unsettled_counts[2];
    struct piece_state *states = decoding->states + first;
    int count = MIN(decoding->piece_count - first, PASS_THREADS);
    int mcu_blocks = hides_phase(decoding) ? 1 : decoding->frame.mcu_blocks;
    EACH_THREAD (thread) {
        bool is_known = !guesses && thread < count;
        entries[thread] = is_known ? states[thread].entry : (uint32_t)NO_STATE;
        exits[thread + 1] = is_known ? states[thread].exit : 0;
        if (thread == 0) {
            /* Its own thread block may be changing it, which the next pass would see. */
            exits[0] = !guesses && first > 0 ? states[-1].exit : 0;
            unsettled_counts[0] = 0;
        }
    }
    for (int round = 0;; round++) {
        int turn = round % 2;
        barrier();
        EACH_THREAD (thread) {
            if (thread == 0)
                unsettled_counts[!turn] = 0;
            if (thread >= count)
                continue;
            uint32_t entry = decoding->pieces[first + thread].place >= 0 ? 0 : exits[thread];
            if (entry != entries[thread])
                unsettled[atomic_increment(&unsettled_counts[turn])] = thread;
            entries[thread] = entry;
        }
        barrier();
        if (unsettled_counts[turn] == 0)
            return;
        if (round == 0)
            copy_near(&near, decoding, first);
        EACH_THREAD (thread) {
            if (thread >= unsettled_counts[turn])
                continue;
            int piece = unsettled[thread];
            struct piece_state state = {entries[piece], 0, {0, {0, 0, 0}}};
            state.exit = walk_piece(decoding, &near, first + piece, mcu_blocks, state.entry,
                                    &state.tally, NULL);
            exits[piece + 1] = state.exit;
            states[piece] = state;
        }
    }
}

ON_DEVICE void tally_add(struct tally *sum, struct tally more)
{
    sum->blocks += more.blocks;
    UNROLL
    for (int plane = 0; plane < MAX_PLANES; plane++)
        sum->dc[plane] += more.dc[plane];
}

/* Whether what comes after `piece` carries on from it, given the blocks so far. */
ON_DEVICE bool joins_next(const struct jpeg_decoding *decoding, int piece, uint32_t blocks)
{
    int32_t place = decoding->pieces[piece + 1].place;
    uint32_t exit = decoding->states[piece].exit;
    return place < 0 ? decoding->states[piece + 1].entry == exit
                     : exit <= MAX_FINAL_STATE && blocks == (uint32_t)place;
}

/* One thread block for a picture. */
ON_DEVICE void tally_pieces(const struct jpeg_decoding *decoding, struct gpu_verdict *verdict)
{
    SHARED uint32_t blocks[PASS_THREADS], dc[MAX_PLANES][PASS_THREADS];
    struct piece_state *states = decoding->states;
    EACH_THREAD (thread) {
        struct interval share = share_of(decoding->piece_count, thread);
        struct tally sum = {0, {0, 0, 0}};
        for (int piece = share.first; piece < share.first + share.count; piece++)
            tally_add(&sum, states[piece].tally);
        blocks[thread] = sum.blocks;
        UNROLL
        for (int plane = 0; plane < MAX_PLANES; plane++)
            dc[plane][thread] = sum.dc[plane];
    }
    prefix_sum(blocks);
    for (int plane = 0; plane < MAX_PLANES; plane++)
        prefix_sum(dc[plane]);
    EACH_THREAD (thread) {
        struct interval share = share_of(decoding->piece_count, thread);
        struct tally sum = {blocks[thread], {dc[0][thread], dc[1][thread], dc[2][thread]}};
        bool all_join = true;
        for (int piece = share.first; piece < share.first + share.count; piece++) {
            struct tally own = states[piece].tally;
            states[piece].tally = sum;
            tally_add(&sum, own);
            all_join &= joins_next(decoding, piece, sum.blocks);
        }
        if (!all_join)
            verdict->is_irregular = true;
    }
}

ON_DEVICE void rephase_pieces(const struct jpeg_decoding *decoding, int first)
{
    SHARED struct near_copy near;
    copy_near(&near, decoding, first);
    int mcu_blocks = decoding->frame.mcu_blocks;
    EACH_THREAD (thread) {
        int piece = first + thread;
        if (piece >= decoding->piece_count)
            continue;
        struct piece_state state = {decoding->states[piece].entry, 0, {0, {0, 0, 0}}};
        /* A block that is under way has been counted. */
        uint32_t block = decoding->states[piece].tally.blocks - (state.entry >> STATE_Z_SHIFT > 0);
        state.entry |= block % mcu_blocks << STATE_BLOCK_SHIFT;
        state.exit =
            walk_piece(decoding, &near, piece, mcu_blocks, state.entry, &state.tally, NULL);
        decoding->states[piece] = state;
    }
}

ON_DEVICE void index_pieces(const struct jpeg_decoding *decoding, int first,
                            struct gpu_verdict *verdict)
{
    SHARED struct near_copy near;
    copy_near(&near, decoding, first);
    EACH_THREAD (thread) {
        int piece = first + thread;
        if (piece >= decoding->piece_count || verdict->is_irregular)
            continue;
        const struct piece_state *state = &decoding->states[piece];
        struct tally tally = state->tally;
        /* DC values start from 0 in each restart interval. */
        UNROLL
        for (int plane = 0; plane < MAX_PLANES; plane++)
            tally.dc[plane] -= state[MIN(decoding->pieces[piece].place, 0)].tally.dc[plane];
        walk_piece(decoding, &near, piece, decoding->frame.mcu_blocks, state->entry, &tally,
                   verdict);
    }
}

#endif
