#include "codec/deflate/block.h"

#include "base/common.h"
#include "codec/deflate/literals.h"

/* The alphabets of RFC 1951, section 3.2. */
enum { END_OF_BLOCK = 256, FIRST_LENGTH = 257, LONGEST_LENGTH = 285, DISTANCE_SYMBOLS = 30 };
enum { REPEAT_LAST = 16, REPEAT_ZERO, REPEAT_MANY_ZEROS, HEADER_SYMBOLS, MAX_HEADER_LENGTH = 7 };
enum { DYNAMIC_BLOCK = 2 };

/* A symbol, and the plain bits that follow it. */
struct token {
    int symbol, extra, extra_count;
};

/* Lengths and distances are both coded like floating-point numbers: the symbol holds the exponent
 * and the top `kept` bits after the leading one. */
static inline struct token split(unsigned value, int kept)
{
    int dropped = 31 - __builtin_clz(value | 1U << kept) - kept;
    return (struct token){(dropped << kept) + (int)(value >> dropped),
                          (int)(value & ((1U << dropped) - 1)), dropped};
}

static inline struct token length_token(int length)
{
    if (length == MAX_MATCH)
        return (struct token){LONGEST_LENGTH, 0, 0};
    struct token token = split(length - 3, 2);
    token.symbol += FIRST_LENGTH;
    return token;
}

static inline struct token distance_token(int distance)
{
    return split(distance - 1, 1);
}

static inline void add_token(struct deflate_bits *writer, const struct code *code,
                             struct token token)
{
    bits_add_symbol(writer, code, token.symbol);
    bits_add(writer, token.extra, token.extra_count);
}

static void build_codes(struct code *primary, struct code *distances, const struct block *block)
{
    uint32_t primary_counts[MAX_SYMBOLS] = {[END_OF_BLOCK] = 1};
    uint32_t distance_counts[DISTANCE_SYMBOLS] = {0};
    bool sampled = false;
    const uint8_t *data = block->data;
    for (int i = 0; i < block->count; i++) {
        struct sequence sequence = block->sequences[i];
        if (sequence.literals >= WORTH_SAMPLING) {
            literals_sample(primary_counts, data, sequence.literals);
            sampled = true;
        } else {
            for (uint32_t j = 0; j < sequence.literals; j++)
                primary_counts[data[j]]++;
        }
        data += sequence.literals + sequence.length;
        if (sequence.length > 0) {
            primary_counts[length_token(sequence.length).symbol]++;
            distance_counts[distance_token(sequence.distance).symbol]++;
        }
    }
    for (int byte = 0; byte < END_OF_BLOCK; byte++)
        primary_counts[byte] += sampled; /* any may have gone unseen */
    code_build(primary, primary_counts, MAX_SYMBOLS, MAX_CODE_LENGTH);
    code_build(distances, distance_counts, DISTANCE_SYMBOLS, MAX_CODE_LENGTH);
}

/* Codes the runs in a list of code lengths. Returns the number of tokens. */
static int tokenise_lengths(struct token *tokens, const uint8_t *lengths, int count)
{
    int used = 0;
    for (int i = 0, run; i < count; i += run) {
        int length = lengths[i], longest = MIN(length == 0 ? 138 : 6, count - i);
        for (run = 1; run < longest && lengths[i + run] == length;)
            run++;
        if (length == 0 && run >= 11) {
            tokens[used++] = (struct token){REPEAT_MANY_ZEROS, run - 11, 7};
        } else if (length == 0 && run >= 3) {
            tokens[used++] = (struct token){REPEAT_ZERO, run - 3, 3};
        } else if (run >= 3 && i > 0 && lengths[i - 1] == length) {
            tokens[used++] = (struct token){REPEAT_LAST, run - 3, 2};
        } else {
            tokens[used++] = (struct token){length, 0, 0};
            run = 1;
        }
    }
    return used;
}

/* Copies a code's lengths up to the last that is not 0, and returns their number. */
static int copy_lengths(uint8_t *lengths, const struct code *code)
{
    int count = MAX_SYMBOLS;
    while (count > 1 && code->lengths[count - 1] == 0)
        count--;
    memcpy(lengths, code->lengths, count);
    return count;
}

static void write_codes(struct deflate_bits *writer, const struct code *primary,
                        const struct code *distances)
{
    uint8_t lengths[2 * MAX_SYMBOLS];
    int primary_count = copy_lengths(lengths, primary);
    int distance_count = copy_lengths(lengths + primary_count, distances);
    struct token tokens[MAX_SYMBOLS + DISTANCE_SYMBOLS];
    int token_count = tokenise_lengths(tokens, lengths, primary_count + distance_count);

    uint32_t counts[HEADER_SYMBOLS] = {0};
    for (int i = 0; i < token_count; i++)
        counts[tokens[i].symbol]++;
    struct code code;
    code_build(&code, counts, HEADER_SYMBOLS, MAX_HEADER_LENGTH);

    static const uint8_t order[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    bits_put(writer, primary_count - FIRST_LENGTH, 5);
    bits_put(writer, distance_count - 1, 5);
    bits_put(writer, HEADER_SYMBOLS - 4, 4);
    for (int i = 0; i < HEADER_SYMBOLS; i++)
        bits_put(writer, code.lengths[order[i]], 3);
    for (int i = 0; i < token_count; i++) {
        add_token(writer, &code, tokens[i]);
        bits_flush(writer);
    }
}

static inline void write_literals(struct deflate_bits *writer, const struct code *code,
                                  const uint8_t *data, size_t size)
{
    size_t done = 0;
#ifdef HAVE_X86_SIMD
    if (size >= 2 * WIDE_LITERALS && literals_avx512_usable()) {
        done = size - size % WIDE_LITERALS;
        *writer = literals_write_avx512(*writer, code, data, done);
    }
#endif
    literals_write(writer, code, data + done, size - done);
}

void block_write(struct deflate_bits *writer, const struct block *block)
{
    struct code primary, distances;
    build_codes(&primary, &distances, block);
    bits_put(writer, block->is_final | DYNAMIC_BLOCK << 1, 3);
    write_codes(writer, &primary, &distances);

    struct deflate_bits local = *writer; /* which the stores cannot alias */
    const uint8_t *data = block->data;
    for (int i = 0; i < block->count; i++) {
        struct sequence sequence = block->sequences[i];
        write_literals(&local, &primary, data, sequence.literals);
        data += sequence.literals + sequence.length;
        if (sequence.length > 0) {
            add_token(&local, &primary, length_token(sequence.length));
            add_token(&local, &distances, distance_token(sequence.distance));
            bits_flush(&local);
        }
    }
    bits_put(&local, primary.bits[END_OF_BLOCK], primary.lengths[END_OF_BLOCK]);
    *writer = local;
}
