/* One deflate block, with Huffman codes made for it. What is inline is for C and CUDA alike. */
#ifndef CODEC_DEFLATE_BLOCK_H
#define CODEC_DEFLATE_BLOCK_H

#include "codec/deflate/bits.h"

enum { MAX_MATCH = 258, MAX_DISTANCE = 1 << 15 };

/* The literals from the end of the one before up to `position`, and then a match unless its length
 * is 0, as it is in a block's last. */
struct sequence {
    uint32_t position;
    uint16_t length, distance;
} __attribute__((aligned(8)));

struct block {
    const uint8_t *data; /* in which positions count */
    int start;
    const struct sequence *sequences;
    int count;
    bool is_final;
};

void block_write(struct deflate_bits *writer, const struct block *block);

/* In a run of literals that is worth it, one in SAMPLE_STEP is counted, for so many. A prime keeps
 * out of step with the channels. */
enum { SAMPLE_STEP = 37, WORTH_SAMPLING = 512 };

/* The alphabets of RFC 1951, section 3.2. */
enum { END_OF_BLOCK = 256, FIRST_LENGTH = 257, LONGEST_LENGTH = 285, DISTANCE_SYMBOLS = 30 };
enum { REPEAT_LAST = 16, REPEAT_ZERO, REPEAT_MANY_ZEROS, HEADER_SYMBOLS, MAX_HEADER_LENGTH = 7 };
enum { STORED_BLOCK, FIXED_BLOCK, DYNAMIC_BLOCK };

/* The order in which a header gives the lengths of its own code. */
PORTABLE int header_symbol_at(int index)
{
    return index < 3    ? REPEAT_LAST + index
           : index == 3 ? 0
           : index % 2  ? 9 - index / 2
                        : 6 + index / 2;
}

/* A symbol, and the plain bits that follow it. */
struct token {
    int symbol, extra, extra_count;
};

PORTABLE struct token make_token(int symbol, int extra, int extra_count)
{
    struct token token = {symbol, extra, extra_count};
    return token;
}

/* Lengths and distances are both coded like floating-point numbers: the symbol holds the exponent
 * and the top `kept` bits after the leading one. */
PORTABLE struct token split_token(unsigned value, int kept, int first_symbol)
{
    int dropped = highest_bit(value | 1U << kept) - kept;
    return make_token(first_symbol + (dropped << kept) + (int)(value >> dropped),
                      (int)(value & ((1U << dropped) - 1)), dropped);
}

PORTABLE struct token length_token(int length)
{
    return length == MAX_MATCH ? make_token(LONGEST_LENGTH, 0, 0)
                               : split_token(length - 3, 2, FIRST_LENGTH);
}

PORTABLE struct token distance_token(int distance)
{
    return split_token(distance - 1, 1, 0);
}

PORTABLE void bits_add_token(struct deflate_bits *writer, const struct code *code,
                             struct token token)
{
    bits_add_symbol(writer, code, token.symbol);
    bits_add(writer, token.extra, token.extra_count);
}

struct block_plan {
    uint32_t primary_counts[MAX_SYMBOLS], distance_counts[DISTANCE_SYMBOLS]; /* of its sequences */
    struct code primary, distances;

    /* For the header. */
    uint8_t lengths[MAX_SYMBOLS + DISTANCE_SYMBOLS];
    uint32_t header_counts[HEADER_SYMBOLS];
    struct code header;
    struct code_scratch scratch;
};

/* With room for a flush. */
enum { MAX_HEADER_BYTES = 320 };

/* Codes the run of lengths that begins at `*at`, and moves past it. */
PORTABLE struct token next_length_token(const uint8_t *lengths, int count, int *at)
{
    int i = *at, length = lengths[i], longest = MIN(length == 0 ? 138 : 6, count - i), run = 1;
    while (run < longest && lengths[i + run] == length)
        run++;
    bool repeats = run >= 3 && (length == 0 || (i > 0 && lengths[i - 1] == length));
    *at += repeats ? run : 1;
    if (!repeats)
        return make_token(length, 0, 0);
    if (length > 0)
        return make_token(REPEAT_LAST, run - 3, 2);
    return run >= 11 ? make_token(REPEAT_MANY_ZEROS, run - 11, 7)
                     : make_token(REPEAT_ZERO, run - 3, 3);
}

/* Copies a code's lengths up to the last that is not 0, and returns their number. */
PORTABLE int copy_lengths(uint8_t *lengths, const struct code *code, int count)
{
    while (count > 1 && code->lengths[count - 1] == 0)
        count--;
    for (int i = 0; i < count; i++)
        lengths[i] = code->lengths[i];
    return count;
}

/* Makes the plan's codes from its counts, and writes them. */
PORTABLE void block_write_header(struct deflate_bits *writer, struct block_plan *plan,
                                 bool is_sampled, bool is_final)
{
    for (int byte = 0; is_sampled && byte < END_OF_BLOCK; byte++)
        plan->primary_counts[byte]++; /* any may have gone unseen */
    plan->primary_counts[END_OF_BLOCK] = 1;
    code_build(&plan->primary, plan->primary_counts, MAX_SYMBOLS, MAX_CODE_LENGTH, &plan->scratch);
    code_build(&plan->distances, plan->distance_counts, DISTANCE_SYMBOLS, MAX_CODE_LENGTH,
               &plan->scratch);
    int primary_count = copy_lengths(plan->lengths, &plan->primary, MAX_SYMBOLS);
    int count = primary_count +
                copy_lengths(plan->lengths + primary_count, &plan->distances, DISTANCE_SYMBOLS);
    for (int i = 0; i < HEADER_SYMBOLS; i++)
        plan->header_counts[i] = 0;
    for (int at = 0; at < count;)
        plan->header_counts[next_length_token(plan->lengths, count, &at).symbol]++;
    code_build(&plan->header, plan->header_counts, HEADER_SYMBOLS, MAX_HEADER_LENGTH,
               &plan->scratch);

    bits_add(writer, is_final | DYNAMIC_BLOCK << 1, 3);
    bits_add(writer, primary_count - FIRST_LENGTH, 5);
    bits_add(writer, count - primary_count - 1, 5);
    bits_put(writer, HEADER_SYMBOLS - 4, 4);
    for (int i = 0; i < HEADER_SYMBOLS; i++)
        bits_put(writer, plan->header.lengths[header_symbol_at(i)], 3);
    for (int at = 0; at < count;) {
        bits_add_token(writer, &plan->header, next_length_token(plan->lengths, count, &at));
        bits_flush(writer);
    }
}

#endif
