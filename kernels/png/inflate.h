/* Inflates one stream with many threads. Blocks are found by their headers, and within a block a
 * thread that starts at a wrong bit soon falls into step. Nothing is trusted until it has been
 * reached from the stream's first bit. */
#ifndef KERNELS_PNG_INFLATE_H
#define KERNELS_PNG_INFLATE_H

#include "kernels/png/codes.h"

/* Gathers a thread's places in aligned groups of eight. It shares its first and last with others.
 */
struct place_writer {
    uint16_t *places;
    uint32_t first, next;
    struct sixteen_bytes group, first_group;
    bool reaches_too_far;
};

/* Puts as many copies of `place` as the group has room for, up to `most`, and returns their number.
 */
ON_DEVICE uint32_t put_places(struct place_writer *writer, uint32_t place, uint32_t most)
{
    uint32_t used = writer->next % THREAD_PLACES, count = MIN(most, THREAD_PLACES - used),
             two = place * 0x10001;
    uint64_t four = (uint64_t)two << 32 | two, rest = UINT64_MAX << used % 4 * 16;
    uint64_t low = used < 4 ? rest : 0, high = used < 4 ? UINT64_MAX : rest;
    writer->group.low = (writer->group.low & ~low) | (four & low);
    writer->group.high = (writer->group.high & ~high) | (four & high);
    writer->next += count;
    if (writer->next % THREAD_PLACES != 0)
        return count;
    if (writer->next - writer->first >= THREAD_PLACES)
        store_sixteen(writer->places + writer->next - THREAD_PLACES, writer->group);
    else
        writer->first_group = writer->group;
    return count;
}

/* A literal has a `distance` of 0. Where a match overlaps itself, any multiple of the distance will
 * do that reaches no further than the first copy does. Large ones keep chains short. */
ON_DEVICE void put_symbol(struct place_writer *writer, uint32_t literal, uint32_t length,
                          uint32_t distance)
{
    writer->reaches_too_far |= distance > writer->next;
    for (uint32_t done = 0, back = distance; done < length;
         back *= 2 * back <= done + distance ? 2 : 1)
        done += put_places(writer, distance ? FIRST_COPY - 1 + back : literal, length - done);
}

ON_DEVICE void store_some(uint16_t *places, struct sixteen_bytes group, uint32_t first,
                          uint32_t end)
{
    for (uint32_t at = first; at < end; at++)
        places[at] = (uint16_t)((at % THREAD_PLACES < 4 ? group.low : group.high) >> at % 4 * 16);
}

ON_DEVICE void store_shared_groups(const struct place_writer *writer)
{
    uint32_t last_group = writer->next / THREAD_PLACES * THREAD_PLACES;
    store_some(writer->places, writer->first_group, writer->first,
               MIN(ROUND_UP(writer->first, THREAD_PLACES), last_group));
    store_some(writer->places, writer->group, MAX(last_group, writer->first), writer->next);
}

/* Added to the bit at which a span ends. */
enum { BLOCK_ENDED = 1 << 30, CODE_BROKEN = 1 << 29, STOPPED = BLOCK_ENDED | CODE_BROKEN };

/* Decodes the symbols that begin before `stop`, and returns the bit after them. Adds their bytes to
 * `size`, or if there is a `writer`, gives them to that. */
ON_DEVICE uint32_t decode_span(const struct block_codes *codes, const uint32_t *words, uint32_t bit,
                               uint32_t stop, uint32_t *size, struct place_writer *writer)
{
    while (bit < stop) {
        uint32_t next = peek(words, bit), entry = literal_entry(codes, next), symbol = entry >> 4;
        bit += entry & 15;
        uint32_t length = 1, distance = 0;
        if (symbol >= END_OF_BLOCK) {
            if (symbol == END_OF_BLOCK || symbol > LONGEST_LENGTH)
                return bit | (symbol == END_OF_BLOCK ? BLOCK_ENDED : CODE_BROKEN);
            length = symbol == LONGEST_LENGTH
                         ? (uint32_t)MAX_MATCH
                         : 3 + join_token(symbol - FIRST_LENGTH, 2, next >> (entry & 15), &bit);
            next = peek(words, bit);
            entry = distance_entry(codes, next);
            bit += entry & 15;
            if (entry >> 4 >= DISTANCE_SYMBOLS)
                return bit | CODE_BROKEN;
            distance = 1 + join_token(entry >> 4, 1, next >> (entry & 15), &bit);
        }
        if (writer)
            put_symbol(writer, symbol, length, distance);
        *size += length;
    }
    return bit;
}

/* A section's bits, and those of a last symbol that begins in it. */
enum { SECTION_WORDS = SECTION_BITS / 32 + 4 };

ON_DEVICE void load_words(uint32_t *words, const struct png_decoding *decoding, uint32_t bit,
                          uint32_t count)
{
    count = MIN(count, (uint32_t)(decoding->base.packed_size / 4) - bit / 32);
    EACH_THREAD (thread)
        for (uint32_t i = thread; i < count; i += PNG_THREADS)
            words[i] = READ_ONLY(stream_words(decoding) + bit / 32 + i);
}

struct survey {
    struct block_codes codes;
    uint32_t words[SECTION_WORDS];
    uint32_t starts[PNG_THREADS], ends[PNG_THREADS], sizes[PNG_THREADS];
    uint8_t is_stale[PNG_THREADS], table[HEADER_TABLE_SIZE];
    uint32_t first_stale, first_stopped, after_header, section, first_span;
};

/* How far a thread block has come in its stretch. It is the same in every thread. */
struct progress {
    uint32_t stretch, bit, size;
    int patience; /* falls with each round of work, so that no stretch takes long */
};

/* A thread begins this far before its span, to be in step by then. */
enum { RUN_UP_BITS = 128 };

ON_DEVICE uint32_t guess_start(const struct survey *survey, int thread)
{
    uint32_t own = thread * SPAN_BITS, unused = 0;
    uint32_t start =
        decode_span(&survey->codes, survey->words, own - RUN_UP_BITS, own, &unused, NULL);
    return start & STOPPED ? own : start;
}

/* Decodes spans until each begins where the one before ends. Returns their number. */
ON_DEVICE int settle_spans(struct survey *survey, int count, struct progress *progress)
{
    EACH_THREAD (thread) {
        survey->is_stale[thread] = thread < count;
        if (thread < count)
            survey->starts[thread] = thread ? guess_start(survey, thread) : progress->bit % 32;
    }
    for (;; progress->patience--) {
        barrier();
        EACH_THREAD (thread) {
            uint32_t size = 0;
            if (survey->is_stale[thread]) {
                survey->ends[thread] =
                    decode_span(&survey->codes, survey->words, survey->starts[thread],
                                (thread + 1) * SPAN_BITS, &size, NULL);
                survey->sizes[thread] = size;
            }
            if (thread == 0) {
                survey->first_stale = count;
                survey->first_stopped = count - 1;
            }
        }
        barrier();
        EACH_THREAD (thread) {
            uint32_t before =
                thread > 0 && thread < count ? survey->ends[thread - 1] : (uint32_t)STOPPED;
            survey->is_stale[thread] = !(before & STOPPED) && before != survey->starts[thread];
            if (survey->is_stale[thread]) {
                survey->starts[thread] = before;
                atomic_min(&survey->first_stale, thread);
            }
            if (thread < count && survey->ends[thread] & STOPPED)
                atomic_min(&survey->first_stopped, thread);
        }
        barrier();
        if (survey->first_stale > survey->first_stopped)
            return (int)survey->first_stopped + 1;
    }
}

/* Empty blocks take time though no room, so they have a limit too. A flush makes up to two. */
ON_DEVICE bool note_nothing(struct png_decoding *decoding, struct survey *survey)
{
    EACH_THREAD (thread)
        if (thread == 0)
            survey->section = atomic_add(&decoding->empty_count, 1);
    barrier();
    bool is_allowed = survey->section < 3 * decoding->most_sections;
    barrier();
    return is_allowed;
}

/* Notes what lies from the bit of `progress` to `end`, and moves on. False if there is no room. */
ON_DEVICE bool note_section(struct png_decoding *decoding, struct survey *survey,
                            struct progress *progress, uint32_t end, uint32_t size, int spans)
{
    struct progress at = *progress;
    progress->bit = end;
    progress->size += size;
    if (end > decoding->bits || progress->size > decoding->filtered_size)
        return false;
    if (size == 0)
        return note_nothing(decoding, survey);
    EACH_THREAD (thread) {
        if (thread == 0) {
            survey->first_span = atomic_add(&decoding->span_count, spans);
            bool fits = survey->first_span + spans <= decoding->most_spans;
            survey->section = fits ? atomic_add(&decoding->section_count, 1) : NOWHERE;
        }
    }
    barrier();
    uint32_t index = survey->section, first_span = survey->first_span;
    EACH_THREAD (thread) {
        if (index >= decoding->most_sections)
            continue;
        struct section *section = &decoding->sections[index];
        if (thread == 0) {
            section->stretch = at.stretch, section->offset = at.size;
            section->start = at.bit, section->end = end;
            section->first_span = first_span, section->span_count = spans;
        }
        for (int i = thread; spans && i < ALL_CODES; i += PNG_THREADS)
            section->lengths[i] = survey->codes.lengths[i];
        if (thread < spans) {
            struct span span = {survey->starts[thread], survey->sizes[thread]};
            decoding->spans[first_span + thread] = span;
        }
    }
    barrier();
    return index < decoding->most_sections;
}

ON_DEVICE bool survey_symbols(struct png_decoding *decoding, struct survey *survey,
                              struct progress *progress)
{
    for (uint32_t end = 0; !(end & STOPPED);) {
        uint32_t base = progress->bit / 32 * 32;
        if (progress->bit >= decoding->bits || --progress->patience < 0)
            return false;
        load_words(survey->words, decoding, base, SECTION_WORDS);
        barrier();
        int spans = settle_spans(
            survey, (int)MIN(DIVIDE_UP(decoding->bits - base, SPAN_BITS), (uint32_t)PNG_THREADS),
            progress);
        end = survey->ends[spans - 1];
        EACH_THREAD (thread)
            if (thread >= spans)
                survey->sizes[thread] = 0;
        uint32_t size = prefix_sum(survey->sizes);
        if (end & CODE_BROKEN ||
            !note_section(decoding, survey, progress, base + (end & ~STOPPED), size, spans))
            return false;
    }
    return true;
}

ON_DEVICE bool survey_block(struct png_decoding *decoding, struct survey *survey,
                            struct progress *progress, uint32_t type)
{
    enum { HEADER_ROUNDS = 4 };
    if (type == STORED_BLOCK) {
        uint32_t sizes = peek(stream_words(decoding), ROUND_UP(progress->bit, 8)),
                 size = sizes & 0xffff;
        progress->bit = ROUND_UP(progress->bit, 8) + 32;
        return size == ~sizes >> 16 &&
               note_section(decoding, survey, progress, progress->bit + 8 * size, size, 0);
    }
    progress->patience -= HEADER_ROUNDS;
    load_words(survey->words, decoding, progress->bit, STREAM_PADDING / 4);
    EACH_THREAD (thread)
        for (int i = thread; i < ALL_CODES; i += PNG_THREADS)
            survey->codes.lengths[i] = type == FIXED_BLOCK ? fixed_length(i) : 0;
    barrier();
    if (type != FIXED_BLOCK) {
        EACH_THREAD (thread)
            if (thread == 0)
                survey->after_header = type == DYNAMIC_BLOCK
                                           ? read_codes(survey->words, progress->bit % 32,
                                                        survey->table, survey->codes.lengths)
                                           : 0;
        barrier();
        if (survey->after_header == 0)
            return false;
        progress->bit = progress->bit / 32 * 32 + survey->after_header;
    }
    build_codes(&survey->codes);
    return survey_symbols(decoding, survey, progress);
}

/* Goes on until a block ends on another stretch's start, so a false one is passed over. */
ON_DEVICE void survey_stretch(struct png_decoding *decoding, uint32_t index)
{
    enum { MOST_ROUNDS = 50000 }; /* some tenths of a second */
    SHARED struct survey survey;
    struct progress progress = {index, decoding->stretches[index].start, 0, MOST_ROUNDS};
    uint32_t next = NOWHERE;
    while (next == NOWHERE && progress.bit < decoding->bits && --progress.patience > 0) {
        uint32_t header = peek(stream_words(decoding), progress.bit);
        progress.bit += 3;
        if (!survey_block(decoding, &survey, &progress, header >> 1 & 3))
            return;
        uint32_t reached = progress.bit / STRETCH_BITS;
        if (header & 1 && ROUND_UP(progress.bit, 8) != decoding->bits)
            return;
        if (header & 1)
            next = decoding->stretch_count;
        else if (reached < decoding->stretch_count &&
                 decoding->stretches[reached].start == progress.bit)
            next = reached;
    }
    EACH_THREAD (thread)
        if (thread == 0)
            decoding->stretches[index].size = progress.size, decoding->stretches[index].next = next;
}

/* For one thread. */
ON_DEVICE void link_stretches(struct png_decoding *decoding)
{
    uint32_t index = 0, offset = 0;
    while (index < decoding->stretch_count && offset <= decoding->filtered_size) {
        struct stretch *stretch = &decoding->stretches[index];
        stretch->offset = offset;
        offset += stretch->size;
        index = stretch->next;
    }
    decoding->is_linked = index == decoding->stretch_count && offset == decoding->filtered_size;
    decoding->base.verdict->is_irregular = !decoding->is_linked;
}

ON_DEVICE void place_span(const struct png_decoding *decoding, const struct section *section,
                          const struct block_codes *codes, const uint32_t *words, uint32_t offset,
                          uint32_t index)
{
    const struct span *span = &decoding->spans[section->first_span + index];
    uint32_t stop =
        index + 1 < section->span_count ? span[1].start : section->end - section->start / 32 * 32;
    uint32_t first = offset + span->offset, unused = 0;
    struct place_writer writer = {decoding->places, first, first, {0, 0}, {0, 0}, false};
    decode_span(codes, words, span->start, stop, &unused, &writer);
    store_shared_groups(&writer);
    if (writer.reaches_too_far)
        decoding->base.verdict->is_irregular = true;
}

/* Takes every `step`-th section from `first` on. They decode as in the survey, which has shown that
 * their places are exactly the picture's. */
ON_DEVICE void place_sections(const struct png_decoding *decoding, uint32_t first, uint32_t step)
{
    SHARED struct block_codes codes;
    SHARED uint32_t words[SECTION_WORDS];
    for (uint32_t i = first; i < MIN(decoding->section_count, decoding->most_sections); i += step) {
        const struct section *section = &decoding->sections[i];
        if (decoding->stretches[section->stretch].offset == NOWHERE)
            continue;
        uint32_t offset = decoding->stretches[section->stretch].offset + section->offset;
        if (section->span_count == 0) {
            EACH_THREAD (thread)
                for (uint32_t at = thread; at < (section->end - section->start) / 8;
                     at += PNG_THREADS)
                    decoding->places[offset + at] = decoding->base.packed[section->start / 8 + at];
            continue;
        }
        load_words(words, decoding, section->start, section->span_count * SPAN_WORDS + 4);
        EACH_THREAD (thread)
            for (int at = thread; at < ALL_CODES; at += PNG_THREADS)
                codes.lengths[at] = section->lengths[at];
        build_codes(&codes);
        EACH_THREAD (thread)
            if (thread < (int)section->span_count)
                place_span(decoding, section, &codes, words, offset, thread);
        barrier();
    }
}

#endif
