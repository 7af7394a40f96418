/* Both passes of a resize, two samples to a lane and a pmaddwd for each half of their weights. The
 * row pass gives each lane a row, so that a vector's samples share their weights as they do in the
 * column pass. Each layer includes it once. */
#ifndef OPS_RESIZE_SIMD_KERNELS_H
#define OPS_RESIZE_SIMD_KERNELS_H

#include "base/simd/pixels.h"
#include "ops/resize/resize.h"

struct half_sums {
    i32v high, low;
};

INLINE struct half_sums begin_sums(void)
{
    return (struct half_sums){splat(1 << (HIGH_BITS - 1)), splat(0)};
}

/* The weights of a result's `pair`-th two samples, counted from its first quad, in every lane. */
INLINE struct half_sums weight_pair(const struct weight_quad *quads, unsigned pair)
{
    int32_t high, low;
    memcpy(&high, quads[pair / 2].high + pair % 2 * 2, sizeof high);
    memcpy(&low, quads[pair / 2].low + pair % 2 * 2, sizeof low);
    return (struct half_sums){splat(high), splat(low)};
}

INLINE void add_pair(struct half_sums *sums, i32v samples, struct half_sums weights, bool wide)
{
    sums->high = dot_add(sums->high, samples, weights.high);
    if (!wide)
        sums->low = dot_add(sums->low, samples, weights.low);
}

/* As finish_resized(), but packing must still clamp bytes. */
INLINE i32v finish_lanes(struct half_sums sums, bool wide)
{
    if (wide)
        return min_lanes(max_lanes(sums.high >> HIGH_BITS, splat(0)), splat(WIDE_MAX));
    return (i32v)(((u32v)sums.high << LOW_BITS) + (u32v)sums.low) >> WEIGHT_BITS;
}

/* The column pass */

/* One vector of a result row from byte `x` on, or the `count` bytes that are left of it. */
INLINE void resize_down(uint8_t *to, const struct view *source, struct interval samples,
                        const struct weight_quad *quads, int x, int count, bool wide)
{
    struct half_sums sums[4] = {begin_sums(), begin_sums(), begin_sums(), begin_sums()};
    int base = samples.first - samples.first % QUAD, last = samples.first + samples.count - 1;
    for (int y = samples.first & ~1; y <= last; y += 2) {
        /* A row outside the samples has no weight, and may not be there. */
        const uint8_t *upper = image_row(&source->image, MAX(y, samples.first) - source->top) + x;
        const uint8_t *lower = image_row(&source->image, MIN(y + 1, last) - source->top) + x;
        i32v a = count < VECTOR_BYTES ? load_part(upper, count) : load_once(upper);
        i32v b = count < VECTOR_BYTES ? load_part(lower, count) : load_once(lower);
        struct half_sums weights = weight_pair(quads, (y - base) / 2U);
        i32v halves[2] = {wide ? zip_low_words(a, b) : (i32v)zip_low_bytes(a, b),
                          wide ? zip_high_words(a, b) : (i32v)zip_high_bytes(a, b)};
        int parts = 4 >> wide;
        UNROLLED
        for (int i = 0; i < parts; i++) {
            i32v pairs = wide    ? halves[i]
                         : i % 2 ? (i32v)zip_high_bytes(halves[i / 2], splat(0))
                                 : (i32v)zip_low_bytes(halves[i / 2], splat(0));
            add_pair(&sums[i], pairs, weights, wide);
        }
    }
    i16v words = pack_lanes(finish_lanes(sums[0], wide), finish_lanes(sums[1], wide));
    i32v result = wide ? (i32v)words
                       : pack_words(words, pack_lanes(finish_lanes(sums[2], wide),
                                                      finish_lanes(sums[3], wide)));
    if (count < VECTOR_BYTES)
        store_part(to + x, result, count);
    else
        store(to + x, result);
}

INLINE void resize_columns(const struct task *task, bool wide)
{
    const struct resize_table *table = resize_table_of(task->node);
    const struct view source = task->source;
    const struct image *destination = &task->destination.image;
    int length = image_row_bytes(destination);
    for (int y = 0, result = task->destination.top; y < destination->height; y++, result++) {
        uint8_t *to = image_row(destination, y);
        struct interval samples = table->samples[result];
        const struct weight_quad *quads = quads_of(table, result);
        if (length < VECTOR_BYTES)
            resize_down(to, &source, samples, quads, 0, length, wide);
        /* The last vector overlaps the one before. */
        for (int x = 0; length >= VECTOR_BYTES && x < length; x += VECTOR_BYTES)
            resize_down(to, &source, samples, quads, MIN(x, length - VECTOR_BYTES), VECTOR_BYTES,
                        wide);
    }
}

KERNEL bool run_columns(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    if (task->source.image.wide)
        resize_columns(task, true);
    else
        resize_columns(task, false);
    return true;
}

/* The row pass */

/* It moves in runs of pixels that are whole groups of 16 bytes in any layout. */
enum { RUN = RESIZE_SOURCE_ALIGNMENT, MAX_RUN_BYTES = RUN * MAX_CHANNELS * 2 };

/* LANES rows of a task. Past its last row they repeat that one. */
struct lane_rows {
    const uint8_t *sources[LANES];
    uint8_t *results[LANES];
    /* For each two pixels from `first` to `end`, counted in the picture, a vector for each channel.
     */
    i32v *pairs;
    int first, end, capacity;
};

/* The `index`-th sample of a run, and the one a pixel further on, as the words of each lane. */
INLINE i32v sample_pairs(const i32v *columns, int index, int channels, bool wide)
{
    i32v own_bytes = (lane_numbers() & 3) * 4, pairs = {0};
    UNROLLED
    for (int word = 0; word < 2; word++) {
        int at = (index + word * channels) << wide;
        i32v from = own_bytes + at % 4;
        u32v indices = (u32v)(from | (wide ? from + 1 : splat(NO_BYTE)) << 8) << 16 * word;
        pairs |= shuffle_bytes(columns[at / 4], (i32v)(indices | 0x8080U << 16 * !word));
    }
    return pairs;
}

INLINE void pair_run(i32v *pairs, const uint8_t *const *rows, ptrdiff_t offset, int channels,
                     bool wide)
{
    i32v columns[MAX_RUN_BYTES / 4];
    int groups = channels << wide;
    UNROLLED
    for (int group = 0; group < groups; group++)
        load_columns(columns + 4 * group, rows, offset + 16 * group, 4);
    UNROLLED
    for (int pair = 0; pair < RUN / 2; pair++) {
        UNROLLED
        for (int c = 0; c < channels; c++)
            *pairs++ = sample_pairs(columns, 2 * pair * channels + c, channels, wide);
    }
}

/* Slides the pairs on until they hold `samples`. */
INLINE void load_pairs(struct lane_rows *rows, const struct view *source, struct interval samples,
                       int channels, bool wide)
{
    enum { PREFETCH_BYTES = 192 };
    int end = samples.first + samples.count, pixel_bytes = channels << wide;
    if (ROUND_UP(end, RUN) - rows->first > rows->capacity) {
        int first = samples.first / RUN * RUN, kept = MAX(rows->end - first, 0);
        if (kept)
            memmove(rows->pairs, rows->pairs + (first - rows->first) / 2 * channels,
                    kept / 2 * channels * sizeof(i32v));
        rows->first = first;
        rows->end = first + kept;
    }
    for (; rows->end < end; rows->end += RUN) {
        int x = rows->end - source->left, left = source->image.width - x;
        const uint8_t *const *from = rows->sources, *padded_rows[LANES];
        uint8_t padded[LANES][MAX_RUN_BYTES];
        ptrdiff_t offset = x * pixel_bytes;
        if (left < RUN) {
            memset(padded, 0, sizeof padded);
            for (int i = 0; i < LANES; i++)
                padded_rows[i] = memcpy(padded[i], from[i] + offset, left * pixel_bytes);
            from = padded_rows;
            offset = 0;
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            __builtin_prefetch(from[i] + offset + PREFETCH_BYTES);
        pair_run(rows->pairs + (rows->end - rows->first) / 2 * channels, from, offset, channels,
                 wide);
    }
}

INLINE void resize_across(i32v *results, const struct lane_rows *rows, struct interval samples,
                          const struct weight_quad *quads, int channels, bool wide)
{
    struct half_sums sums[MAX_CHANNELS] = {begin_sums(), begin_sums(), begin_sums(), begin_sums()};
    unsigned skipped = samples.first & (QUAD - 1), end = (skipped + samples.count + 1) / 2;
    const i32v *pairs = rows->pairs + (samples.first - rows->first) / 2U * channels;
    for (unsigned pair = skipped / 2; pair < end; pair++, pairs += channels) {
        struct half_sums weights = weight_pair(quads, pair);
        UNROLLED
        for (int c = 0; c < channels; c++)
            add_pair(&sums[c], load_once(&pairs[c]), weights, wide);
    }
    UNROLLED
    for (int c = 0; c < channels; c++)
        results[c] = finish_lanes(sums[c], wide);
}

/* Writes a run to `offset` in each row. `results` has a vector for each of its samples. */
INLINE void store_run(uint8_t *const *rows, ptrdiff_t offset, const i32v *results, int channels,
                      bool wide)
{
    i32v by_lane = (lane_numbers() & 3) * 0x01010101 + 0x0c080400;
    for (int group = 0; group < channels << wide; group++) {
        i32v columns[4];
        UNROLLED
        for (int i = 0; i < 4; i++, results += wide ? 2 : 4)
            columns[i] = wide ? results[0] | results[1] << 16
                              : shuffle_bytes(pack_words(pack_lanes(results[0], results[1]),
                                                         pack_lanes(results[2], results[3])),
                                              by_lane);
        store_columns(rows, offset + 16 * group, columns);
    }
}

INLINE void resize_lane_rows(struct lane_rows *rows, const struct task *task, int channels,
                             bool wide)
{
    const struct resize_table table = *resize_table_of(task->node);
    int width = task->destination.image.width, pixel_bytes = channels << wide;
    i32v results[RUN * MAX_CHANNELS] = {0};
    for (int x = 0; x < width; x += RUN) {
        int count = MIN(RUN, width - x), first = task->destination.left + x;
        for (int i = 0; i < count; i++) {
            struct interval samples = table.samples[first + i];
            if (samples.first + samples.count > rows->end)
                load_pairs(rows, &task->source, samples, channels, wide);
            resize_across(results + i * channels, rows, samples, quads_of(&table, first + i),
                          channels, wide);
        }
        uint8_t padded[LANES][MAX_RUN_BYTES], *padded_rows[LANES];
        for (int i = 0; count < RUN && i < LANES; i++)
            padded_rows[i] = padded[i];
        store_run(count < RUN ? padded_rows : rows->results, count < RUN ? 0 : x * pixel_bytes,
                  results, channels, wide);
        for (int i = 0; count < RUN && i < LANES; i++)
            memcpy(rows->results[i] + x * pixel_bytes, padded[i], count * pixel_bytes);
    }
}

INLINE void resize_in_layout(struct lane_rows *rows, const struct task *task, bool wide)
{
    int channels = layout_channels(task->source.image.layout);
    if (channels == 1)
        resize_lane_rows(rows, task, 1, wide);
    else if (channels == 2)
        resize_lane_rows(rows, task, 2, wide);
    else if (channels == 3)
        resize_lane_rows(rows, task, 3, wide);
    else
        resize_lane_rows(rows, task, 4, wide);
}

KERNEL bool run_rows(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    /* Sliding copies a result's samples once in this many pixels, which still fit a first cache. */
    enum { SLIDE = 8 * RUN };
    const struct image *source = &task->source.image, *destination = &task->destination.image;
    int longest = ROUND_UP(QUAD * resize_table_of(task->node)->quads_each, RUN) + RUN;
    struct lane_rows rows = {.capacity = longest + MAX(longest / 2 / RUN * RUN, SLIDE)};
    size_t vectors = (size_t)rows.capacity / 2 * layout_channels(source->layout);
    if (!buffer_reserve(&queue->scratch, vectors * sizeof(i32v), error))
        return false;
    rows.pairs = queue->scratch.data;
    for (int top = 0; top < source->height; top += LANES) {
        for (int i = 0; i < LANES; i++) {
            rows.sources[i] = image_row(source, MIN(top + i, source->height - 1));
            rows.results[i] = image_row(destination, MIN(top + i, source->height - 1));
        }
        rows.first = rows.end = task->source.left;
        if (source->wide)
            resize_in_layout(&rows, task, true);
        else
            resize_in_layout(&rows, task, false);
    }
    return true;
}

/* The two passes take about as long. */
static double cost(const struct node *node)
{
    double per_vector = 0.3, per_tap = 0.52;
    return (per_vector + per_tap * resize_taps(node)) / LANES * NANOSECONDS;
}

#endif
