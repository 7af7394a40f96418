/* The one table of variants, behind dispatch, --variant, --list-variants, tests and benchmarks. */
#ifndef GRAPH_VARIANTS_H
#define GRAPH_VARIANTS_H

#include "ops/operation.h"

struct variant {
    const char *name;
    const char *limits; /* which convolutions it takes, in words */
    bool is_for_gpu;
    int least_capability;
    const char *(*cpu_unusable)(void); /* may be NULL */
};

extern const struct variant variants[VARIANT_COUNT];

/* The first so many can be asked for, and are listed. Each has code for convolution. */
enum { NAMED_VARIANTS = VARIANT_CUDA };

/* NULL if it can run on this machine, else why not. `device` is the host or an open GPU. */
const char *variant_unusable(const struct variant *variant, const struct device *device);

/* NULL if it has no code for the operation. */
const struct implementation *variant_implementation(const struct variant *variant,
                                                    const struct operation *operation);

/* Whether it has code for the node's operation, and that takes the node. */
bool variant_takes(const struct variant *variant, const struct node *node);

/* `forced`, which may be NULL, if it has code for the node; else the quickest on the device. */
const struct variant *variant_choose(const struct node *node, const struct device *device,
                                     const struct variant *forced);

/* A bit for each row of the table. */
typedef unsigned variant_set;

static inline variant_set variant_bit(const struct variant *variant)
{
    return 1U << (variant - variants);
}

bool variant_set_has_gpu(variant_set set);

struct variant_names {
    char text[80];
};

struct variant_names variant_names_joined(variant_set set, const char *separator);

/* Joined by '+'. */
struct variant_names variant_set_names(variant_set set);

/* The text of --list-variants, for the caller to free; NULL without memory. Starts CUDA. */
char *variants_describe(int gpu_index);

#endif
