/* The first memo has the picture's *parts*, which threads count side by side: for CLAHE the tables
 * of a row of tiles, and otherwise the histograms of some rows. The second has one row, with the
 * cells or the tables that those make. */
#include "ops/tone/statistic.h"

#include <string.h>

enum { MAX_PARTS = MAX_TILES };

struct survey {
    const struct tone_loops *loops;
    const struct statistic_plan *plan;
    const struct image *picture;
    int part_count;
    const void *parts[MAX_PARTS];
};

/* Neighbours go to different tallies, or in a flat area each count would wait for the last. */
enum { TALLIES = 8 };

struct tallies {
    uint32_t counts[TALLIES][LEVELS + 16]; /* apart by no multiple of the page */
};

static inline void tally_samples(struct tallies *tallies, const uint8_t *samples, int count,
                                 int step)
{
    for (; count >= TALLIES; count -= TALLIES, samples += TALLIES * step) {
        uint8_t levels[TALLIES]; /* read first, or each load would wait behind a store */
        UNROLL_BY(8)
        for (int i = 0; i < TALLIES; i++)
            levels[i] = samples[i * step];
        UNROLL_BY(8)
        for (int i = 0; i < TALLIES; i++)
            tallies->counts[i][levels[i]]++;
    }
    for (int i = 0; i < count; i++)
        tallies->counts[i][samples[i * step]]++;
}

static void tally_row(const struct survey *survey, struct tallies *tallies, const uint8_t *pixels,
                      int count)
{
    enum { RUN = 4096 };
    int channels = layout_channels(survey->picture->layout);
    if (channels == 1) {
        tally_samples(tallies, pixels, count, 1);
    } else if (channels == 2 || survey->plan->histograms > 1) {
        for (int c = 0; c < survey->plan->histograms; c++)
            tally_samples(&tallies[c], pixels + c, count, channels);
    } else {
        uint8_t tones[RUN];
        for (int x = 0; x < count; x += RUN) {
            survey->loops->find_tones(tones, pixels + x * channels, MIN(RUN, count - x), channels);
            tally_samples(tallies, tones, MIN(RUN, count - x), 1);
        }
    }
}

/* Sets the plan's number of histograms. */
static void count_area(const struct survey *survey, struct interval columns, struct interval rows,
                       uint64_t (*counts)[LEVELS])
{
    enum { SAFE_ROWS = UINT32_MAX / MAX_IMAGE_SIDE };
    int histograms = survey->plan->histograms, left = columns.first;
    memset(counts, 0, histograms * sizeof *counts);
    for (int top = rows.first, end = top + rows.count; top < end; top += SAFE_ROWS) {
        struct tallies tallies[MAX_COLOURS];
        memset(tallies, 0, histograms * sizeof *tallies);
        for (int y = top; y < MIN(top + SAFE_ROWS, end); y++)
            tally_row(survey, tallies,
                      image_row(survey->picture, y) + left * image_pixel_bytes(survey->picture),
                      columns.count);
        for (int c = 0; c < histograms; c++)
            for (int i = 0; i < TALLIES; i++)
                for (int level = 0; level < LEVELS; level++)
                    counts[c][level] += tallies[c].counts[i][level];
    }
}

static void make_table(const struct statistic_plan *plan, struct histogram *histogram,
                       uint8_t table[LEVELS])
{
    histogram_accumulate(histogram, plan->kind, plan->rule.limit);
    for (int level = 0; plan->kind == STATISTIC_OTSU && level < LEVELS; level++)
        histogram_score(histogram, level);
    histogram_choose(histogram, plan->kind, plan->rule.limit);
    for (int level = 0; level < LEVELS; level++)
        table[level] = plan->after[histogram_level(histogram, plan->kind, level)];
}

static void count_rows(void *context, int part, void *counts)
{
    const struct survey *survey = context;
    int height = survey->picture->height, top = height * part / survey->part_count;
    count_area(survey, (struct interval){0, survey->picture->width},
               (struct interval){top, height * (part + 1) / survey->part_count - top}, counts);
}

static void make_tables(void *context, int index, void *tables)
{
    (void)index;
    const struct survey *survey = context;
    for (int c = 0; c < survey->plan->histograms; c++) {
        struct histogram histogram = {0};
        for (int part = 0; part < survey->part_count; part++)
            for (int level = 0; level < LEVELS; level++)
                histogram.counts[level] +=
                    ((const uint64_t *)survey->parts[part])[c * LEVELS + level];
        make_table(survey->plan, &histogram, (uint8_t *)tables + c * LEVELS);
    }
}

static void count_tiles(void *context, int row, void *tables)
{
    const struct survey *survey = context;
    const struct image *picture = survey->picture;
    struct statistic_rule rule = survey->plan->rule;
    struct histogram histogram = {0};
    for (int column = 0; column < survey->plan->tiles; column++) {
        count_area(survey, tile_span(rule.x, column), tile_span(rule.y, row), &histogram.counts);
        struct fringe fringe = fringe_of(rule.x, rule.y, column, row);
        for (int i = 0; i < fringe.count; i++)
            histogram.counts[fringe_tone(&fringe, picture->pixels, picture->stride,
                                         layout_channels(picture->layout), i)]++;
        make_table(survey->plan, &histogram, (uint8_t *)tables + column * LEVELS);
    }
}

static void make_cells(void *context, int index, void *cells)
{
    (void)index;
    const struct survey *survey = context;
    int tiles = survey->plan->tiles;
    for (int row = 0; row < tiles; row++)
        for (int i = 0; i < tiles * LEVELS; i++)
            cells_set(cells, tiles, i / LEVELS, row, i % LEVELS,
                      ((const uint8_t *)survey->parts[row])[i]);
}

static inline void map_colours(const struct image *to, const struct image *from,
                               const uint8_t *tables, int channels)
{
    for (int y = 0; y < from->height; y++) {
        const uint8_t *in = image_row(from, y), *end = in + image_row_bytes(from);
        for (uint8_t *out = image_row(to, y); in < end; in += channels, out += channels) {
            uint8_t red = tables[in[0]], green = tables[LEVELS + in[1]];
            uint8_t blue = tables[2 * LEVELS + in[2]];
            if (channels > MAX_COLOURS)
                out[3] = in[3];
            out[0] = red, out[1] = green, out[2] = blue;
        }
    }
}

/* `columns` is room for two numbers for each. */
static void blend_cells(const struct survey *survey, const struct view *to,
                        const struct image *from, const uint32_t *cells, int32_t *columns)
{
    const struct statistic_plan *plan = survey->plan;
    int width = from->width;
    for (int x = 0; x < width; x++) {
        struct cell_place place = cell_place_of(plan->rule.x, to->left + x);
        columns[x] = place.cell * LEVELS;
        columns[width + x] = place.weight;
    }
    for (int y = 0; y < from->height; y++) {
        struct cell_place place = cell_place_of(plan->rule.y, to->top + y);
        struct blend_row row = {cells + place.cell * (plan->tiles + 1) * LEVELS, columns,
                                columns + width, place.weight};
        survey->loops->blend(image_row(&to->image, y), image_row(from, y), width,
                             layout_channels(from->layout), row);
    }
}

/* After success, the caller releases the one row of the second memo. */
static bool acquire_result(struct survey *survey, struct memo *memos, const void **result,
                           struct gpufilter_error *error)
{
    const struct statistic_plan *plan = survey->plan;
    struct row_recipe part = {plan->histograms * sizeof(uint64_t[LEVELS]), count_rows, survey};
    struct row_recipe whole = {(size_t)plan->histograms * LEVELS, make_tables, survey};
    if (plan->kind == STATISTIC_CLAHE) {
        part = (struct row_recipe){(size_t)plan->tiles * LEVELS, count_tiles, survey};
        whole = (struct row_recipe){cell_words(plan->tiles) * sizeof(uint32_t), make_cells, survey};
    }
    struct interval parts = {0, survey->part_count};
    if (!memo_acquire(&memos[0], parts, part, survey->parts, error))
        return false;
    bool is_made = memo_acquire(&memos[1], (struct interval){0, 1}, whole, result, error);
    memo_release(&memos[0], parts);
    return is_made;
}

bool statistic_run(const struct tone_loops *loops, struct queue *queue, const struct task *task,
                   struct gpufilter_error *error)
{
    enum { LEAST_PART_BYTES = 256 << 10 };
    const struct statistic_plan *plan = statistic_plan_of(task->node);
    const struct view *to = &task->destination;
    struct image from = view_part(&task->source, view_area(to)).image;
    struct survey survey = {loops, plan, &task->source.image, .part_count = plan->tiles};
    if (task->memos && plan->kind != STATISTIC_CLAHE)
        survey.part_count =
            (int)MIN(DIVIDE_UP(image_bytes(task->source.image), LEAST_PART_BYTES), MAX_PARTS);

    struct memo own[NODE_MEMOS] = {EMPTY_MEMO, EMPTY_MEMO},
                *memos = task->memos ? task->memos : own;
    const void *result;
    bool is_known = buffer_reserve(&queue->scratch, from.width * sizeof(int32_t[2]), error) &&
                    acquire_result(&survey, memos, &result, error);
    if (is_known) {
        if (plan->kind == STATISTIC_CLAHE)
            blend_cells(&survey, to, &from, result, queue->scratch.data);
        else if (plan->histograms > 1 && from.layout == GPUFILTER_RGB)
            map_colours(&to->image, &from, result, 3);
        else if (plan->histograms > 1)
            map_colours(&to->image, &from, result, 4);
        else
            loops->map(&to->image, &from, result, layout_has_alpha(from.layout));
        memo_release(&memos[1], (struct interval){0, 1});
    }
    for (int i = 0; i < NODE_MEMOS; i++)
        memo_clear(&own[i]);
    return is_known;
}
