/* What search.h leaves to its includer, for one thread. */
#ifndef CODEC_DEFLATE_SERIAL_H
#define CODEC_DEFLATE_SERIAL_H

#include "codec/deflate/matcher.h"

#define SEARCHING static inline __attribute__((always_inline))

SEARCHING uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return little_endian(word);
}

SEARCHING int common_length(const struct site *site, unsigned distance)
{
    const uint8_t *here = site->bytes, *there = here - distance;
    int length = 0;
    do {
        uint64_t difference = load_word(here + length) ^ load_word(there + length);
        if (difference)
            return length + __builtin_ctzll(difference) / 8;
        length += WORD;
    } while (length + WORD <= site->longest);
    while (length < site->longest && here[length] == there[length])
        length++;
    return length;
}

/* `word` is at `position`, and `bucket` is what its long hash has now. */
SEARCHING void remember(struct matcher *matcher, int position, uint64_t word, uint64_t bucket)
{
    matcher->tables->by_long_hash[long_hash(word)] = bucket << 16 | (uint16_t)position;
    matcher->tables->by_short_hash[short_hash(word)] = position;
}

SEARCHING void remember_position(struct matcher *matcher, int position)
{
    uint64_t word = load_word(matcher->data + position);
    remember(matcher, position, word, matcher->tables->by_long_hash[long_hash(word)]);
}

/* Hints that the distances from `position` to those in the bucket will be tried, and that searches
 * will soon begin at `position`. A CPU runs ahead by itself. */
SEARCHING void expect_bucket(const struct site *site, int position, uint64_t bucket)
{
    (void)site, (void)position, (void)bucket;
}

SEARCHING void expect_searches(const struct matcher *matcher, int position)
{
    (void)matcher, (void)position;
}

/* May do the searches from `position` on that are misses, and return the position of the next. */
SEARCHING int pass_misses(struct matcher *matcher, int position, int end)
{
    (void)matcher, (void)end;
    return position;
}

/* The middle is whole words. */
SEARCHING void remember_within(struct matcher *matcher, struct remembered part)
{
    for (int position = part.start; position < part.head_end; position++)
        remember_position(matcher, position);
    for (int position = part.head_end; position < part.middle_end; position += WORD) {
        uint64_t last_bytes = load_word(matcher->data + position + WORD - 1);
        for (int i = 0; last_bytes; i++, last_bytes >>= 8)
            if ((uint8_t)last_bytes)
                remember_position(matcher, position + i);
    }
    for (int position = part.tail; position < part.end; position++)
        remember_position(matcher, position);
}

#endif
