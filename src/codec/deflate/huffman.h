/* Length-limited canonical Huffman codes, as RFC 1951 has them, for C and CUDA alike. */
#ifndef CODEC_DEFLATE_HUFFMAN_H
#define CODEC_DEFLATE_HUFFMAN_H

#include "base/common.h"

#include <stdbool.h>
#include <stdint.h>

/* One bit short of the format's limit, so that four codes and a partial byte fit 64 bits. */
enum { MAX_CODE_LENGTH = 14, MAX_SYMBOLS = 286 };

/* A leaf is its count above its symbol, so that leaves sort by count and never tie. */
enum { SYMBOL_BITS = 9, SYMBOL_MASK = (1 << SYMBOL_BITS) - 1, MAX_COUNT = (1 << 23) - 1 };

struct code {
    uint8_t lengths[MAX_SYMBOLS]; /* 0 for a symbol that does not occur */
    uint16_t bits[MAX_SYMBOLS];   /* the first to be sent is the lowest */
};

enum { RADIX_BITS = 5 };

/* A kernel may not have arrays of its own. */
struct code_scratch {
    uint32_t leaves[2][MAX_SYMBOLS], weights[MAX_SYMBOLS];
    uint16_t parents[2 * MAX_SYMBOLS], depths[MAX_SYMBOLS];
    int digits[1 << RADIX_BITS], at_depth[MAX_CODE_LENGTH + 1];
    unsigned next_bits[MAX_CODE_LENGTH + 1];
};

/* Rarest first, by a radix sort of their counts. */
PORTABLE const uint32_t *sort_leaves(const uint32_t *counts, int symbols, int *used,
                                     struct code_scratch *scratch)
{
    uint32_t *from = scratch->leaves[0], *to = scratch->leaves[1], all = 0;
    int count = 0, *digits = scratch->digits;
    for (int symbol = 0; symbol < symbols; symbol++)
        if (counts[symbol] > 0)
            all |= from[count++] = counts[symbol] << SYMBOL_BITS | symbol;
    for (int symbol = 0; count < 2; symbol++)
        if (counts[symbol] == 0)
            from[count++] = symbol;
    for (int shift = SYMBOL_BITS; shift < 32 && all >> shift; shift += RADIX_BITS) {
        for (int digit = 0; digit < 1 << RADIX_BITS; digit++)
            digits[digit] = 0;
        for (int i = 0; i < count; i++)
            digits[(from[i] >> shift) % (1 << RADIX_BITS)]++;
        for (int digit = 0, start = 0; digit < 1 << RADIX_BITS; digit++) {
            start += digits[digit];
            digits[digit] = start - digits[digit];
        }
        for (int i = 0; i < count; i++)
            to[digits[(from[i] >> shift) % (1 << RADIX_BITS)]++] = from[i];
        uint32_t *sorted = to;
        to = from;
        from = sorted;
    }
    *used = count;
    return from;
}

/* Counts the leaves at each depth of Huffman's tree, with the deeper ones at `max_length`. Inner
 * nodes arise in order of weight, so the lightest node heads one of two queues. */
PORTABLE void count_depths(const uint32_t *leaves, int used, int max_length,
                           struct code_scratch *scratch)
{
    uint16_t *leaf_parents = scratch->parents, *parents = leaf_parents + used;
    int leaf = 0, inner = 0, root = used - 2;
    for (int node = 0; node <= root; node++) {
        uint32_t weight = 0;
        for (int i = 0; i < 2; i++) {
            if (leaf < used &&
                (inner == node || leaves[leaf] >> SYMBOL_BITS <= scratch->weights[inner])) {
                weight += leaves[leaf] >> SYMBOL_BITS;
                leaf_parents[leaf++] = (uint16_t)node;
            } else {
                weight += scratch->weights[inner];
                parents[inner++] = (uint16_t)node;
            }
        }
        scratch->weights[node] = weight;
    }
    scratch->depths[root] = 0;
    for (int node = root - 1; node >= 0; node--)
        scratch->depths[node] = (uint16_t)(scratch->depths[parents[node]] + 1);
    for (int depth = 0; depth <= max_length; depth++)
        scratch->at_depth[depth] = 0;
    for (int i = 0; i < used; i++)
        scratch->at_depth[MIN(scratch->depths[leaf_parents[i]] + 1, max_length)]++;
}

/* Raising the deepest leaves overfilled the tree. Each move here pairs one of them with a leaf from
 * higher up, which frees one place at the bottom. */
PORTABLE void make_complete(int *at_depth, int max_length)
{
    int excess = -(1 << max_length);
    for (int depth = 1; depth <= max_length; depth++)
        excess += at_depth[depth] << (max_length - depth);
    for (; excess > 0; excess--) {
        int depth = max_length - 1;
        while (depth > 1 && at_depth[depth] == 0)
            depth--;
        at_depth[depth]--;
        at_depth[depth + 1] += 2;
        at_depth[max_length]--;
    }
}

/* Of up to 16. */
PORTABLE uint16_t reverse_bits(unsigned bits, int length)
{
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
    return (uint16_t)(((bits & 0xff) << 8 | bits >> 8) >> (16 - length));
}

/* Sets the first `symbols`. The code is complete, so it has two even if fewer occur. */
PORTABLE void code_build(struct code *code, const uint32_t *counts, int symbols, int max_length,
                         struct code_scratch *scratch)
{
    int used, *at_depth = scratch->at_depth;
    const uint32_t *leaves = sort_leaves(counts, symbols, &used, scratch);
    count_depths(leaves, used, max_length, scratch);
    make_complete(at_depth, max_length);

    for (int symbol = 0; symbol < symbols; symbol++)
        code->lengths[symbol] = 0;
    unsigned *next_bits = scratch->next_bits;
    next_bits[0] = 0;
    for (int length = 1; length <= max_length; length++) {
        next_bits[length] = (next_bits[length - 1] + at_depth[length - 1]) << 1;
        for (int i = at_depth[length]; i > 0 && used > 0; i--)
            code->lengths[leaves[--used] & SYMBOL_MASK] = (uint8_t)length;
    }
    for (int symbol = 0; symbol < symbols; symbol++) {
        int length = code->lengths[symbol];
        code->bits[symbol] = length > 0 ? reverse_bits(next_bits[length]++, length) : 0;
    }
}

#endif
