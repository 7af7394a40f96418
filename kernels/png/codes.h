/* Reading a deflate block's header, and decoding with its codes (RFC 1951). Whatever is accepted
 * here, zlib and ISA-L accept too. */
#ifndef KERNELS_PNG_CODES_H
#define KERNELS_PNG_CODES_H

#include "kernels/png/threads.h"

enum {
    LONGEST_CODE = 15,
    FULL_CODE = 1 << LONGEST_CODE,
    HEADER_TABLE_SIZE = 1 << MAX_HEADER_LENGTH
};

ON_DEVICE const uint32_t *stream_words(const struct png_decoding *decoding)
{
    return (const uint32_t *)(const void *)decoding->base.packed;
}

ON_DEVICE uint32_t peek(const uint32_t *words, uint32_t bit)
{
    return low_bits_from(words[bit / 32], words[bit / 32 + 1], bit);
}

ON_DEVICE uint32_t low_bits(uint32_t bits, int count)
{
    return bits & ((1U << count) - 1);
}

ON_DEVICE uint32_t reverse_word(uint32_t bits)
{
    return EITHER(__brev(bits),
                  (uint32_t)reverse_bits(bits & 0xffff, 16) << 16 | reverse_bits(bits >> 16, 16));
}

/* Fills `table` with symbol << 3 | length for the next 7 bits, unless the code is not complete. */
ON_DEVICE bool build_header_code(uint8_t *table, const uint32_t *words, uint32_t bit, int given)
{
    uint64_t lengths = 0;
    int used = 0;
    for (int i = 0; i < given; i++) {
        uint64_t length = peek(words, bit + 3 * i) & 7;
        lengths |= length << 3 * header_symbol_at(i);
        used += length ? HEADER_TABLE_SIZE >> length : 0;
    }
    if (used != HEADER_TABLE_SIZE)
        return false;
    for (uint32_t length = 1, code = 0; length <= MAX_HEADER_LENGTH; length++, code *= 2) {
        for (uint32_t symbol = 0; symbol < HEADER_SYMBOLS; symbol++) {
            if ((lengths >> 3 * symbol & 7) != length)
                continue;
            for (uint32_t at = reverse_word(code++) >> (32 - length); at < HEADER_TABLE_SIZE;
                 at += 1 << length)
                table[at] = (uint8_t)(symbol << 3 | length);
        }
    }
    return true;
}

/* One thread reads the codes of a dynamic block whose type ends at `bit`. Returns the bit after
 * them, or 0 if they are not plainly valid. `lengths` is NULL, or zeros; `table` is scratch. */
ON_DEVICE uint32_t read_codes(const uint32_t *words, uint32_t bit, uint8_t *table, uint8_t *lengths)
{
    uint32_t counts = peek(words, bit);
    int literals = FIRST_LENGTH + (int)(counts & 31), distances = 1 + (int)(counts >> 5 & 31);
    int given = 4 + (int)(counts >> 10 & 15);
    if (literals > MAX_SYMBOLS || distances > DISTANCE_SYMBOLS ||
        !build_header_code(table, words, bit + 14, given))
        return 0;
    bit += 14 + 3 * given;
    int literal_room = FULL_CODE, distance_room = FULL_CODE, distances_used = 0, length = 0;
    for (int at = 0; at < literals + distances;) {
        uint32_t next = peek(words, bit), entry = table[next % HEADER_TABLE_SIZE];
        int symbol = (int)(entry >> 3), run = 1;
        bit += entry & 7;
        if (symbol >= REPEAT_LAST) {
            int extra = symbol == REPEAT_LAST ? 2 : symbol == REPEAT_ZERO ? 3 : 7;
            run =
                (symbol == REPEAT_MANY_ZEROS ? 11 : 3) + (int)low_bits(next >> (entry & 7), extra);
            bit += extra;
        }
        if (symbol != REPEAT_LAST)
            length = symbol < REPEAT_LAST ? symbol : 0;
        bool covers_end = at <= END_OF_BLOCK && at + run > END_OF_BLOCK;
        if ((symbol == REPEAT_LAST && at == 0) || at + run > literals + distances ||
            (covers_end && !length))
            return 0;
        for (int i = at; length && i < at + run; i++) {
            literal_room -= i < literals ? FULL_CODE >> length : 0;
            distance_room -= i < literals ? 0 : FULL_CODE >> length;
            distances_used += i >= literals;
            if (lengths)
                lengths[i < literals ? i : LITERAL_CODES + i - literals] = (uint8_t)length;
        }
        at += run;
        if (literal_room < 0)
            return 0;
    }
    bool has_lone_distance = distances_used == 1 && distance_room == FULL_CODE / 2;
    return literal_room == 0 && (distance_room == 0 || distances_used == 0 || has_lone_distance)
               ? bit
               : 0;
}

ON_DEVICE uint8_t fixed_length(int code)
{
    return code >= LITERAL_CODES ? 5 : code < 144 || code >= 280 ? 8 : code < 256 ? 9 : 7;
}

/* A canonical code. An *entry* is symbol << 4 | length. */
struct sorted_code {
    uint32_t ends[LONGEST_CODE + 1]; /* of each length's codes, as 15 bits with the first highest */
    int shifts[LONGEST_CODE + 1];    /* from a code to its index in `symbols` */
    int counts[LONGEST_CODE + 1];
    uint16_t symbols[LITERAL_CODES];
};

enum {
    QUICK_LITERAL_BITS = 11,
    QUICK_DISTANCE_BITS = 8,
    NO_SUCH_CODE = (LITERAL_CODES - 1) << 4 | 1
};

struct block_codes {
    uint8_t lengths[ALL_CODES];
    struct sorted_code sorted[2];
    /* By the next bits; 0 where the code is longer. */
    uint16_t literals[1 << QUICK_LITERAL_BITS], distances[1 << QUICK_DISTANCE_BITS];
};

/* The entry for the bits `next`, if its length is in that range; else `otherwise`. */
ON_DEVICE uint32_t find_entry(const struct sorted_code *code, uint32_t next, int length,
                              int longest, uint32_t otherwise)
{
    uint32_t bits = reverse_word(next) >> (32 - LONGEST_CODE);
    for (; length <= longest; length++)
        if (bits < code->ends[length])
            return (uint32_t)code
                           ->symbols[(int)(bits >> (LONGEST_CODE - length)) + code->shifts[length]]
                       << 4 |
                   length;
    return otherwise;
}

/* A thread sorts the symbols of one length. */
ON_DEVICE void sort_symbols(struct sorted_code *code, const uint8_t *lengths, int count, int length)
{
    int index = 0, first = 0;
    for (int shorter = 1; shorter < length; shorter++) {
        index += code->counts[shorter];
        first = 2 * (first + code->counts[shorter]);
    }
    code->shifts[length] = index - first;
    code->ends[length] = (uint32_t)(first + code->counts[length]) << (LONGEST_CODE - length);
    for (int symbol = 0; symbol < count; symbol++)
        if (lengths[symbol] == length)
            code->symbols[index++] = (uint16_t)symbol;
}

/* From valid lengths. There is a barrier at either end. */
ON_DEVICE void build_codes(struct block_codes *codes)
{
    EACH_THREAD (thread)
        if (thread < 2 * (LONGEST_CODE + 1))
            codes->sorted[thread % 2].counts[thread / 2] = 0;
    barrier();
    EACH_THREAD (thread)
        for (int i = thread; i < ALL_CODES; i += PNG_THREADS)
            if (codes->lengths[i])
                atomic_increment(&codes->sorted[i >= LITERAL_CODES].counts[codes->lengths[i]]);
    barrier();
    EACH_THREAD (thread) {
        int which = thread / PNG_LANES, length = thread % PNG_LANES;
        if (which < 2 && length >= 1 && length <= LONGEST_CODE)
            sort_symbols(&codes->sorted[which], codes->lengths + which * LITERAL_CODES,
                         which ? DISTANCE_CODES : LITERAL_CODES, length);
    }
    barrier();
    EACH_THREAD (thread) {
        for (int i = thread; i < COUNT_OF(codes->literals); i += PNG_THREADS)
            codes->literals[i] =
                (uint16_t)find_entry(&codes->sorted[0], i, 1, QUICK_LITERAL_BITS, 0);
        for (int i = thread; i < COUNT_OF(codes->distances); i += PNG_THREADS)
            codes->distances[i] =
                (uint16_t)find_entry(&codes->sorted[1], i, 1, QUICK_DISTANCE_BITS, 0);
    }
    barrier();
}

ON_DEVICE uint32_t literal_entry(const struct block_codes *codes, uint32_t next)
{
    uint32_t entry = codes->literals[low_bits(next, QUICK_LITERAL_BITS)];
    return entry ? entry
                 : find_entry(&codes->sorted[0], next, QUICK_LITERAL_BITS + 1, LONGEST_CODE,
                              NO_SUCH_CODE);
}

ON_DEVICE uint32_t distance_entry(const struct block_codes *codes, uint32_t next)
{
    uint32_t entry = codes->distances[low_bits(next, QUICK_DISTANCE_BITS)];
    return entry ? entry
                 : find_entry(&codes->sorted[1], next, QUICK_DISTANCE_BITS + 1, LONGEST_CODE,
                              NO_SUCH_CODE);
}

/* Undoes split_token(), taking the plain bits from `next` and adding their number to `bit`. */
ON_DEVICE uint32_t join_token(uint32_t symbol, int kept, uint32_t next, uint32_t *bit)
{
    int dropped = MAX((int)(symbol >> kept) - 1, 0);
    *bit += dropped;
    return (symbol - (dropped << kept)) << dropped | low_bits(next, dropped);
}

#endif
