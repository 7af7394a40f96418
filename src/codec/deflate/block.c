#include "codec/deflate/block.h"

#include "codec/deflate/literals.h"

/* Says whether any literals were only sampled. */
static bool count_symbols(struct block_plan *plan, const struct block *block)
{
    memset(plan->primary_counts, 0, sizeof plan->primary_counts);
    memset(plan->distance_counts, 0, sizeof plan->distance_counts);
    bool is_sampled = false;
    const uint8_t *data = block->data;
    uint32_t at = block->start;
    for (int i = 0; i < block->count; i++) {
        struct sequence sequence = block->sequences[i];
        if (sequence.position - at >= WORTH_SAMPLING) {
            literals_sample(plan->primary_counts, data + at, sequence.position - at);
            is_sampled = true;
        } else {
            for (; at < sequence.position; at++)
                plan->primary_counts[data[at]]++;
        }
        at = sequence.position + sequence.length;
        if (sequence.length > 0) {
            plan->primary_counts[length_token(sequence.length).symbol]++;
            plan->distance_counts[distance_token(sequence.distance).symbol]++;
        }
    }
    return is_sampled;
}

static inline void write_literals(struct deflate_bits *writer, const struct code *code,
                                  const uint8_t *data, size_t size)
{
    size_t done = 0;
#ifdef HAVE_X86_SIMD
    if (size >= 2 * WIDE_LITERALS && literals_avx512_usable()) {
        done = size - size % WIDE_LITERALS;
        *writer = literals_write_avx512(*writer, code, data, done);
    }
#endif
    literals_write(writer, code, data + done, size - done);
}

void block_write(struct deflate_bits *writer, const struct block *block)
{
    struct block_plan plan;
    block_write_header(writer, &plan, count_symbols(&plan, block), block->is_final);

    struct deflate_bits local = *writer; /* which the stores cannot alias */
    const struct block own = *block;
    uint32_t at = own.start;
    for (int i = 0; i < own.count; i++) {
        struct sequence sequence = own.sequences[i];
        write_literals(&local, &plan.primary, own.data + at, sequence.position - at);
        at = sequence.position + sequence.length;
        if (sequence.length > 0) {
            bits_add_token(&local, &plan.primary, length_token(sequence.length));
            bits_add_token(&local, &plan.distances, distance_token(sequence.distance));
            bits_flush(&local);
        }
    }
    bits_put(&local, plan.primary.bits[END_OF_BLOCK], plan.primary.lengths[END_OF_BLOCK]);
    *writer = local;
}
