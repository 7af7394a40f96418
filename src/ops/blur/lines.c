/* What the walks share, and the reference kernels. */
#include "ops/blur/lines.h"

#include <string.h>

struct line_source line_source_for(const struct convolve_plan *plan, const struct image *image,
                                   uint8_t *constant_row)
{
    int channels = plan->rule.channels;
    for (int x = 0; plan->border == BORDER_CONSTANT && x < image->width; x++)
        for (int c = 0; c < channels; c++)
            constant_row[x * channels + c] = plan->outside[c];
    return (struct line_source){plan, image, constant_row};
}

const uint8_t *bordered_row(const struct line_source *source, int y)
{
    y = border_index(source->plan->border, y, source->image->height);
    return y < 0 ? source->constant_row : image_row(source->image, y);
}

static uint32_t sample_of(const struct convolve_plan *plan, const uint8_t *pixel, int channel)
{
    const struct pixel_rule *rule = &plan->rule;
    return rule_is_wide(rule)
               ? wide_sample(rule, plan->tables, channel, pixel[channel], pixel[rule->channels - 1])
               : pixel[channel];
}

/* Repeats the first `size` sums until there are `count`. */
static void repeat_sums(uint32_t *sums, int size, int count)
{
    for (; size < count; size *= 2)
        memcpy(sums + size, sums, MIN(size, count - size) * sizeof *sums);
}

void extend_sums(const struct line_source *source, uint32_t *sums, int before, int after,
                 int weight)
{
    const struct convolve_plan *plan = source->plan;
    enum border_mode border = plan->border;
    int width = source->image->width, channels = plan->rule.channels;
    uint32_t outside[MAX_CHANNELS];
    for (int c = 0; c < channels; c++)
        outside[c] = weight * sample_of(plan, plan->outside, c);
    bool is_flat = border == BORDER_REPLICATE || border == BORDER_CONSTANT;
    const struct interval sides[] = {{-before, before}, {width, after}};
    for (const struct interval *side = sides; side < sides + COUNT_OF(sides); side++) {
        int distinct = is_flat ? MIN(side->count, 1) : side->count;
        for (int x = side->first; x < side->first + distinct; x++) {
            int from = border_index(border, x, width);
            const uint32_t *pixel = from < 0 ? outside : sums + from * channels;
            for (int c = 0; c < channels; c++)
                sums[x * channels + c] = pixel[c];
        }
        repeat_sums(sums + side->first * channels, distinct * channels, side->count * channels);
    }
}

void *carve(struct carving *carving, size_t count, size_t size)
{
    void *part = carving->memory ? carving->memory + carving->size : NULL;
    carving->size += ROUND_UP((count + LINE_SLACK) * size, BUFFER_ALIGNMENT);
    return part;
}

static void add_rows(const struct convolve_plan *plan, const struct weighted_rows *rows, int count,
                     uint32_t *sums)
{
    int channels = plan->rule.channels;
    for (int r = 0; r < rows->count; r++) {
        const uint8_t *row = rows->rows[r];
        uint32_t weight = rows->weights[r];
        if (rule_is_wide(&plan->rule))
            for (int i = 0; i < count; i += channels)
                for (int c = 0; c < channels; c++)
                    sums[i + c] += weight * sample_of(plan, row + i, c);
        else
            for (int i = 0; i < count; i++)
                sums[i] += weight * row[i];
    }
}

static void run_totals(const struct box_plan *plan, const uint32_t *columns, int count,
                       uint32_t *totals)
{
    struct box_rule rule = plan->rule;
    int channels = plan->direct.rule.channels;
    for (int i = 0; i < count; i++)
        totals[i + channels] = totals[i] + box_column(&rule, columns[i]);
}

static void finish_pixel(const struct result_row *target, const struct pixel_rule *rule, int first,
                         const int32_t *sums)
{
    for (int c = 0; c < rule->channels; c++)
        target->destination[first + c] = finish_sample(
            rule, target->plan->tables, c,
            (struct sample_sums){sums[c], 0, sums[rule->channels - 1]}, target->source[first + c]);
}

static void finish_box(const struct box_plan *plan, const uint32_t *totals,
                       const struct result_row *target)
{
    struct pixel_rule rule = plan->direct.rule;
    int span = plan->x.count * rule.channels;
    for (int first = 0; first < target->count; first += rule.channels) {
        int32_t sums[MAX_CHANNELS];
        for (int c = 0, i = first; c < rule.channels; c++, i++) {
            uint32_t total = totals[i + span] - totals[i];
            sums[c] = plan->rule.is_adaptive
                          ? adaptive_level(&plan->rule, total, target->source[i]) << rule.sum_bits
                          : box_sum(&plan->rule, total);
        }
        finish_pixel(target, &rule, first, sums);
    }
}

static void weigh_lines(const struct coarse_axis *axis, const void *const *lines, int count,
                        float *sums)
{
    memset(sums, 0, count * sizeof *sums);
    for (int t = 0; t <= 2 * axis->spacing.radius; t++) {
        const float *line = lines[t], tap = axis->taps[t];
        for (int i = 0; i < count; i++)
            sums[i] = fmaf(tap, line[i], sums[i]);
    }
}

static void enlarge(const struct enlargement *places, const float *points, int count, float *line)
{
    for (int i = 0; i < count; i++) {
        const float *point = points + places->indices[i];
        line[i] = blend((struct shares){places->before[i], places->after[i]}, *point,
                        places->degree == 2 ? point[-places->channels] - *point : 0,
                        point[places->channels] - *point);
    }
}

static float level_of(const struct term_row *term, int index)
{
    float own = term->own[index];
    return blend(term->shares, own, term->before ? term->before[index] - own : 0,
                 term->after[index] - own);
}

static void finish_terms(const struct term_row *terms, int term_count,
                         const struct result_row *target)
{
    struct pixel_rule rule = target->plan->rule;
    for (int first = 0; first < target->count; first += rule.channels) {
        int32_t sums[MAX_CHANNELS] = {0};
        for (const struct term_row *term = terms; term < terms + term_count; term++)
            for (int c = 0, i = first; c < rule.channels; c++, i++)
                sums[c] += (int32_t)(level_of(term, i) * term->gain);
        finish_pixel(target, &rule, first, sums);
    }
}

static const struct line_kernels kernels = {add_rows,    run_totals, finish_box,
                                            weigh_lines, enlarge,    finish_terms};

static double box_cost(const struct node *node)
{
    (void)node;
    return 7 * NANOSECONDS;
}

static bool run_box(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    return box_run(&kernels, queue, task, error);
}

static double coarse_cost(const struct node *node)
{
    double finish = 8, per_product = 1.5;
    return (finish + per_product * coarse_plan_products(node->plan)) * NANOSECONDS;
}

static bool run_coarse(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    return coarse_run(&kernels, queue, task, error);
}

const struct implementation box_scalar = {.cost = box_cost, .run = run_box};
const struct implementation coarse_scalar = {.cost = coarse_cost, .run = run_coarse};
