#include "ops/convolve/simd/strip.h"

#include <limits.h>
#include <string.h>

enum {
    CACHED_BYTES = 512 << 10, /* a common second-level cache; batches of rows soften a smaller */
    MIN_STRIP_SAMPLES = 256,  /* below which the work for each line outweighs cache misses */
};

struct extent plan_extent(const struct convolve_plan *plan)
{
    struct extent extent = {INT_MAX, INT_MIN, INT_MAX, INT_MIN};
    for (int t = 0; t < plan->term_count; t++) {
        const struct term *term = &plan->terms[t];
        extent.left = MIN(extent.left, term->row.first);
        extent.right = MAX(extent.right, term->row.first + term->row.count - 1);
        extent.top = MIN(extent.top, term->column.first);
        extent.bottom = MAX(extent.bottom, term->column.first + term->column.count - 1);
    }
    return extent;
}

struct column_strip strip_first(const struct convolve_task *task, struct extent extent, int rows)
{
    int samples = MAX(CACHED_BYTES / (int)sizeof(sample_pair) / rows, MIN_STRIP_SAMPLES);
    int count = DIVIDE_UP(image_row_bytes(&task->source), samples);
    int share = ROUND_UP(DIVIDE_UP(task->source.width, count), SIMD_BLOCK);
    return (struct column_strip){.task = task,
                                 .width = MIN(share, task->source.width),
                                 .left = extent.left,
                                 .spread = extent.right - extent.left};
}

bool strip_next(struct column_strip *strip)
{
    strip->x += strip->width;
    strip->width = MIN(strip->width, strip->task->source.width - strip->x);
    return strip->width > 0;
}

int strip_samples(const struct column_strip *strip)
{
    return strip->width * strip->task->plan->rule.channels;
}

/* Repeats the `period` bytes before `end` until they are followed by `size` more. */
static uint8_t *repeat_bytes(uint8_t *end, size_t period, size_t size)
{
    const uint8_t *start = end - period;
    while (size > 0) {
        size_t step = MIN(size, (size_t)(end - start));
        memcpy(end, start, step);
        end += step;
        size -= step;
    }
    return end;
}

/* Pixels `from` to `to` - 1, all beyond one edge. `row` is NULL for the constant. */
static uint8_t *copy_border(const struct convolve_task *task, const uint8_t *row, int from, int to,
                            uint8_t *line)
{
    enum { FEW_PIXELS = 8 }; /* which are quicker to copy one by one */
    const struct convolve_plan *plan = task->plan;
    int channels = plan->rule.channels;
    bool is_flat = !row || plan->border == BORDER_REPLICATE || plan->border == BORDER_CONSTANT;
    int count = is_flat ? MIN(to - from, FEW_PIXELS) : to - from;
    for (int x = from; x < from + count; x++) {
        int index = row ? border_index(plan->border, x, task->source.width) : -1;
        const uint8_t *pixel = index < 0 ? plan->outside : row + index * channels;
        for (int c = 0; c < channels; c++)
            *line++ = pixel[c];
    }
    return repeat_bytes(line, (size_t)count * channels, (size_t)(to - from - count) * channels);
}

const uint8_t *strip_line(const struct column_strip *strip, int y, int overread, uint8_t *spare)
{
    const struct convolve_task *task = strip->task;
    int channels = task->plan->rule.channels;
    int from = strip->x + strip->left;
    int to = from + strip->width + strip->spread;
    int index = border_index(task->plan->border, y, task->source.height);
    const uint8_t *row = index < 0 ? NULL : image_row(&task->source, index);
    if (row && from >= 0 && (task->source.width - to) * channels >= overread)
        return row + from * channels;

    uint8_t *end = spare;
    int inside_from = MAX(from, 0);
    int inside_to = MIN(to, task->source.width);
    if (row && inside_from < inside_to) {
        size_t size = (size_t)(inside_to - inside_from) * channels;
        end = copy_border(task, row, from, inside_from, end);
        memcpy(end, row + inside_from * channels, size);
        end += size;
        from = inside_to;
    }
    copy_border(task, row, from, to, end);
    return spare;
}

const uint8_t *strip_nearest_row(const struct column_strip *strip, int y)
{
    const struct convolve_task *task = strip->task;
    return image_row(&task->source, clamp_to(y, task->source.height - 1)) +
           strip->x * task->plan->rule.channels;
}

struct result_rows strip_target(const struct column_strip *strip, int y, int rows)
{
    const struct convolve_task *task = strip->task;
    return (struct result_rows){
        .plan = task->plan,
        .source = strip_nearest_row(strip, task->first_row + y),
        .destination = image_row(&task->destination, y) + strip->x * task->plan->rule.channels,
        .source_stride = task->source.stride,
        .destination_stride = task->destination.stride,
        .samples = strip_samples(strip),
        .rows = rows,
    };
}

void *arena_take(struct arena *arena, size_t count, size_t size)
{
    void *part = arena->memory ? arena->memory + arena->used : NULL;
    arena->used += ROUND_UP(count * size, BUFFER_ALIGNMENT);
    return part;
}

struct pairer pairer_place(const struct simd_kernels *kernels, const struct column_strip *strip,
                           struct arena *arena)
{
    int samples = (strip->width + strip->spread) * strip->task->plan->rule.channels;
    struct pairer pairer = {kernels, .capacity = ROUND_UP(samples, SIMD_BLOCK) + SIMD_SLACK};
    pairer.bytes = arena_take(arena, pairer.capacity, sizeof *pairer.bytes);
    pairer.words = arena_take(arena, pairer.capacity, sizeof *pairer.words);
    if (arena->memory)
        memset(pairer.bytes, 0, pairer.capacity);
    return pairer;
}

/* In three parts, so that only the two near the image's edges need copying first. Each begins a
 * whole number of blocks into the line, and overwrites what the last left beyond its end. */
void pairer_load(const struct pairer *pairer, const struct column_strip *strip, int y,
                 sample_pair *line)
{
    const struct convolve_task *task = strip->task;
    int channels = task->plan->rule.channels;
    int start = strip->x + strip->left, length = strip->width + strip->spread;
    int inside_from = ROUND_UP(MAX(-start, 0), SIMD_BLOCK);
    int inside_to = (task->source.width - start - 1 - SIMD_SLACK / channels) & -SIMD_BLOCK;
    const int ends[] = {inside_from, inside_to, length};
    for (int i = 0, at = 0; at < length; i++) {
        int end = MIN(ends[i], length);
        if (end <= at)
            continue;
        struct column_strip part = {task, .x = start + at, .width = end - at,
                                    .spread = pairer->makes_quads ? QUAD_TAPS - 1 : 1};
        const uint8_t *bytes =
            strip_line(&part, y, SIMD_SLACK - part.spread * channels, pairer->bytes);
        if (pairer->makes_quads)
            pairer->kernels->group_quads(task->plan, bytes, strip_samples(&part),
                                         line + at * channels);
        else
            pairer->kernels->pair_samples(task->plan, bytes, strip_samples(&part), pairer->words,
                                          line + at * channels);
        at = end;
    }
    /* The last block's spare lanes must hold samples too, or their sums could overflow. */
    memset(line + length * channels, 0, SIMD_BLOCK * sizeof *line);
}

sample_pair tap_pair(const struct taps *taps, int offset)
{
    uint32_t low = (uint16_t)taps_at(taps, offset), high = (uint16_t)taps_at(taps, offset + 1);
    return (sample_pair)(low | high << 16);
}

struct row_taps row_taps_place(const struct taps *taps, const struct column_strip *strip,
                               struct arena *arena)
{
    struct row_taps row = {
        .count = DIVIDE_UP(taps->count, 2),
        .offset = (taps->first - strip->left) * strip->task->plan->rule.channels,
    };
    row.pairs = arena_take(arena, row.count, sizeof *row.pairs);
    for (int i = 0; arena->memory && i < row.count; i++)
        row.pairs[i] = tap_pair(taps, taps->first + 2 * i);
    return row;
}

/* What is left of a tap beside its low byte taken as signed. */
static int high_byte(int tap)
{
    return (tap + 128) >> 8;
}

bool plan_suits_quads(const struct convolve_plan *plan)
{
    enum { LEAST_RADIUS = 5 };
    for (const struct term *term = plan->terms; term < plan->terms + plan->term_count; term++)
        for (int i = 0; i < term->row.count; i++)
            if (high_byte(term->row.values[i]) > INT8_MAX)
                return false;
    return !rule_is_wide(&plan->rule) && plan->radius_x >= LEAST_RADIUS;
}

struct row_taps row_quads_place(const struct taps *taps, const struct column_strip *strip,
                                struct arena *arena)
{
    struct row_taps row = {
        .count = DIVIDE_UP(taps->count, QUAD_TAPS),
        .offset = (taps->first - strip->left) * strip->task->plan->rule.channels,
    };
    row.pairs = arena_take(arena, 2 * row.count, sizeof *row.pairs);
    for (int quad = 0; arena->memory && quad < row.count; quad++) {
        uint32_t low = 0, high = 0;
        for (int i = 0; i < QUAD_TAPS; i++) {
            int tap = taps_at(taps, taps->first + quad * QUAD_TAPS + i);
            low |= (uint32_t)(uint8_t)tap << 8 * i;
            high |= (uint32_t)(uint8_t)high_byte(tap) << 8 * i;
        }
        row.pairs[2 * quad] = (sample_pair)low;
        row.pairs[2 * quad + 1] = (sample_pair)high;
        row.first_high = high && !row.end_high ? quad : row.first_high;
        row.end_high = high ? quad + 1 : row.end_high;
    }
    return row;
}
