/* The ranks in plain C. Inner loops have a fixed length, so that compilers make vectors of them. */
#include "ops/rank/extreme.h"
#include "ops/rank/hat.h"
#include "ops/rank/histograms.h"

#include <string.h>

enum { PIECE = 16 };

static inline void fold_piece(uint8_t *out, const uint8_t *const *runs, int count, int offset,
                              int length, bool is_maximum)
{
    uint8_t extremes[PIECE];
    memcpy(extremes, runs[0] + offset, length);
    for (int r = 1; r < count; r++) {
        const uint8_t *run = runs[r] + offset;
        for (int i = 0; i < length; i++)
            extremes[i] = is_maximum ? MAX(extremes[i], run[i]) : MIN(extremes[i], run[i]);
    }
    memcpy(out + offset, extremes, length);
}

static void fold(uint8_t *out, const uint8_t *const *runs, int count, int length, bool is_maximum,
                 const uint8_t *upcoming)
{
    (void)upcoming;
    int whole = length - length % PIECE;
    for (int i = 0; is_maximum && i < whole; i += PIECE)
        fold_piece(out, runs, count, i, PIECE, true);
    for (int i = 0; !is_maximum && i < whole; i += PIECE)
        fold_piece(out, runs, count, i, PIECE, false);
    fold_piece(out, runs, count, whole, length % PIECE, is_maximum);
}

static bool run_extreme(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    return extreme_run(fold, queue, task, error);
}

static double extreme_cost(const struct node *node)
{
    return (40 + 30 * extreme_reads(node)) * PICOSECONDS;
}

const struct implementation extreme_scalar = {.cost = extreme_cost, .run = run_extreme};

/* A histogram has a coarse part, for the high four bits of a level, and for each of those bins a
 * fine part, for the low four. */
enum { BINS = 16, COARSE = BINS, PARTS };

struct column_histogram {
    uint8_t counts[PARTS][BINS];
};

/* A part is brought to a window only when a median is sought in it. */
struct window_histogram {
    uint16_t counts[PARTS][BINS];
    int first_column[PARTS];
};

static void count_level(struct column_histogram *column, int level, int change)
{
    column->counts[COARSE][level / BINS] += change;
    column->counts[level / BINS][level % BINS] += change;
}

static void add_line(const struct histogram_strip *strip, const uint8_t *line)
{
    struct column_histogram *columns = strip->columns;
    for (int x = 0; x < strip->results + strip->side - 1; x++)
        count_level(&columns[x], line[x * strip->step], 1);
}

static inline const uint16_t *move_part(struct window_histogram *restrict window, int part,
                                        const struct column_histogram *restrict columns, int first,
                                        int side)
{
    uint16_t *counts = window->counts[part];
    int x = window->first_column[part];
    if (2 * (first - x) > side) {
        memset(counts, 0, sizeof window->counts[part]);
        for (x = first; x < first + side; x++)
            for (int i = 0; i < BINS; i++)
                counts[i] += columns[x].counts[part][i];
    }
    for (; x < first; x++)
        for (int i = 0; i < BINS; i++)
            counts[i] += columns[x + side].counts[part][i] - columns[x].counts[part][i];
    window->first_column[part] = first;
    return counts;
}

/* The bin of the sample with `rank` others before it. Leaves its rank within that bin. */
static inline int find_bin(const uint16_t *counts, int *rank)
{
    int bin = 0;
    while (bin < BINS - 1 && counts[bin] <= *rank)
        *rank -= counts[bin++];
    return bin;
}

static void advance(const struct histogram_strip *strip, const uint8_t *leaving,
                    const uint8_t *entering, uint8_t *out)
{
    struct column_histogram *columns = strip->columns;
    int side = strip->side, step = strip->step, results = strip->results;
    for (int x = 0; x < results + side - 1; x++) {
        count_level(&columns[x], leaving[x * step], -1);
        count_level(&columns[x], entering[x * step], 1);
    }
    struct window_histogram window = {0};
    for (int part = 0; part < PARTS; part++)
        window.first_column[part] = -side;
    for (int x = 0; x < results; x++) {
        int rank = strip->rank;
        int high = find_bin(move_part(&window, COARSE, columns, x, side), &rank);
        int low = find_bin(move_part(&window, high, columns, x, side), &rank);
        out[x * step] = (uint8_t)(high * BINS + low);
    }
}

static bool run_median(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    static const struct histogram_method method = {sizeof(struct column_histogram), add_line,
                                                   advance};
    return median_by_histograms(&method, queue, task, error);
}

static double median_cost(const struct node *node)
{
    return (27 + 5 * histogram_columns_per_result(node)) * NANOSECONDS;
}

const struct implementation median_scalar = {.cost = median_cost, .run = run_median};

static bool run_hat(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    return hat_run(&extreme_scalar, hat_subtract_singly, queue, task, error);
}

static double hat_cost(const struct node *node)
{
    return 2 * extreme_cost(node) + 500 * PICOSECONDS;
}

const struct implementation hat_scalar = {.cost = hat_cost, .run = run_hat};
