/* Looks for the starts of deflate blocks by trying every bit. */
#ifndef KERNELS_PNG_STARTS_H
#define KERNELS_PNG_STARTS_H

#include "kernels/png/codes.h"

enum { SIFTED_WORDS = 1024, MAX_SUSPECTS = PNG_LANES };

struct suspects {
    uint8_t used[512]; /* how much of a header's code three lengths take */
    uint32_t bits[MAX_SUSPECTS], count, first;
    uint8_t tables[MAX_SUSPECTS][HEADER_TABLE_SIZE + 4];
};

/* Lists the bits of a word at which a dynamic block could begin that is not the last, judging by
 * its counts and by the code for its lengths. */
ON_DEVICE void sift_word(struct suspects *suspects, const uint32_t *words, uint32_t word)
{
    uint32_t a = words[word], b = words[word + 1], c = words[word + 2], d = words[word + 3];
    uint64_t bits = (uint64_t)b << 32 | a, too_many = bits & bits >> 1 & bits >> 2 & bits >> 3;
    uint32_t hopeful = (uint32_t)(~bits & ~bits >> 1 & bits >> 2 & ~too_many >> 4 & ~too_many >> 9);
    for (; hopeful; hopeful &= hopeful - 1) {
        int bit = lowest_bit(hopeful), at = bit + 17, given = 4 + (int)(bits >> (bit + 13) & 15);
        uint64_t lengths = at < 32
                               ? (uint64_t)low_bits_from(b, c, at) << 32 | low_bits_from(a, b, at)
                               : (uint64_t)low_bits_from(c, d, at) << 32 | low_bits_from(b, c, at);
        lengths &= ((uint64_t)1 << 3 * given) - 1;
        int used = 0;
        UNROLL
        for (int i = 0; i < DIVIDE_UP(HEADER_SYMBOLS, 3); i++)
            used += suspects->used[lengths >> 9 * i & 511];
        uint32_t slot = used == HEADER_TABLE_SIZE ? atomic_add(&suspects->count, 1) : MAX_SUSPECTS;
        if (slot < MAX_SUSPECTS)
            suspects->bits[slot] = 32 * word + bit;
    }
}

/* A start that is missed only leaves more to the stretch before. */
ON_DEVICE void find_start(struct png_decoding *decoding, uint32_t index)
{
    SHARED struct suspects suspects;
    const uint32_t *words = stream_words(decoding);
    EACH_LANE (lane) {
        for (int three = lane; three < COUNT_OF(suspects.used); three += PNG_LANES) {
            int used = 0;
            for (int lengths = three; lengths; lengths >>= 3)
                used += lengths & 7 ? HEADER_TABLE_SIZE >> (lengths & 7) : 0;
            suspects.used[three] = (uint8_t)used;
        }
        if (lane == 0)
            suspects.first = index == 0 ? 0 : NOWHERE;
    }
    barrier();
    uint32_t end = MIN((index + 1) * (STRETCH_BITS / 32), decoding->bits / 32);
    for (uint32_t first = index * (STRETCH_BITS / 32); first < end && suspects.first == NOWHERE;
         first += SIFTED_WORDS) {
        EACH_LANE (lane)
            if (lane == 0)
                suspects.count = 0;
        barrier();
        EACH_LANE (lane)
            for (uint32_t word = first + lane; word < MIN(first + SIFTED_WORDS, end);
                 word += PNG_LANES)
                sift_word(&suspects, words, word);
        barrier();
        EACH_LANE (lane)
            if (lane < (int)MIN(suspects.count, (uint32_t)MAX_SUSPECTS) &&
                read_codes(words, suspects.bits[lane] + 3, suspects.tables[lane], NULL))
                atomic_min(&suspects.first, suspects.bits[lane]);
        barrier();
    }
    struct stretch found = {suspects.first, 0, NOWHERE, NOWHERE};
    EACH_LANE (lane)
        if (lane == 0)
            decoding->stretches[index] = found;
}

#endif
