#include "codec/deflate/huffman.h"

#include "base/common.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A leaf is its count above its symbol, so that leaves sort by count and never tie. */
enum { SYMBOL_BITS = 9, SYMBOL_MASK = (1 << SYMBOL_BITS) - 1 };

static int compare_leaves(const void *a, const void *b)
{
    return *(const uint32_t *)a < *(const uint32_t *)b ? -1 : 1;
}

/* Rarest first. Returns their number. */
static int sorted_leaves(uint32_t *leaves, const uint32_t *counts, int symbols)
{
    int used = 0;
    for (int symbol = 0; symbol < symbols; symbol++)
        if (counts[symbol] > 0)
            leaves[used++] = counts[symbol] << SYMBOL_BITS | symbol;
    for (int symbol = 0; used < 2; symbol++)
        if (counts[symbol] == 0)
            leaves[used++] = symbol;
    qsort(leaves, used, sizeof *leaves, compare_leaves);
    return used;
}

/* Counts the leaves at each depth of Huffman's tree, with the deeper ones at `max_length`. Inner
 * nodes arise in order of weight, so the lightest node heads one of two queues. */
static void count_depths(int *at_depth, const uint32_t *leaves, int used, int max_length)
{
    uint32_t weights[2 * MAX_SYMBOLS] = {0};
    int parents[2 * MAX_SYMBOLS] = {0}, depths[2 * MAX_SYMBOLS] = {0};
    for (int i = 0; i < used; i++)
        weights[i] = leaves[i] >> SYMBOL_BITS;
    int leaf = 0, inner = used, root = 2 * used - 2;
    for (int node = used; node <= root; node++) {
        for (int i = 0; i < 2; i++) {
            bool take_leaf = leaf < used && (inner == node || weights[leaf] <= weights[inner]);
            int child = take_leaf ? leaf++ : inner++;
            parents[child] = node;
            weights[node] += weights[child];
        }
    }
    for (int node = root - 1; node >= 0; node--) {
        depths[node] = depths[parents[node]] + 1;
        at_depth[MIN(depths[node], max_length)] += node < used;
    }
}

/* Raising the deepest leaves overfilled the tree. Each move here pairs one of them with a leaf from
 * higher up, which frees one place at the bottom. */
static void make_complete(int *at_depth, int max_length)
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

static uint16_t reversed(unsigned bits, int length)
{
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
    return __builtin_bswap16(bits) >> (16 - length);
}

void code_build(struct code *code, const uint32_t *counts, int symbols, int max_length)
{
    uint32_t leaves[MAX_SYMBOLS];
    int used = sorted_leaves(leaves, counts, symbols);
    int at_depth[MAX_CODE_LENGTH + 1] = {0};
    count_depths(at_depth, leaves, used, max_length);
    make_complete(at_depth, max_length);

    memset(code, 0, sizeof *code);
    unsigned next_bits[MAX_CODE_LENGTH + 1] = {0};
    for (int length = 1; length <= max_length; length++) {
        next_bits[length] = (next_bits[length - 1] + at_depth[length - 1]) << 1;
        for (int i = 0; i < at_depth[length] && used > 0; i++)
            code->lengths[leaves[--used] & SYMBOL_MASK] = length;
    }
    for (int symbol = 0; symbol < symbols; symbol++) {
        int length = code->lengths[symbol];
        if (length > 0)
            code->bits[symbol] = reversed(next_bits[length]++, length);
    }
}
