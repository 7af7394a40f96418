/* Medians from cumulative histograms: each level counts the samples above it. The
 * median is then the number of levels that count over half of the window, so no branch depends on
 * the picture. Each layer includes it once. */
#ifndef OPS_RANK_X86_HISTOGRAM_KERNELS_H
#define OPS_RANK_X86_HISTOGRAM_KERNELS_H

#include "ops/rank/histograms.h"

enum { LEVELS = 256, COLUMN_VECTORS = LEVELS / VECTOR_BYTES };

INLINE u8v levels_of(int vector)
{
    return (u8v)((u32v)lane_numbers() * 0x04040404 + 0x03020100) + (uint8_t)(vector * VECTOR_BYTES);
}

KERNEL void add_line(const struct histogram_strip *strip, const uint8_t *line)
{
    u8v *column = strip->columns;
    int step = strip->step;
    for (int x = strip->results + strip->side - 1; x > 0; x--, line += step) {
        u8v sample = splat_bytes(*line);
        UNROLLED
        for (int v = 0; v < COLUMN_VECTORS; v++, column++)
            *column = add_where_above(*column, sample, levels_of(v));
    }
}

/* A window's counts less its rank and 1, so that those of the levels below the median are the ones
 * that are not negative. In a small window they fit signed bytes. */
struct window_counts {
    u8v bytes[COLUMN_VECTORS];
    u16v words[COLUMN_VECTORS][2];
};

INLINE void slide(struct window_counts *window, int v, u8v gained, u8v lost, bool is_small)
{
    enum { PLUS_AND_MINUS = (int32_t)0xFF01FF01 };
    if (is_small) {
        window->bytes[v] += gained - lost;
        return;
    }
    window->words[v][0] +=
        dot_bytes(zip_low_bytes((i32v)gained, (i32v)lost), splat(PLUS_AND_MINUS));
    window->words[v][1] +=
        dot_bytes(zip_high_bytes((i32v)gained, (i32v)lost), splat(PLUS_AND_MINUS));
}

INLINE uint8_t median_of(const struct window_counts *window, bool is_small)
{
    int median = LEVELS;
    UNROLLED
    for (int v = 0; v < COLUMN_VECTORS; v++)
        median -= count_negative_bytes(
            is_small ? window->bytes[v]
                     : pack_signed_words((i16v)window->words[v][0], (i16v)window->words[v][1]));
    return (uint8_t)median;
}

INLINE void take_column(struct window_counts *window, u8v *column, const u8v *lost, uint8_t leaving,
                        uint8_t entering, bool is_small)
{
    u8v old = splat_bytes(leaving), new = splat_bytes(entering);
    UNROLLED
    for (int v = 0; v < COLUMN_VECTORS; v++) {
        u8v counts =
            subtract_where_above(add_where_above(column[v], new, levels_of(v)), old, levels_of(v));
        slide(window, v, counts, lost[v], is_small);
        column[v] = counts;
    }
}

INLINE void advance_with(struct histogram_strip strip, const uint8_t *leaving,
                         const uint8_t *entering, uint8_t *out, bool is_small)
{
    static const u8v nothing[COLUMN_VECTORS];
    struct window_counts window;
    UNROLLED
    for (int v = 0; v < COLUMN_VECTORS; v++) {
        window.bytes[v] = splat_bytes((uint8_t)~strip.rank);
        window.words[v][0] = window.words[v][1] = (u16v){0} + (uint16_t)~strip.rank;
    }
    u8v *column = strip.columns, *first = column;
    int i = 0;
    for (int x = 0; x < strip.side; x++, i += strip.step, column += COLUMN_VECTORS)
        take_column(&window, column, nothing, leaving[i], entering[i], is_small);
    *out = median_of(&window, is_small);
    for (int x = 1; x < strip.results; x++, i += strip.step) {
        take_column(&window, column, first, leaving[i], entering[i], is_small);
        out[x * strip.step] = median_of(&window, is_small);
        column += COLUMN_VECTORS;
        first += COLUMN_VECTORS;
    }
}

KERNEL void advance(const struct histogram_strip *strip, const uint8_t *leaving,
                    const uint8_t *entering, uint8_t *out)
{
    if (strip->rank <= INT8_MAX)
        advance_with(*strip, leaving, entering, out, true);
    else
        advance_with(*strip, leaving, entering, out, false);
}

static const struct histogram_method cumulative_histograms = {LEVELS, add_line, advance};

#endif
