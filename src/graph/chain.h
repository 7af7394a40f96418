/* A filter planned for one picture, as a list of nodes. Immutable once made, so threads may share
 * it. */
#ifndef GRAPH_CHAIN_H
#define GRAPH_CHAIN_H

#include "ops/operation.h"

struct profile_tables;

/* The regional nodes for regions whose shorter side is `side`. */
struct sized_nodes {
    int side;
    struct node *nodes;
};

struct chain {
    struct shape input, output;
    struct node *nodes;
    int node_count;

    /* The nodes from `regional_first` up to `regional_end` change only the regions. */
    int regional_first, regional_end;
    int region_count;          /* 0 stands for the whole picture */
    struct rectangle *regions; /* clipped, as those nodes have the picture */
    /* Where a step takes its size from the region. The chain's own nodes are then the largest's,
     * and the regions rise in size, so that a larger one is laid over a smaller. */
    int size_count;
    struct sized_nodes *sizes; /* rising */
    int *region_sizes;         /* an index of those for each region */

    double pixel_aspect;     /* of the output, where the input's was given; else 0 */
    struct orientation turn; /* from the output to the input */
    bool changes_size;       /* by its steps, though perhaps not this picture's */
    bool wraps;              /* the input's top rows and its bottom ones meet in some result */

    /* NULL, or NODE_MEMOS for the first node. The owner of a copy may set them, if
     * chain_can_use_memos() and the copy runs on the lines of one picture. */
    struct memo *memos;
};

/* What an output's format needs beside the filter's steps. Zeroed, it needs nothing. */
struct format_needs {
    struct rectangle part; /* of the picture as displayed, if only that is to be taken */
    const struct profile_tables *profile; /* if set, they make sRGB before all else */
    bool light;                           /* CMYK becomes RGB before the steps */
    bool upright;                         /* it has no tag for an orientation */
    bool plain;                           /* before the steps it is made upright RGB (or grey) */
    bool plain_alpha;                     /* and then has alpha, or has none */
    bool may_add_colour;                  /* grey becomes RGB where a step brings colour to it */
    bool changes_layout;
    enum gpufilter_layout layout; /* grey or RGB, after the steps */
    uint8_t background[3];
    int64_t max_pixels; /* of a step's result; 0 for no limit */
    /* The width over the height of the input's pixels as displayed, if they are oblong; else 0. */
    double pixel_aspect;
    struct resize_cache *weights; /* may be NULL; it outlasts the chain */
};

/* Fails with GPUFILTER_INVALID if the filter's steps and options do not go together. */
bool filter_check(const struct filter *filter, struct gpufilter_error *error);

/* The layout that the filter's steps work on, for an input in `layout`. */
enum gpufilter_layout filter_layout(const struct filter *filter, enum gpufilter_layout layout);

/* Fails if a region or a crop misses the picture, or a result is past the limits. After a failure
 * there is nothing to free. */
bool chain_init(struct chain *chain, const struct filter *filter, struct shape input,
                const struct format_needs *needs, struct gpufilter_error *error);
void chain_free(struct chain *chain);

/* Fails with GPUFILTER_INVALID unless it has the size and layout that the chain makes. */
bool chain_check_destination(const struct chain *chain, const struct image *destination,
                             struct gpufilter_error *error);

/* The node at `index`, as regions of one of the chain's sizes have it. */
const struct node *chain_node(const struct chain *chain, int size, int index);

/* The nodes from `first` up to `end` as a chain, which owns nothing. Neither may lie among the
 * regional ones. */
struct chain chain_part(const struct chain *chain, int first, int end);

/* Whether it does to each of the input's channels what it would do to a grey picture. */
bool chain_takes_planes(const struct chain *chain);

/* Whether its bands can share the first node's work on their halos. */
bool chain_can_use_memos(const struct chain *chain);

/* The index of the last node that needs its whole input for any result, or -1. */
int chain_last_statistic(const struct chain *chain);

/* `area`, with the whole of each axis on which it passes the picture's edges. */
struct rectangle area_inside(struct rectangle area, struct shape shape);

/* The area of a node's input that `area` of its output needs. May widen `area` to what the node
 * will compute. */
struct rectangle node_needs(const struct node *node, struct rectangle *area);

/* Likewise from the first node's input to the output of the one before `end`, for any region. */
struct rectangle chain_needs(const struct chain *chain, int end, struct rectangle area);

/* The output is made in *lines*, in the order that the input's rows allow: they are its rows from
 * the top, unless the chain turns the picture. */
int chain_lines(const struct chain *chain);
bool chain_keeps_row_order(const struct chain *chain);
struct rectangle chain_area_of(const struct chain *chain, struct interval lines);

/* The input's rows that those lines need. Unless the chain wraps, neither end moves back as the
 * lines move on. */
struct interval chain_rows_for(const struct chain *chain, struct interval lines);

#endif
