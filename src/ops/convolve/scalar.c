/* The reference: arithmetic.h applied in the plainest way. */
#include "ops/convolve/convolve.h"

#include <string.h>

struct scalar_rows {
    int length;        /* samples in a row */
    int32_t *sums[2];  /* for each row of the result; the second only for a magnitude */
    int32_t *row_sums; /* one row's, before rounding */
    int16_t *extended; /* one row's samples, with its border */
    int16_t *between;  /* for each source row, after the one beyond a constant border */
    bool *is_filtered; /* whether that row of `between` is there yet */
};

static bool place_rows(struct scalar_rows *rows, struct buffer *scratch,
                       const struct convolve_task *task, struct gpufilter_error *error)
{
    const struct convolve_plan *plan = task->plan;
    rows->length = image_row_bytes(&task->source);
    size_t results = (size_t)rows->length * task->destination.height;
    size_t sums = plan->rule.combine == COMBINE_MAGNITUDE ? 2 * results : results;
    size_t extended = rows->length + 2 * plan->radius_x * plan->rule.channels;
    size_t sources = (size_t)task->source.height + 1, between = sources * rows->length;
    size_t size = (sums + rows->length) * sizeof(int32_t) + (extended + between) * sizeof(int16_t);
    if (!buffer_reserve(scratch, size + sources * sizeof(bool), error))
        return false;
    rows->sums[0] = memset(scratch->data, 0, sums * sizeof(int32_t));
    rows->sums[1] = rows->sums[0] + sums - results;
    rows->row_sums = rows->sums[0] + sums;
    rows->extended = (int16_t *)(rows->row_sums + rows->length);
    rows->between = rows->extended + extended;
    rows->is_filtered = (bool *)(rows->between + between);
    return true;
}

/* `y` is a source row, or -1 for the constant. */
static void load_row(int16_t *samples, const struct convolve_task *task, int y,
                     const struct taps *taps)
{
    const struct convolve_plan *plan = task->plan;
    const struct pixel_rule *rule = &plan->rule;
    const uint8_t *row = y < 0 ? NULL : image_row(&task->source, y);
    for (int i = 0; i < task->source.width + taps->count - 1; i++) {
        int x = border_index(plan->border, i + taps->first, task->source.width);
        const uint8_t *pixel = x < 0 || y < 0 ? plan->outside : row + x * rule->channels;
        if (rule_is_wide(rule))
            for (int c = 0; c < rule->channels; c++)
                *samples++ =
                    wide_sample(rule, plan->tables, c, pixel[c], pixel[rule->channels - 1]);
        else
            for (int c = 0; c < rule->channels; c++)
                *samples++ = pixel[c];
    }
}

/* A loop of fixed length is one that compilers vectorise at -O2, on any processor. */
enum { RUN = 8 };

static void accumulate(int32_t *restrict sums, const int16_t *restrict samples, int16_t tap,
                       int length)
{
    for (; length >= RUN; length -= RUN, sums += RUN, samples += RUN)
        for (int i = 0; i < RUN; i++)
            sums[i] += tap * samples[i];
    for (int i = 0; i < length; i++)
        sums[i] += tap * samples[i];
}

static void round_sums(int16_t *restrict samples, const int32_t *restrict sums, int bits,
                       int length)
{
    for (; length >= RUN; length -= RUN, sums += RUN, samples += RUN)
        for (int i = 0; i < RUN; i++)
            samples[i] = (int16_t)round_shift(sums[i], bits);
    for (int i = 0; i < length; i++)
        samples[i] = (int16_t)round_shift(sums[i], bits);
}

static const int16_t *filtered_row(const struct scalar_rows *rows, const struct convolve_task *task,
                                   int y, const struct taps *taps)
{
    const struct pixel_rule *rule = &task->plan->rule;
    int16_t *between = rows->between + (size_t)(y + 1) * rows->length;
    if (rows->is_filtered[y + 1])
        return between;
    rows->is_filtered[y + 1] = true;

    load_row(rows->extended, task, y, taps);
    memset(rows->row_sums, 0, rows->length * sizeof *rows->row_sums);
    for (int i = 0; i < taps->count; i++)
        accumulate(rows->row_sums, rows->extended + i * rule->channels, taps->values[i],
                   rows->length);
    round_sums(between, rows->row_sums, rule_row_shift(rule), rows->length);
    return between;
}

static void add_term(const struct scalar_rows *rows, const struct convolve_task *task,
                     const struct term *term, int32_t *sums)
{
    memset(rows->is_filtered, 0, ((size_t)task->source.height + 1) * sizeof(bool));
    for (int y = 0; y < task->destination.height; y++, sums += rows->length) {
        for (int j = 0; j < term->column.count; j++) {
            int source_y =
                border_index(task->plan->border, task->first_row + y + term->column.first + j,
                             task->source.height);
            accumulate(sums, filtered_row(rows, task, source_y, &term->row), term->column.values[j],
                       rows->length);
        }
    }
}

static void finish_row(const struct scalar_rows *rows, const struct convolve_task *task, int y)
{
    const struct pixel_rule rule = task->plan->rule;
    const int32_t *first = rows->sums[0] + (size_t)y * rows->length;
    const int32_t *second = rows->sums[1] + (size_t)y * rows->length;
    const uint8_t *source = image_row(&task->source, task->first_row + y);
    uint8_t *result = image_row(&task->destination, y);
    for (int pixel = 0; pixel < rows->length; pixel += rule.channels) {
        for (int c = 0, i = pixel; c < rule.channels; c++, i++) {
            struct sample_sums sums = {first[i], second[i], first[pixel + rule.channels - 1]};
            result[i] = finish_sample(&rule, task->plan->tables, c, sums, source[i]);
        }
    }
}

static bool run(struct queue *queue, const struct task *given, struct gpufilter_error *error)
{
    struct convolve_task task = convolve_task_of(given);
    struct scalar_rows rows;
    if (!place_rows(&rows, &queue->scratch, &task, error))
        return false;
    for (int t = 0; t < task.plan->term_count; t++)
        add_term(&rows, &task, &task.plan->terms[t], rows.sums[t > 0]);
    for (int y = 0; y < task.destination.height; y++)
        finish_row(&rows, &task, y);
    return true;
}

static double cost(const struct node *node)
{
    double finish = 7, per_tap = 0.25;
    return (finish + per_tap * convolve_plan_taps(node->plan)) * NANOSECONDS;
}

const struct implementation convolve_scalar = {.cost = cost, .run = run};
