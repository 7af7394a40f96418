/* Medians from cumulative histograms in two levels. Each bin counts the samples above it, so the
 * median's bin is the number of those that count over half of the window. The coarse bins are the
 * quarters of the levels, and share one integer. Each layer includes it once. */
#ifndef OPS_RANK_SIMD_HISTOGRAM_KERNELS_H
#define OPS_RANK_SIMD_HISTOGRAM_KERNELS_H

#include "ops/rank/histograms.h"

enum { QUARTERS = 4, QUARTER_LEVELS = 64, QUARTER_VECTORS = QUARTER_LEVELS / VECTOR_BYTES };

/* A coarse histogram has a field for each quarter but the last, above which there is nothing. */
enum { FIELD_BITS = 21, FIELD_TOP = 1 << (FIELD_BITS - 1) };
#define EACH_FIELD (1 | UINT64_C(1) << FIELD_BITS | UINT64_C(1) << 2 * FIELD_BITS)

/* A column's fine bins in one quarter, which count only the samples of that quarter. */
struct fine_column {
    u8v counts[QUARTER_VECTORS];
};

struct column_planes {
    struct fine_column *fine; /* all the columns' for one quarter, and then for the next */
    uint64_t *coarse;
    ptrdiff_t count;
};

INLINE struct column_planes planes_of(const struct histogram_strip *strip)
{
    struct fine_column *fine = strip->columns;
    ptrdiff_t count = strip->results + strip->side - 1;
    return (struct column_planes){fine, (uint64_t *)(fine + QUARTERS * count), count};
}

INLINE u8v bin_numbers(int vector)
{
    return (u8v)((u32v)lane_numbers() * 0x04040404 + 0x03020100) + (uint8_t)(vector * VECTOR_BYTES);
}

INLINE void count_sample(struct column_planes planes, ptrdiff_t x, uint8_t sample, bool enters)
{
    static const uint64_t coarse_counts[QUARTERS] = {0, 1, EACH_FIELD >> FIELD_BITS, EACH_FIELD};
    ptrdiff_t quarter = sample / QUARTER_LEVELS;
    struct fine_column *fine = &planes.fine[quarter * planes.count + x];
    u8v bin = splat_bytes(sample) % QUARTER_LEVELS;
    UNROLLED
    for (int v = 0; v < QUARTER_VECTORS; v++) {
        u8v counts = add_where_above((u8v){0}, bin, bin_numbers(v));
        fine->counts[v] = enters ? fine->counts[v] + counts : fine->counts[v] - counts;
    }
    planes.coarse[x] += enters ? coarse_counts[quarter] : -coarse_counts[quarter];
}

/* Samples are read some at a time, so that no read waits to learn where the last one's bins lie. */
INLINE void count_line(const struct histogram_strip *strip, const uint8_t *line, bool enters)
{
    enum { AT_ONCE = 8 };
    struct column_planes planes = planes_of(strip);
    ptrdiff_t x = 0, step = strip->step;
    for (; x + AT_ONCE <= planes.count; x += AT_ONCE) {
        uint8_t samples[AT_ONCE];
        UNROLLED
        for (int i = 0; i < AT_ONCE; i++, line += step)
            samples[i] = *line;
        UNROLLED
        for (int i = 0; i < AT_ONCE; i++)
            count_sample(planes, x + i, samples[i], enters);
    }
    for (; x < planes.count; x++, line += step)
        count_sample(planes, x, *line, enters);
}

KERNEL void add_line(const struct histogram_strip *strip, const uint8_t *line)
{
    count_line(strip, line, true);
}

/* In the order that zips leave, which a count of bins does not mind. */
struct fine_window {
    u16v low[QUARTER_VECTORS], high[QUARTER_VECTORS];
};

INLINE void slide(struct fine_window *window, const struct fine_column *gained,
                  const struct fine_column *lost)
{
    i32v plus_and_minus = splat((int32_t)0xFF01FF01); /* bytes of 1 and -1 */
    UNROLLED
    for (int v = 0; v < QUARTER_VECTORS; v++) {
        i32v plus = load_once(&gained->counts[v]), minus = load_once(&lost->counts[v]);
        window->low[v] += dot_bytes(zip_low_bytes(plus, minus), plus_and_minus);
        window->high[v] += dot_bytes(zip_high_bytes(plus, minus), plus_and_minus);
    }
}

/* From the window that begins at column `from` to the one at `to`, or afresh if that is quicker. */
INLINE struct fine_window moved(struct fine_window window, const struct fine_column *columns,
                                ptrdiff_t from, ptrdiff_t to, ptrdiff_t side)
{
    static const struct fine_column nothing;
    if (to - from < side) {
        for (ptrdiff_t x = from; x < to; x++)
            slide(&window, &columns[x + side], &columns[x]);
        return window;
    }
    window = (struct fine_window){0};
    for (ptrdiff_t x = to; x < to + side; x++)
        slide(&window, &columns[x], &nothing);
    return window;
}

/* How many bins are not negative with `offset` added. The sums fit signed words. */
INLINE int bins_reaching(const struct fine_window *window, uint16_t offset)
{
    int bins = QUARTER_LEVELS;
    UNROLLED
    for (int v = 0; v < QUARTER_VECTORS; v++)
        bins -= count_negative_bytes(
            pack_signed_words((i16v)(window->low[v] + offset), (i16v)(window->high[v] + offset)));
    return bins;
}

/* A quarter's fine histogram follows the window only while the median lies in it. */
INLINE void find_medians(struct column_planes planes, struct histogram_strip strip, uint8_t *out)
{
    struct fine_window windows[QUARTERS] = {0};
    ptrdiff_t side = strip.side, first_columns[QUARTERS] = {-side, -side, -side, -side};
    /* A field has its top bit set where it counts more than the rank. */
    uint64_t coarse = (FIELD_TOP - 1 - strip.rank) * EACH_FIELD, tops = FIELD_TOP * EACH_FIELD;
    for (ptrdiff_t x = 0; x < side; x++)
        coarse += planes.coarse[x];
    for (ptrdiff_t x = 0; x < strip.results;) {
        uint64_t reached = coarse & tops;
        int quarter = __builtin_popcountll(reached);
        const struct fine_column *columns = planes.fine + quarter * planes.count;
        struct fine_window window =
            moved(windows[quarter], columns, first_columns[quarter], x, side);
        /* The low word of the quarter's field is the samples above it, less the rank and 1. */
        int missing_field = quarter == QUARTERS - 1 ? -1 - strip.rank : 0;
        for (;;) {
            uint16_t offset = (uint16_t)((coarse >> quarter * FIELD_BITS) + missing_field);
            out[x * strip.step] =
                (uint8_t)(quarter * QUARTER_LEVELS + bins_reaching(&window, offset));
            if (++x == strip.results)
                return;
            coarse += planes.coarse[x + side - 1] - planes.coarse[x - 1];
            if ((coarse & tops) != reached)
                break;
            slide(&window, &columns[x + side - 1], &columns[x - 1]);
        }
        windows[quarter] = window;
        first_columns[quarter] = x - 1;
    }
}

KERNEL void advance(const struct histogram_strip *strip, const uint8_t *leaving,
                    const uint8_t *entering, uint8_t *out)
{
    count_line(strip, leaving, false);
    add_line(strip, entering);
    find_medians(planes_of(strip), *strip, out);
}

static const struct histogram_method cumulative_histograms = {
    QUARTERS * sizeof(struct fine_column) + sizeof(uint64_t), add_line, advance};

#endif
