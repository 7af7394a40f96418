/* A threshold with a sample in each byte. Each layer includes it once. */
#ifndef OPS_THRESHOLD_SIMD_KERNELS_H
#define OPS_THRESHOLD_SIMD_KERNELS_H

#include "ops/threshold/threshold.h"

INLINE i32v threshold_bytes(i32v samples, uint8_t level, i32v copied)
{
    return choose(copied, samples, (i32v)((u8v)samples > level));
}

KERNEL bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    struct threshold_plan plan = *threshold_plan_of(task->node);
    const struct image *source = &task->source.image;
    uint32_t alpha = source->layout == GPUFILTER_RGBA ? 0xFF000000 : 0xFF00FF00;
    i32v copied = splat(plan.copies_alpha ? (int32_t)alpha : 0);
    int rest = image_row_bytes(source) % VECTOR_BYTES, whole = image_row_bytes(source) - rest;
    for (int y = 0; y < source->height; y++) {
        const uint8_t *in = image_row(source, y);
        uint8_t *out = image_row(&task->destination.image, y);
        for (int i = 0; i < whole; i += VECTOR_BYTES)
            store(out + i, threshold_bytes(load(in + i), plan.level, copied));
        if (rest)
            store_part(out + whole,
                       threshold_bytes(load_part(in + whole, rest), plan.level, copied), rest);
    }
    return true;
}

static double cost(const struct node *node)
{
    (void)node;
    return (40 + 640.0 / VECTOR_BYTES) * PICOSECONDS;
}

#endif
