/* The tones in plain C, which is their definition. */
#include "ops/sample.h"
#include "ops/tone/statistic.h"

static void map(const struct image *to, const struct image *from, const uint8_t levels[LEVELS],
                bool copies_alpha)
{
    int channels = layout_channels(from->layout), length = image_row_bytes(from);
    for (int y = 0; y < from->height; y++) {
        const uint8_t *in = image_row(from, y);
        uint8_t *out = image_row(to, y);
        for (int i = 0; i < length; i++)
            out[i] = levels[in[i]];
        for (int i = channels - 1; copies_alpha && i < length; i += channels)
            out[i] = in[i];
    }
}

void find_tones_singly(uint8_t *tones, const uint8_t *pixels, int count, int channels)
{
    for (int x = 0; x < count; x++)
        tones[x] = (uint8_t)tone_of(pixels + x * channels, channels);
}

void blend_singly(uint8_t *out, const uint8_t *in, int count, int channels, struct blend_row row)
{
    int colours = channels < 3 ? 1 : MAX_COLOURS;
    for (int x = 0; x < count; x++, in += channels, out += channels) {
        int tone = tone_of(in, channels);
        const uint8_t *corners = (const uint8_t *)&row.cells[row.offsets[x] + tone];
        int change = blend_corners(corners, row.weights[x], row.down) - tone;
        for (int c = 0; c < channels; c++)
            out[c] = c < colours ? (uint8_t)clamp_to(in[c] + change, 255) : in[c];
    }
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
    return 500 * PICOSECONDS;
}

static bool run_statistic(struct queue *queue, const struct task *task,
                          struct gpufilter_error *error)
{
    static const struct tone_loops loops = {map, find_tones_singly, blend_singly};
    return statistic_run(&loops, queue, task, error);
}

static double statistic_cost(const struct node *node)
{
    return (statistic_plan_of(node)->kind == STATISTIC_CLAHE ? 3 : 1) * NANOSECONDS;
}

const struct implementation table_scalar = {.cost = table_cost, .run = run_table};
const struct implementation statistic_scalar = {.cost = statistic_cost, .run = run_statistic};
