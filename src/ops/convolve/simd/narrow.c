/* The path for small integer kernels. pmaddubsw weighs two bytes into a 16-bit lane, so a vector
 * holds twice the samples that it does on the other paths, and the source is read where it lies. */
#include "ops/convolve/simd/strip.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_BYTE_WEIGHT = 64, /* pmaddubsw saturates, but 2 * 64 * 255 fits int16 */
    TILE_WIDTH = 4096,    /* bounds the lines that stand for a constant border */
    TILE_ROWS = 12,       /* more save repeated row passes of a binomial, but outrun prefetching */
    TILE_LINES = TILE_ROWS + NARROW_TAPS,
};

/* Row by row, centred like the taps of a narrow_term. */
struct stencil {
    int weights[NARROW_TAPS * NARROW_TAPS];
};

static void add_term(struct stencil *stencil, const struct narrow_term *term)
{
    for (int y = 0; y < NARROW_TAPS; y++)
        for (int x = 0; x < NARROW_TAPS; x++)
            stencil->weights[y * NARROW_TAPS + x] += term->row[x] * term->column[y];
}

/* Pairs the weights that are not 0 in `line_count` rows. An odd one goes with itself, times 0. */
static bool pair_weights(struct byte_sum *sum, const int *weights, int line_count, int channels)
{
    int count = 0;
    for (int line = 0; line < line_count; line++) {
        for (int x = 0; x < NARROW_TAPS; x++) {
            int weight = *weights++;
            if (abs(weight) > MAX_BYTE_WEIGHT)
                return false;
            if (!weight)
                continue;
            struct byte_pair *pair = &sum->pairs[count / 2];
            int half = count++ % 2;
            for (int i = half; i < 2; i++) {
                pair->lines[i] = line;
                pair->offsets[i] = x * channels;
            }
            pair->weights |= (int32_t)((uint8_t)weight * 0x10001U << 8 * half);
        }
    }
    sum->count = DIVIDE_UP(count, 2);
    return true;
}

/* Dropping the low bits of the bias first changes nothing, since the shifted sum has none. */
static bool finishes_in_words(const struct pixel_rule *rule, const struct narrow_plan *narrow,
                              struct word_finish *finish)
{
    int shift = rule->value_bits - narrow->shift;
    if (rule->combine != COMBINE_SUM || shift < 0 || shift > 15)
        return false;
    int64_t offset = ((int64_t)rule->bias + (1 << (rule->value_bits - 1))) >> narrow->shift;
    int lowest = narrow->lowest, highest = narrow->highest;
    if (rule->sign) {
        int largest = MAX(highest, -lowest);
        if (largest > INT16_MAX)
            return false;
        lowest = MIN(rule->sign * largest, 0);
        highest = MAX(rule->sign * largest, 0);
    }
    /* The pack that clamps is signed, so an unsigned value must lose its top bit first. */
    bool is_unsigned = shift > 0 && lowest + offset >= 0 && highest + offset <= UINT16_MAX;
    *finish = (struct word_finish){(uint16_t)offset, shift, !is_unsigned};
    return is_unsigned || (lowest + offset >= INT16_MIN && highest + offset <= INT16_MAX);
}

/* As many row taps as lines, under a column of 1 2 1 or 1 4 6 4 1. */
static bool is_binomial(const struct narrow_term *term, int line_count)
{
    static const int three[NARROW_TAPS] = {0, 0, 1, 2, 1}, five[NARROW_TAPS] = {0, 1, 4, 6, 4, 1};
    int row_taps = 0;
    for (int i = 0; i < NARROW_TAPS; i++)
        row_taps += term->row[i] != 0;
    return row_taps == line_count &&
           memcmp(term->column, line_count == 3 ? three : five, sizeof term->column) == 0;
}

bool simd_prepare_narrow(const struct convolve_plan *plan, struct narrow_pass *pass)
{
    struct narrow_plan narrow;
    if (!plan_narrow(plan, &narrow))
        return false;
    struct extent extent = plan_extent(plan);
    *pass = (struct narrow_pass){.top = extent.top,
                                 .line_count = extent.bottom - extent.top + 1,
                                 .shift = narrow.shift,
                                 .lowest = narrow.lowest};
    pass->widened = !finishes_in_words(&plan->rule, &narrow, &pass->finish);
    int channels = plan->rule.channels;
    pass->binomial = !pass->widened && !pass->finish.is_signed && !plan->rule.sign &&
                     narrow.term_count == 1 && is_binomial(&narrow.terms[0], pass->line_count);
    if (pass->binomial)
        return pair_weights(&pass->sums[0], narrow.terms[0].row, 1, channels);

    struct stencil stencils[COUNT_OF(pass->sums)] = {0};
    for (int t = 0; t < narrow.term_count; t++)
        add_term(&stencils[plan->rule.combine == COMBINE_MAGNITUDE ? t : 0], &narrow.terms[t]);
    for (int i = 0; i < COUNT_OF(stencils); i++) {
        const int *first_line = &stencils[i].weights[(NARROW_RADIUS + pass->top) * NARROW_TAPS];
        if (!pair_weights(&pass->sums[i], first_line, pass->line_count, channels))
            return false;
    }
    return true;
}

/* A tile at each edge, whose lines are copied to add the border; whole blocks in between. */
static int tile_width(int x, int image_width)
{
    int inside = (image_width - NARROW_RADIUS - x) & -SIMD_BLOCK;
    if (inside <= 0)
        return image_width - x;
    return x == 0 ? SIMD_BLOCK : MIN(inside, TILE_WIDTH);
}

bool simd_run_narrow(const struct simd_kernels *kernels, struct buffer *scratch,
                     const struct convolve_task *task, const struct narrow_pass *pass,
                     struct gpufilter_error *error)
{
    /* Wide tiles copy only the constant border, whose lines are all alike and share the last. */
    enum {
        EDGE_BYTES = (2 * SIMD_BLOCK + 2 * NARROW_RADIUS) * MAX_CHANNELS,
        CONSTANT_BYTES = (TILE_WIDTH + 2 * NARROW_RADIUS) * MAX_CHANNELS,
    };
    if (!buffer_reserve(scratch, TILE_LINES * EDGE_BYTES + CONSTANT_BYTES, error))
        return false;
    uint8_t *spare = memset(scratch->data, 0, TILE_LINES * EDGE_BYTES);

    int width = task->source.width, height = task->destination.height;
    struct column_strip tile = {task, .left = -NARROW_RADIUS, .spread = 2 * NARROW_RADIUS};
    for (int y = 0; y < height; y += TILE_ROWS) {
        int rows = MIN(TILE_ROWS, height - y);
        for (tile.x = 0; tile.x < width; tile.x += tile.width) {
            tile.width = tile_width(tile.x, width);
            bool is_edge = tile.x == 0 || tile.x + tile.width == width;
            const uint8_t *lines[TILE_LINES];
            for (int i = 0; i < rows + pass->line_count; i++)
                lines[i] = strip_line(&tile, task->first_row + y + pass->top + i, 0,
                                      spare + (is_edge ? i : TILE_LINES) * EDGE_BYTES);
            struct result_rows target = strip_target(&tile, y, rows);
            kernels->filter_narrow(pass, lines, &target);
        }
    }
    return true;
}
