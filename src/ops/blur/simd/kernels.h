/* The template: each layer includes it after its operations, and gets its own `kernels`. */
#ifndef OPS_BLUR_SIMD_KERNELS_H
#define OPS_BLUR_SIMD_KERNELS_H

#include "ops/blur/lines.h"
#include "ops/convolve/simd/finish.h"

INLINE f32v load_floats(const float *values)
{
    return (f32v)load(values);
}

/* Each group of the result has four bytes from each quarter of `bytes`, so that zips widen them in
 * their natural order. */
INLINE i32v spread_quarters(i32v bytes)
{
    return permute_lanes(bytes, (lane_numbers() & 3) * GROUPS + (lane_numbers() >> 2));
}

INLINE struct sum_block widen_bytes(i32v bytes)
{
    bytes = spread_quarters(bytes);
    return widen_words((u16v)zip_low_bytes(bytes, splat(0)), (u16v)zip_high_bytes(bytes, splat(0)));
}

INLINE void add_block(uint32_t *sums, struct sum_block block, int32_t offset)
{
    UNROLLED
    for (int i = 0; i < 4; i++)
        store(sums + i * LANES, (i32v)((u32v)load(sums + i * LANES) + (u32v)(block.v[i] + offset)));
}

/* The sums begin high enough for negative weights not to take them below 0. */
INLINE void add_byte_rows(const struct weighted_rows *rows, int count, uint32_t *sums)
{
    int start = 0, row_count = rows->count;
    for (int r = 0; r < row_count; r++)
        start += 255 * MAX(-rows->weights[r], 0);
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        u16v low = (u16v){0} + (uint16_t)start, high = low;
        for (int r = 0; r < row_count; r++) {
            prefetch_ahead(rows->rows[r] + x);
            i32v bytes = spread_quarters(load_within(rows->rows[r] + x, count - x));
            low += (u16v)zip_low_bytes(bytes, splat(0)) * (uint16_t)rows->weights[r];
            high += (u16v)zip_high_bytes(bytes, splat(0)) * (uint16_t)rows->weights[r];
        }
        add_block(sums + x, widen_words(low, high), -start);
    }
}

INLINE void add_wide_rows(const struct convolve_plan *plan, const struct weighted_rows *rows,
                          int count, uint32_t *sums)
{
    enum { RUN = 16 * VECTOR_BYTES };
    i32v halves =
        (lane_numbers() >> 1 & 1) * (LANES / 2) + (lane_numbers() >> 2) * 2 + (lane_numbers() & 1);
    for (int x = 0; x < count; x += RUN) {
        int length = MIN(count - x, RUN);
        for (int r = 0; r < rows->count; r++) {
            _Alignas(VECTOR_BYTES) uint8_t last[RUN];
            _Alignas(VECTOR_BYTES) uint16_t words[RUN];
            const uint8_t *bytes = rows->rows[r] + x;
            if (length % WORDS) {
                memset(last + length / WORDS * WORDS, 0, WORDS);
                bytes = memcpy(last, bytes, length);
            }
            widen_line(plan, bytes, length, words);
            i32v weight = splat((uint16_t)rows->weights[r]);
            for (int i = 0; i < length; i += WORDS) {
                u16v samples = (u16v)permute_lanes(load(words + i), halves);
                uint32_t *low = sums + x + i, *high = low + LANES;
                store(low, dot_add(load(low), widen_low_words(samples), weight));
                store(high, dot_add(load(high), widen_high_words(samples), weight));
            }
        }
    }
}

KERNEL void add_rows(const struct convolve_plan *plan, const struct weighted_rows *rows, int count,
                     uint32_t *sums)
{
    if (rule_is_wide(&plan->rule))
        add_wide_rows(plan, rows, count, sums);
    else
        add_byte_rows(rows, count, sums);
}

/* A prefix sum within each vector, by doubling; then the last pixel of the one before is added. */
INLINE void run_totals_of(int channels, int shift, const uint32_t *columns, int count,
                          uint32_t *totals)
{
    i32v lane = lane_numbers(), to_last = LANES - channels + lane % channels;
    u32v before = {0};
    for (int x = 0; x < count; x += LANES) {
        u32v sums = ((u32v)load(columns + x) + (1U << shift >> 1)) >> (u32v)splat(shift);
        UNROLLED
        for (int gap = channels; gap < LANES; gap *= 2)
            sums += (u32v)(permute_lanes((i32v)sums, lane - gap) & (lane >= gap));
        sums += before;
        store(totals + channels + x, (i32v)sums);
        before = (u32v)permute_lanes((i32v)sums, to_last);
    }
}

/* A pixel at a time, in four lanes: quicker than permuting where a vector holds two at most. */
INLINE void run_pixel_totals(int channels, const uint32_t *columns, int count, uint32_t *totals)
{
    typedef uint32_t four_lanes __attribute__((vector_size(4 * sizeof(uint32_t))));
    four_lanes sums = {0}, pixel;
#pragma GCC unroll 4
    for (int x = 0; x < count; x += channels) {
        memcpy(&pixel, columns + x, sizeof pixel);
        sums += pixel;
        memcpy(totals + channels + x, &sums, sizeof sums);
    }
}

KERNEL void run_totals(const struct box_plan *plan, const uint32_t *columns, int count,
                       uint32_t *totals)
{
    int channels = plan->direct.rule.channels, shift = plan->rule.column_shift;
    if (LANES / channels <= 2 && shift == 0)
        run_pixel_totals(channels, columns, count, totals);
    else if (channels == 1)
        run_totals_of(1, shift, columns, count, totals);
    else if (channels == 2)
        run_totals_of(2, shift, columns, count, totals);
    else if (channels == 3)
        run_totals_of(3, shift, columns, count, totals);
    else
        run_totals_of(4, shift, columns, count, totals);
}

/* Where a row's sums come from: a box's totals, or terms. */
struct row_sums {
    struct box_rule box;
    const uint32_t *totals;
    int span;
    struct term_row terms[2];
    int term_count;
};

enum sums_kind { BOX_SUMS, ADAPTIVE_SUMS, LINEAR_SUMS, QUADRATIC_SUMS };

/* adaptive_level() */
INLINE i32v adaptive_lanes(const struct box_rule *rule, u32v total, i32v source)
{
    i32v level = source + rule->whole_offset;
    i32v is_below = total < (u32v)level * rule->area + rule->part_offset;
    return ((level + (rule->part_offset > 0) > 255) | ((level >= 0) & is_below)) & 255;
}

INLINE struct sum_block sums_at(enum sums_kind kind, const struct row_sums *row,
                                const struct result_rows *target, int x)
{
    struct sum_block sums = {0}, source = {0};
    if (kind == ADAPTIVE_SUMS)
        source = widen_bytes(load_source(target, x, 0));
    UNROLLED
    for (int i = 0; i < 4; i++) {
        int at = x + i * LANES;
        if (kind < LINEAR_SUMS) {
            u32v total = (u32v)load(row->totals + at + row->span) - (u32v)load(row->totals + at);
            sums.v[i] = kind == ADAPTIVE_SUMS
                            ? adaptive_lanes(&row->box, total, source.v[i]) << FINE_BITS
                            : __builtin_convertvector(to_floats((i32v)total) * row->box.gain, i32v);
        }
        UNROLLED
        for (int t = 0; t < COUNT_OF(row->terms); t++) {
            const struct term_row *term = &row->terms[t];
            if (kind < LINEAR_SUMS || t == row->term_count)
                break;
            f32v own = load_floats(term->own + at), level = own;
            if (kind == QUADRATIC_SUMS && term->before)
                level = multiply_add(term->shares.before - (f32v){0},
                                     load_floats(term->before + at) - own, level);
            level = multiply_add(term->shares.after - (f32v){0},
                                 load_floats(term->after + at) - own, level);
            sums.v[i] =
                (i32v)((u32v)sums.v[i] + (u32v) __builtin_convertvector(level * term->gain, i32v));
        }
    }
    return sums;
}

INLINE void finish_row_as(enum finish_kind finish_kind, enum sums_kind kind,
                          const struct row_sums row, const struct result_row *given)
{
    const struct result_rows target = {given->plan, given->source, given->destination,
                                       .samples = given->count, .rows = 1};
    const struct finish finish = prepare_finish(target.plan);
    int32_t start = finish_start(finish_kind, &finish.rule);
    for (int x = 0; x < target.samples; x += VECTOR_BYTES) {
        struct sum_block sums = sums_at(kind, &row, &target, x);
        /* Past the row's end they are of anything, and might overflow. */
        if (x + VECTOR_BYTES > target.samples) {
            UNROLLED
            for (int i = 0; i < 4; i++)
                sums.v[i] &= lane_numbers() < target.samples - x - i * LANES;
        }
        UNROLLED
        for (int i = 0; i < 4; i++)
            sums.v[i] += start;
        finish_into(finish_kind, &finish, sums, &target, x, 0);
    }
}

INLINE void finish_row(enum sums_kind kind, const struct row_sums *row,
                       const struct result_row *target)
{
    enum finish_kind finish_kind = finish_kind_of(&target->plan->rule);
    if (finish_kind == FINISH_PLAIN)
        finish_row_as(FINISH_PLAIN, kind, *row, target);
    else if (finish_kind == FINISH_WEIGHTED_BLUR)
        finish_row_as(FINISH_WEIGHTED_BLUR, kind, *row, target);
    else
        finish_row_as(FINISH_ANY, kind, *row, target);
}

KERNEL void finish_box(const struct box_plan *plan, const uint32_t *totals,
                       const struct result_row *target)
{
    struct row_sums row = {plan->rule, totals, .span = plan->x.count * plan->direct.rule.channels};
    if (plan->rule.is_adaptive)
        finish_row_as(FINISH_PLAIN, ADAPTIVE_SUMS, row, target);
    else
        finish_row(BOX_SUMS, &row, target);
}

KERNEL void finish_terms(const struct term_row *terms, int term_count,
                         const struct result_row *target)
{
    struct row_sums row = {.terms = {terms[0], terms[term_count - 1]}, .term_count = term_count};
    if (row.terms[0].before || row.terms[1].before)
        finish_row(QUADRATIC_SUMS, &row, target);
    else
        finish_row(LINEAR_SUMS, &row, target);
}

KERNEL void weigh_lines(const struct coarse_axis *axis, const void *const *lines, int count,
                        float *result)
{
    enum { VECTORS = 8 }; /* independent sums, to hide the multiplier's latency */
    for (int x = 0; x < count; x += VECTORS * LANES) {
        f32v sums[VECTORS] = {0};
        for (int t = 0; t <= 2 * axis->spacing.radius; t++) {
            const float *line = (const float *)lines[t] + x;
            f32v tap = axis->taps[t] - (f32v){0};
            UNROLLED
            for (int i = 0; i < VECTORS; i++)
                sums[i] = multiply_add(tap, load_floats(line + i * LANES), sums[i]);
        }
        UNROLLED
        for (int i = 0; i < VECTORS; i++)
            store(result + x + i * LANES, (i32v)sums[i]);
    }
}

/* The points before a vector's samples lie within one vector of the first pixel's, unless it is too
 * short for two pixels. */
INLINE f32v look_up(const float *points, i32v lanes)
{
    i32v found = permute_lanes(load(points), lanes);
    if (LANES < 2 * MAX_CHANNELS)
        found = choose(lanes < (int)LANES, found, permute_lanes(load(points + LANES), lanes));
    return (f32v)found;
}

KERNEL void enlarge(const struct enlargement *shared, const float *points, int count, float *line)
{
    const struct enlargement places = *shared;
    int turn = LANES % places.channels;
    for (int x = 0, channel = 0; x < count; x += LANES) {
        int first = places.indices[x] - channel;
        i32v lanes = load(places.indices + x) - first;
        f32v own = look_up(points + first, lanes), level = own;
        if (places.degree == 2)
            level = multiply_add(load_floats(places.before + x),
                                 look_up(points + first - places.channels, lanes) - own, level);
        f32v after = look_up(points + first + places.channels, lanes);
        store(line + x, (i32v)multiply_add(load_floats(places.after + x), after - own, level));
        channel += turn;
        channel -= channel >= places.channels ? places.channels : 0;
    }
}

static const struct line_kernels kernels = {add_rows,    run_totals, finish_box,
                                            weigh_lines, enlarge,    finish_terms};

static bool run_box(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    return box_run(&kernels, queue, task, error);
}

static bool run_coarse(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    return coarse_run(&kernels, queue, task, error);
}

/* Costs are AVX-512's, and AVX2 takes half as long again. NEON's are a guess from that. */
static const double SECONDS = (VECTOR_BYTES == 64 ? 1 : 48.0 / VECTOR_BYTES) * NANOSECONDS;

static double box_cost(const struct node *node)
{
    const struct box_plan *plan = node->plan;
    return (rule_is_wide(&plan->direct.rule) ? 0.7 : 0.4) * SECONDS;
}

static double coarse_cost(const struct node *node)
{
    const struct coarse_plan *plan = node->plan;
    double per_term = rule_is_wide(&plan->direct.rule) ? 0.6 : 0.3, per_product = 0.03;
    return (per_term * plan->term_count + per_product * coarse_plan_products(plan)) * SECONDS;
}

#endif
