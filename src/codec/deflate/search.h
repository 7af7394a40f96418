/* The search for matches, which defines the default PNG's bytes for C and CUDA alike. Include first
 * either serial.h or kernels/png/lanes.h, which compare bytes and fill the tables. */
#ifndef CODEC_DEFLATE_SEARCH_H
#define CODEC_DEFLATE_SEARCH_H

SEARCHING rating try_distance(const struct site *site, unsigned distance, rating best)
{
    distance = usable_distance(site, distance);
    rating rated = rate(common_length(site, distance), distance);
    return MAX(rated, best);
}

/* In flat art most words are zeros, and tell nothing of how far a match will go. A longer match
 * must also hold the word in which the best one fails, so that word is looked up. */
SEARCHING rating lengthen(const struct matcher *matcher, const struct site *site, rating best)
{
    rating before = 0;
    for (int round = 0; round < THOROUGH_ROUNDS && best != before; round++) {
        before = best;
        if (rated_length(best) == site->longest)
            break;
        int offset = rated_length(best) + 1 - WORD;
        uint64_t bucket = matcher->tables->by_long_hash[long_hash(load_word(site->bytes + offset))];
        expect_bucket(site, site->position + offset, bucket);
        for (; bucket; bucket >>= 16)
            best = try_distance(site, (uint16_t)(site->position + offset - bucket), best);
    }
    return best;
}

/* A word must remain at `position`, and a byte precede it. */
SEARCHING struct match search(struct matcher *matcher, int position, bool thorough)
{
    const struct site site = site_at(matcher, position);
    uint64_t word = load_word(site.bytes), bucket = matcher->tables->by_long_hash[long_hash(word)];
    uint16_t similar = matcher->tables->by_short_hash[short_hash(word)];
    expect_bucket(&site, position, bucket);
    remember(matcher, position, word, bucket);
    matcher->searches++;

    rating best = try_distance(&site, (uint16_t)(position - bucket), 0);
    best = try_distance(&site, (uint16_t)(position - similar), best);
    best = try_distance(&site, matcher->last_distance, best);
    if (rated_length(best) < MIN_MATCH)
        return rated_match(UINT16_MAX);
    if (rated_length(best) >= WORD) {
        best = try_distance(&site, 1, best);
        if (rated_length(best) < site.longest) {
            best = try_distance(&site, (uint16_t)(position - (bucket >> 16)), best);
            best = try_distance(&site, matcher->row_size, best);
        }
        if (thorough)
            best = lengthen(matcher, &site, best);
    }
    struct match match = rated_match(best);
    match.gain = gain_of(matcher, word, match);
    return match;
}

/* The ends of a match, and if `thorough` what lies between them. */
SEARCHING struct remembered worth_remembering(int start, int end, bool thorough)
{
    enum { HEAD = 2 };
    int head_end = MAX(MIN(start + HEAD, end), start), tail = end - (thorough ? 4 * WORD : WORD);
    int middle_end = head_end + (thorough ? MAX(tail - head_end - 1, 0) / WORD * WORD : 0);
    struct remembered part = {start, head_end, middle_end, MAX(middle_end, tail), end};
    return part;
}

/* Makes the sequence that ends with a match, which may well begin before it was noticed. */
SEARCHING struct sequence take_match(struct matcher *matcher, int position, struct match match)
{
    const uint8_t *data = matcher->data;
    int earliest = MAX(MAX(matcher->covered, match.distance), position + match.length - MAX_MATCH);
    int start = position;
    while (start > earliest && data[start - 1] == data[start - 1 - match.distance])
        start--;
    struct sequence sequence = {(uint32_t)start, (uint16_t)(position + match.length - start),
                                (uint16_t)match.distance};
    matcher->covered = position + match.length;
    matcher->last_distance = match.distance;
    if (match.length >= LONG_MATCH && matcher->misses > 0)
        matcher->misses /= 2;
    matcher->misses = MAX(matcher->misses - match.gain / 2, -WARM_UP_SEARCHES);
    return sequence;
}

/* A block's last sequence: the literals up to `position`, or all if too few are left to search. */
SEARCHING struct sequence take_rest(struct matcher *matcher, int position)
{
    matcher->covered = position < matcher->size - WORD ? position : matcher->size;
    struct sequence sequence = {(uint32_t)matcher->covered, 0, 0};
    return sequence;
}

/* Finds the next block's sequences, at most BLOCK_SEQUENCES + 1, and returns their number. */
SEARCHING int match_block(struct matcher *matcher, struct sequence *sequences)
{
    int position = MAX(matcher->covered, 1), search_end = matcher->size - WORD;
    int block_end = matcher->covered + BLOCK_LITERALS, count = 0;
    while (position < MIN(search_end, block_end) && count < BLOCK_SEQUENCES) {
        bool thorough = matcher->searches < position / THOROUGH_SPACING;
        struct match match = search(matcher, position, thorough);
        if (is_miss(match, matcher->misses)) {
            position += 1 + skip_after(matcher->misses);
            matcher->misses = MIN(matcher->misses + 1, (int)MAX_MISSES);
            position = pass_misses(matcher, position, MIN(search_end, block_end));
            continue;
        }
        expect_searches(matcher, position + match.length);
        int unseen = position + 1;
        if (thorough && match.length < MAX_MATCH) {
            struct match next = search(matcher, unseen++, true);
            if (next.length > match.length + 1) {
                match = next;
                position++;
            }
        }
        struct sequence sequence = take_match(matcher, position, match);
        sequences[count++] = sequence;
        block_end += sequence.length;
        position = matcher->covered;
        remember_within(matcher, worth_remembering(unseen, MIN(position, search_end), thorough));
    }
    sequences[count] = take_rest(matcher, position);
    return count + 1;
}

#endif
