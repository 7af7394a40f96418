/* The template: each layer includes it after its operations, and after defining SECONDS_PER_TAP. */
#ifndef OPS_CONVOLVE_SIMD_KERNELS_H
#define OPS_CONVOLVE_SIMD_KERNELS_H

#include "ops/convolve/convolve.h"
#include "ops/convolve/simd/narrow_kernels.h"
#include "ops/convolve/simd/paired_kernels.h"
#ifdef HAS_DOT_ADD_BYTES
#include "ops/convolve/simd/quad_kernels.h"
#endif
#ifdef PREFERS_FEWER_LOADS_AND_PRODUCTS
#include "ops/convolve/simd/folded_kernels.h"
#include "ops/convolve/simd/sliding_kernels.h"
#endif

KERNEL bool is_opaque(const struct pixel_rule *rule, const uint8_t *bytes, int count)
{
    i32v all = splat(-1);
    int x = 0;
    for (; x + VECTOR_BYTES <= count; x += VECTOR_BYTES)
        all &= load(bytes + x);
    int alpha = 255;
    for (int i = rule->colours; i < VECTOR_BYTES; i += rule->channels)
        alpha &= ((u8v)all)[i];
    for (x += rule->colours; x < count; x += rule->channels)
        alpha &= bytes[x];
    return alpha == 255;
}

static const struct simd_kernels kernels = {
    .is_opaque = is_opaque,
#ifdef PREFERS_FEWER_LOADS_AND_PRODUCTS
    .pair_samples = pair_repeated_samples,
    .filter_biased_rows = filter_biased_rows,
    .sum_folded = sum_folded,
#else
    .pair_samples = pair_samples,
#endif
    .filter_rows = filter_rows,
    .sum_terms = sum_terms,
    .filter_narrow = filter_narrow,
#ifdef HAS_DOT_ADD_BYTES
    .group_quads = group_quads,
    .filter_quad_rows = filter_quad_rows,
#endif
};

static double cost(const struct node *node)
{
    return simd_cost(node->plan, SECONDS_PER_TAP);
}

static bool run(struct queue *queue, const struct task *given, struct gpufilter_error *error)
{
    struct convolve_task task = convolve_task_of(given);
    return simd_run(&kernels, &queue->scratch, &task, error);
}

#endif
