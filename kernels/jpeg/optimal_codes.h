/* From the counts of symbols to the Huffman table that libjpeg gives them, which is that of the
 * standard's annex K.2. A thread block makes one: all its threads sort, and one merges. */
#ifndef KERNELS_JPEG_OPTIMAL_CODES_H
#define KERNELS_JPEG_OPTIMAL_CODES_H

#include "kernels/jpeg/threads.h"

enum {
    RESERVED_SYMBOL = 256, /* counted once, so that it takes the code of all ones */
    TREE_SYMBOLS,
    KEY_SCALE = 512,
    MAX_TREE_DEPTH = 48,    /* with counts of 32 bits */
    MAX_LIBJPEG_DEPTH = 32, /* past which it fails */
};

#define ABSENT_KEY UINT64_MAX

/* A node's key is its count, and then how far its symbol is below the reserved one: of equal counts
 * the highest symbol is merged first. A merged node has the symbol of its lesser part. */
struct code_tree {
    uint64_t keys[TREE_SYMBOLS];      /* by symbol; later they order the codes */
    uint64_t nodes[2 * TREE_SYMBOLS]; /* the leaves' keys, rising, and then the merged nodes' */
    uint16_t parents[2 * TREE_SYMBOLS];
    int leaves;
    int lengths[MAX_TREE_DEPTH]; /* how many codes have each */
};

ON_DEVICE int rank_of(const struct code_tree *tree, int symbol)
{
    int rank = 0;
    for (int other = 0; other < TREE_SYMBOLS; other++)
        rank += tree->keys[other] < tree->keys[symbol];
    return rank;
}

ON_DEVICE void sort_leaves(struct code_tree *tree, const uint32_t *counts, int symbols)
{
    EACH_THREAD (thread) {
        for (int symbol = thread; symbol < TREE_SYMBOLS; symbol += PASS_THREADS) {
            uint64_t count = symbol < symbols ? counts[symbol] : symbol == RESERVED_SYMBOL;
            tree->keys[symbol] = count ? count * KEY_SCALE + RESERVED_SYMBOL - symbol : ABSENT_KEY;
        }
        if (thread < MAX_TREE_DEPTH)
            tree->lengths[thread] = 0;
        if (thread == 0)
            tree->leaves = 0;
    }
    barrier();
    EACH_THREAD (thread) {
        for (int symbol = thread; symbol < TREE_SYMBOLS; symbol += PASS_THREADS) {
            if (tree->keys[symbol] == ABSENT_KEY)
                continue;
            tree->nodes[rank_of(tree, symbol)] = tree->keys[symbol];
            atomic_increment(&tree->leaves);
        }
    }
    barrier();
}

/* Merged nodes arise in the order of their keys: two of one count have four parts of one count,
 * which were taken in order. So the least node is always the next leaf or the next of those. */
ON_DEVICE void merge_nodes(struct code_tree *tree)
{
    int leaves = tree->leaves, leaf = 0, merged = leaves;
    for (int made = leaves; made < 2 * leaves - 1; made++) {
        uint64_t key = 0;
        for (int part = 0; part < 2; part++) {
            bool takes_leaf =
                leaf < leaves && (merged == made || tree->nodes[leaf] < tree->nodes[merged]);
            int least = takes_leaf ? leaf++ : merged++;
            tree->parents[least] = (uint16_t)made;
            key += tree->nodes[least] - (part ? tree->nodes[least] % KEY_SCALE : 0);
        }
        tree->nodes[made] = key;
    }
}

/* Counts the leaf's depth, and gives its symbol a key by that. Returns the depth. */
ON_DEVICE int measure_leaf(struct code_tree *tree, int leaf)
{
    int depth = 0, symbol = RESERVED_SYMBOL - (int)(tree->nodes[leaf] % KEY_SCALE);
    for (int node = leaf; node < 2 * tree->leaves - 2; node = tree->parents[node])
        depth++;
    atomic_increment(&tree->lengths[depth]);
    tree->keys[symbol] =
        symbol == RESERVED_SYMBOL ? ABSENT_KEY : (uint64_t)depth * KEY_SCALE + symbol;
    return depth;
}

/* Of two codes that are too long, one takes their parent's place, and the other joins the longest
 * code that is shorter than that. Then the last code goes, which is the reserved one. */
ON_DEVICE void limit_lengths(int lengths[MAX_TREE_DEPTH])
{
    int longest = MAX_TREE_DEPTH - 1;
    for (;;) {
        while (lengths[longest] == 0)
            longest--;
        if (longest <= MAX_CODE_BITS)
            break;
        int shorter = longest - 2;
        while (lengths[shorter] == 0)
            shorter--;
        lengths[longest] -= 2;
        lengths[longest - 1]++;
        lengths[shorter]--;
        lengths[shorter + 1] += 2;
    }
    lengths[longest]--;
}

/* As `struct huffman_codes` has them. */
ON_DEVICE uint32_t code_of_rank(const int lengths[MAX_TREE_DEPTH], int rank)
{
    uint32_t code = 0, length = 1;
    for (; rank >= lengths[length]; length++) {
        rank -= lengths[length];
        code = 2 * (code + lengths[length]);
    }
    return (code + rank) << 5 | length;
}

/* Returns where the `size` bytes of its content go. */
ON_DEVICE uint8_t *begin_segment(struct scan_segment *segment, uint8_t marker, int size)
{
    segment->size = 4 + size;
    segment->bytes[0] = 0xff;
    segment->bytes[1] = marker;
    segment->bytes[2] = (uint8_t)((2 + size) >> 8);
    segment->bytes[3] = (uint8_t)(2 + size);
    return segment->bytes + 4;
}

/* Replaces the counts in `table` with codes, and defines those in a segment under `name`. That is
 * empty if nothing was counted. */
ON_DEVICE void make_optimal_codes(uint32_t *table, int symbols, int name,
                                  struct scan_segment *segment, struct gpu_verdict *verdict)
{
    enum { DEFINE_TABLE = 0xc4, SYMBOLS_AT = 5 + MAX_CODE_BITS };
    SHARED struct code_tree tree;
    sort_leaves(&tree, table, symbols);
    EACH_THREAD (thread) {
        if (thread == 0) {
            segment->size = 0;
            merge_nodes(&tree);
        }
    }
    if (tree.leaves == 1)
        return;
    barrier();
    EACH_THREAD (thread)
        for (int leaf = thread; leaf < tree.leaves; leaf += PASS_THREADS)
            if (measure_leaf(&tree, leaf) > MAX_LIBJPEG_DEPTH)
                verdict->is_irregular = true;
    barrier();
    EACH_THREAD (thread) {
        if (thread != 0)
            continue;
        limit_lengths(tree.lengths);
        uint8_t *content = begin_segment(segment, DEFINE_TABLE, MAX_CODE_BITS + tree.leaves);
        content[0] = (uint8_t)name;
        for (int length = 1; length <= MAX_CODE_BITS; length++)
            content[length] = (uint8_t)tree.lengths[length];
    }
    barrier();
    EACH_THREAD (thread) {
        for (int symbol = thread; symbol < symbols; symbol += PASS_THREADS) {
            if (tree.keys[symbol] == ABSENT_KEY)
                continue;
            int rank = rank_of(&tree, symbol);
            segment->bytes[SYMBOLS_AT + rank] = (uint8_t)symbol;
            table[symbol] = code_of_rank(tree.lengths, rank);
        }
    }
}

#endif
