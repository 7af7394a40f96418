#include "codec/deflate/serial.h"

#include "codec/deflate/literals.h"
#include "codec/deflate/search.h"

enum { MIN_DENSE_MATCH = 6 };

void matcher_start(struct matcher_memory *memory, const struct deflate_job *job)
{
    memset(&memory->tables, 0, sizeof memory->tables);
    memory->job = *job;
    memory->matcher =
        matcher_for(job->data, job->size, job->row_size, &memory->tables, memory->surcharges);
    if (job->is_dense) {
        memset(memory->by_dense_hash, 0, sizeof memory->by_dense_hash);
        return;
    }
    uint32_t counts[256];
    for (int byte = 0; byte < COUNT_OF(counts); byte++)
        counts[byte] = 1;
    literals_sample(counts, job->data, MIN(job->size, MOST_SAMPLED));
    struct code code;
    struct code_scratch scratch;
    code_build(&code, counts, COUNT_OF(counts), MAX_CODE_LENGTH, &scratch);
    for (int byte = 0; byte < COUNT_OF(counts); byte++)
        memory->surcharges[byte] = code.lengths[byte] - 1;
}

/* Gives the earlier position that it takes the place of. */
SEARCHING uint16_t remember_densely(uint16_t *table, const uint8_t *data, int position)
{
    uint64_t word = load_word(data + position) << 8 * (WORD - MIN_DENSE_MATCH);
    uint16_t *slot = &table[word * GOLDEN_RATIO >> (64 - DENSE_HASH_BITS)];
    uint16_t earlier = *slot;
    *slot = position;
    return earlier;
}

SEARCHING uint64_t *bucket_at(struct matcher *matcher, int position)
{
    return &matcher->tables->by_long_hash[long_hash(load_word(matcher->data + position))];
}

SEARCHING int match_dense_block(struct matcher *matcher, struct sequence *sequences,
                                uint16_t *table)
{
    int position = MAX(matcher->covered, 1), search_end = matcher->size - WORD;
    int block_end = matcher->covered + BLOCK_LITERALS, count = 0;
    while (position < MIN(search_end, block_end) && count < BLOCK_SEQUENCES) {
        const struct site site = site_at(matcher, position);
        rating best = try_distance(
            &site, (uint16_t)(position - remember_densely(table, matcher->data, position)), 0);
        if (rated_length(best) < MIN_DENSE_MATCH) {
            position++;
            continue;
        }
        best = try_distance(&site, (uint16_t)(position - *bucket_at(matcher, position)), best);
        best = try_distance(&site, matcher->row_size, best);
        if (rated_length(best) >= 4 * WORD)
            best = lengthen(matcher, &site, best);
        sequences[count] = take_match(matcher, position, rated_match(best));
        block_end += sequences[count++].length;
        for (int end = MIN(matcher->covered, search_end); position < end; position++) {
            uint64_t *bucket = bucket_at(matcher, position);
            *bucket = *bucket << 16 | (uint16_t)position;
            remember_densely(table, matcher->data, position);
        }
        position = matcher->covered;
    }
    sequences[count] = take_rest(matcher, position);
    return count + 1;
}

struct block matcher_next_block(struct matcher_memory *memory)
{
    struct matcher matcher = memory->matcher; /* which the stores cannot alias */
    matcher.tables = &memory->tables;
    matcher.surcharges = memory->surcharges;
    struct block block = {matcher.data, matcher.covered, .sequences = memory->sequences};
    block.count = memory->job.is_dense
                      ? match_dense_block(&matcher, memory->sequences, memory->by_dense_hash)
                      : match_block(&matcher, memory->sequences);
    block.is_final = memory->job.is_last && matcher.covered == matcher.size;
    memory->matcher = matcher;
    return block;
}
