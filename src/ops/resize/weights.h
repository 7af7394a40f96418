/* The weights of one pass of a resize, and the arithmetic of one sample, for C and CUDA alike:
 *
 *   result = finish_resized(sum of high * sample, sum of low * sample)
 *
 * For bytes this is Pillow's arithmetic, bit for bit. */
#ifndef OPS_RESIZE_WEIGHTS_H
#define OPS_RESIZE_WEIGHTS_H

#include "ops/filter.h"
#include "ops/sample.h"

enum {
    WEIGHT_BITS = 22, /* fractional bits of a weight; none reaches 2 */
    LOW_BITS = 8,     /* those of them in `low` */
    HIGH_BITS = WEIGHT_BITS - LOW_BITS,
    QUAD = 4,
};

/* The weights of four samples, from a multiple of four on, in halves that 16-bit multipliers take.
 * `low` is from 0 to 255. For wide samples it is 0, since their sums have no room for more. */
struct weight_quad {
    int16_t high[QUAD], low[QUAD];
};

struct resize_table {
    int results;
    int quads_each;
    /* For each result, the samples that it weighs. Neither of their ends ever moves back. */
    const struct interval *samples;
    /* For each result, `quads_each` from the one with its first sample; zeros where none weighs. */
    const struct weight_quad *quads;
};

/* A pass along either axis. */
struct resize_plan {
    struct resize_table table;
    uint64_t key; /* the same for equal tables alone */
    void *memory; /* the table's two arrays, the quads first */
    size_t size;
    bool is_borrowed; /* its memory, from a cache */
};

static inline uint64_t resize_key(enum resize_method method, int samples, int results,
                                  bool mirrored, bool wide)
{
    return (uint64_t)samples << 32 | (uint64_t)results << 8 | method << 2 | mirrored << 1 | wide;
}

/* From `samples` along the axis to `results`. If `mirrored`, both are stored last to first, which
 * matters since roundings are not symmetric. The plan needs free(memory). */
bool resize_plan_init(struct resize_plan *plan, enum resize_method method, int samples, int results,
                      bool mirrored, bool wide, struct gpufilter_error *error);

PORTABLE const struct weight_quad *quads_of(const struct resize_table *table, int result)
{
    return table->quads + (size_t)result * table->quads_each;
}

/* The samples that some results weigh. */
PORTABLE struct interval samples_under(const struct resize_table *table, int first, int count)
{
    struct interval all = table->samples[first], last = table->samples[first + count - 1];
    all.count = last.first + last.count - all.first;
    return all;
}

/* The halves of a very long sum of bytes may wrap round, but their total fits. */
PORTABLE int32_t finish_resized(uint32_t high, uint32_t low, bool wide)
{
    if (wide)
        return clamp_to(round_shift((int32_t)high, HIGH_BITS), WIDE_MAX);
    return clamp_to(round_shift((int32_t)((high << LOW_BITS) + low), WEIGHT_BITS), 255);
}

/* One sample of a result. `first` is the first sample that it weighs, and `step` the bytes from
 * each to the next. */
PORTABLE int32_t resize_sample(const struct resize_table *table, int result, const uint8_t *first,
                               ptrdiff_t step, bool wide)
{
    struct interval samples = table->samples[result];
    const struct weight_quad *quads = quads_of(table, result);
    uint32_t high = 0, low = 0;
    for (int i = 0, at = samples.first % QUAD; i < samples.count; i++, at++) {
        int32_t sample = wide ? *(const uint16_t *)(first + i * step) : first[i * step];
        high += quads[at / QUAD].high[at % QUAD] * sample;
        low += quads[at / QUAD].low[at % QUAD] * sample;
    }
    return finish_resized(high, low, wide);
}

#endif
