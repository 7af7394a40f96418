/* Tables with a sample in each byte, and luma and CLAHE with a pixel in each lane. Each layer
 * includes it once. */
#ifndef OPS_TONE_SIMD_KERNELS_H
#define OPS_TONE_SIMD_KERNELS_H

#include "base/simd/pixels.h"
#include "ops/tone/statistic.h"

enum { PIECE = 16, PIECES = LEVELS / PIECE, HALF_PIECES = PIECES / 2 };

/* Those of an index that a shuffle is given. x86 itself ignores the ones between. */
#ifdef __x86_64__
enum { INDEX_BITS = 0xFF };
#else
enum { INDEX_BITS = NO_BYTE | (PIECE - 1) };
#endif

/* Keeps gcc from regrouping a chain of operations into one that needs more registers. */
INLINE i32v settled(i32v vector)
{
    return load_once(&vector);
}

struct vector_table {
    /* The entries that one shuffle reaches, in every group. Within each half of the table, a piece
     * is kept XORed with the one before, so that all those up to a sample's own add up to that. */
    i32v pieces[PIECES];
    i32v copied;   /* the bytes that pass unchanged */
    int threshold; /* if the table is 255 above that and else 0; or -1 */
};

/* The pieces outnumber AVX2's registers, so each is loaded for several vectors. */
enum { AT_ONCE = 2, BLOCK_BYTES = AT_ONCE * VECTOR_BYTES };

INLINE void look_up(const struct vector_table *table, const i32v *samples, i32v *results)
{
    i32v dark[AT_ONCE] = {0}, light[AT_ONCE] = {0};
    u8v indices[AT_ONCE];
    UNROLLED
    for (int v = 0; v < AT_ONCE; v++)
        indices[v] = (u8v)samples[v] & 127;
    UNROLLED
    for (int i = 0; i < HALF_PIECES; i++) {
        UNROLLED
        for (int v = 0; v < AT_ONCE; v++) {
            i32v entry = (i32v)(indices[v] & INDEX_BITS);
            dark[v] = settled(dark[v] ^ shuffle_bytes(table->pieces[i], entry));
            light[v] = settled(light[v] ^ shuffle_bytes(table->pieces[HALF_PIECES + i], entry));
            indices[v] = (u8v)settled((i32v)(indices[v] - PIECE));
        }
    }
    UNROLLED
    for (int v = 0; v < AT_ONCE; v++)
        results[v] = choose((i32v)((u8v)samples[v] > 127), light[v], dark[v]);
}

INLINE void map_block(uint8_t *out, const uint8_t *in, const struct vector_table *table,
                      bool is_threshold)
{
    i32v samples[AT_ONCE], results[AT_ONCE];
    UNROLLED
    for (int v = 0; v < AT_ONCE; v++) {
        samples[v] = load_once(in + v * VECTOR_BYTES);
        results[v] = (i32v)((u8v)samples[v] > (uint8_t)table->threshold);
    }
    if (!is_threshold)
        look_up(table, samples, results);
    UNROLLED
    for (int v = 0; v < AT_ONCE; v++)
        store(out + v * VECTOR_BYTES, choose(table->copied, samples[v], results[v]));
}

enum { AHEAD = 2048 }; /* bytes; these loops do too much a byte for loads to run ahead */

/* A row's last block overlaps the one before. Like that, it begins on a pixel if there is alpha. */
INLINE void map_rows(const struct image *to, const struct image *from,
                     const struct vector_table *table, bool is_threshold)
{
    int length = image_row_bytes(from);
    bool is_short = length < BLOCK_BYTES;
    uint8_t padded[BLOCK_BYTES] = {0};
    for (int y = 0; y < from->height; y++) {
        const uint8_t *in =
            is_short ? memcpy(padded, image_row(from, y), length) : image_row(from, y);
        uint8_t *out = is_short ? padded : image_row(to, y);
        for (int i = 0, last = MAX(length - BLOCK_BYTES, 0); i < length; i += BLOCK_BYTES) {
            prefetch_row(in + i + AHEAD);
            map_block(out + MIN(i, last), in + MIN(i, last), table, is_threshold);
        }
        if (is_short)
            memcpy(image_row(to, y), padded, length);
    }
}

static int threshold_of(const uint8_t levels[LEVELS])
{
    int zeros = 0;
    while (zeros < LEVELS && levels[zeros] == 0)
        zeros++;
    for (int level = zeros; level < LEVELS; level++)
        if (levels[level] != 255)
            return -1;
    return zeros - 1;
}

KERNEL void map(const struct image *to, const struct image *from, const uint8_t levels[LEVELS],
                bool copies_alpha)
{
    uint32_t alpha = from->layout == GPUFILTER_RGBA ? 0xFF000000 : 0xFF00FF00;
    struct vector_table table = {.copied = splat(copies_alpha ? (int32_t)alpha : 0),
                                 .threshold = threshold_of(levels)};
    if (table.threshold >= 0) {
        map_rows(to, from, &table, true);
        return;
    }
    for (int i = 0; i < PIECES; i++) {
        table.pieces[i] = load_groups(&levels, 0, i * PIECE);
        if (i % HALF_PIECES)
            table.pieces[i] ^= load_groups(&levels, 0, (i - 1) * PIECE);
    }
    map_rows(to, from, &table, false);
}

/* Of the four pixels that begin each group, `step` bytes apart. Green's weight is too large for a
 * signed word, so green is taken twice. */
INLINE i32v tones_of(i32v groups, int step)
{
    i32v starts = (lane_numbers() & 3) * step * 0x10001 + (int32_t)(NO_BYTE * 0x01000100U);
    i32v sum = dot_add(splat(TONE_HALF), shuffle_bytes(groups, starts + 0x10001),
                       splat(TONE_GREEN / 2 * 0x10001));
    return dot_add(sum, shuffle_bytes(groups, starts + 0x20000),
                   splat(TONE_BLUE << 16 | TONE_RED)) >>
           16;
}

/* How many of a row's pixels can be taken in vectors, whose loads reach past those that they use.
 */
INLINE int pixels_in_vectors(int count, int channels)
{
    return MAX(count - (DIVIDE_UP(VECTOR_BYTES, channels) - LANES), 0) / LANES * LANES;
}

/* Four vectors of tones fill the bytes of one. */
INLINE void find_tones_of(uint8_t *tones, const uint8_t *pixels, int count, int channels)
{
    int spare = DIVIDE_UP(16, channels) - 4; /* pixels that the last group's load reaches into */
    int most = MAX(count - spare, 0) / VECTOR_BYTES * VECTOR_BYTES;
    const uint8_t *groups[GROUPS];
    for (int i = 0; i < GROUPS; i++)
        groups[i] = pixels + MIN(4 * i, count) * channels;
    for (int x = 0; x < most; x += VECTOR_BYTES) {
        for (int line = 0; line < VECTOR_BYTES * channels; line += BUFFER_ALIGNMENT)
            prefetch_row(pixels + x * channels + AHEAD + line);
        i32v parts[4];
        UNROLLED
        for (int i = 0; i < 4; i++)
            parts[i] = tones_of(load_groups(groups, 1, (x + i * LANES) * channels), channels);
        store(tones + x,
              pack_words(pack_lanes(parts[0], parts[1]), pack_lanes(parts[2], parts[3])));
    }
    find_tones_singly(tones + most, pixels + most * channels, count - most, channels);
}

KERNEL void find_tones(uint8_t *tones, const uint8_t *pixels, int count, int channels)
{
    if (channels == 3)
        find_tones_of(tones, pixels, count, 3);
    else
        find_tones_of(tones, pixels, count, 4);
}

INLINE i32v with_change(i32v pixels, i32v change, int channels)
{
    i32v result = pixels & (int32_t)(channels < 3 ? 0xFF00 : 0xFF000000);
    int colours = channels < 3 ? 1 : MAX_COLOURS;
    UNROLLED
    for (int c = 0; c < colours; c++)
        result |= min_lanes(max_lanes((pixels >> 8 * c & 255) + change, splat(0)), splat(255))
                  << 8 * c;
    return result;
}

INLINE void blend_of(uint8_t *out, const uint8_t *in, int count, int channels, struct blend_row row)
{
    int most = pixels_in_vectors(count, channels);
    i32v down = splat(row.down << 16 | (BLEND_UNIT - row.down));
    for (int x = 0; x < most; x += LANES) {
        i32v pixels = load_pixels(in + x * channels, channels),
             tones = channels < 3 ? pixels & 255 : tones_of(pixels, 4);
        i32v corners = gather((const uint8_t *)row.cells, (load(row.offsets + x) + tones) * 4);
        i32v left = dot_add((i32v){0}, corners & 0xFF00FF, down);
        i32v right = dot_add((i32v){0}, corners >> 8 & 0xFF00FF, down);
        i32v blended =
            (left * BLEND_UNIT + (right - left) * load(row.weights + x) + (1 << 15)) >> 16;
        store_pixels(out + x * channels,
                     channels == 1 ? blended : with_change(pixels, blended - tones, channels),
                     channels);
    }
    row.offsets += most;
    row.weights += most;
    blend_singly(out + most * channels, in + most * channels, count - most, channels, row);
}

KERNEL void blend(uint8_t *out, const uint8_t *in, int count, int channels, struct blend_row row)
{
    if (channels == 1)
        blend_of(out, in, count, 1, row);
    else if (channels == 2)
        blend_of(out, in, count, 2, row);
    else if (channels == 3)
        blend_of(out, in, count, 3, row);
    else
        blend_of(out, in, count, 4, row);
}

static bool run_table(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct table_plan *plan = table_plan_of(task->node);
    map(&task->destination.image, &task->source.image, plan->levels, plan->copies_alpha);
    return true;
}

static double table_cost(const struct node *node)
{
    (void)node;
    return (40 + 3200.0 / VECTOR_BYTES) * PICOSECONDS;
}

static bool run_statistic(struct queue *queue, const struct task *task,
                          struct gpufilter_error *error)
{
    static const struct tone_loops loops = {map, find_tones, blend};
    return statistic_run(&loops, queue, task, error);
}

static double statistic_cost(const struct node *node)
{
    const struct statistic_plan *plan = statistic_plan_of(node);
    double per_pixel = plan->kind == STATISTIC_CLAHE ? 1.5 : 0.6 * plan->histograms;
    return per_pixel / layout_channels(node->input.layout) * NANOSECONDS + table_cost(node);
}

#endif
