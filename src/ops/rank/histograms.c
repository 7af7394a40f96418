#include "ops/rank/histograms.h"

#include "ops/rank/lines.h"

#include <string.h>

/* The bins in use of a narrow strip stay in a first-level cache. A wide window needs a wider one,
 * to repay the columns that strips share. */
enum { USUAL_STRIP_RESULTS = 256, STRIP_WINDOWS = 6 };

static int strip_results(int width, int side)
{
    int strips = DIVIDE_UP(width, MAX(USUAL_STRIP_RESULTS, STRIP_WINDOWS * side));
    return DIVIDE_UP(width, strips);
}

struct strip_walk {
    const struct histogram_method *method;
    const struct task *task;
    const struct window *window;
    struct histogram_strip strip;
    struct interval columns;
    uint8_t *lines[2];
};

/* `y` counts from the destination's first row. */
static const uint8_t *strip_line(const struct strip_walk *walk, int slot, int y)
{
    const struct image *source = &walk->task->source.image;
    extend_row(walk->lines[slot], walk->window, source,
               row_or_border(walk->window, source, task_first_row(walk->task) + y), walk->columns);
    return walk->lines[slot];
}

static void filter_channel(const struct strip_walk *walk, int channel)
{
    const struct image *destination = &walk->task->destination.image;
    int radius = walk->window->radius_y;
    int offset = (walk->columns.first + walk->window->radius_x) * walk->strip.step + channel;
    memset(walk->strip.columns, 0, walk->columns.count * walk->method->column_bytes);
    for (int y = -radius - 1; y < radius; y++)
        walk->method->add_line(&walk->strip, strip_line(walk, 0, y) + channel);
    for (int y = 0; y < destination->height; y++)
        walk->method->advance(&walk->strip, strip_line(walk, 0, y - radius - 1) + channel,
                              strip_line(walk, 1, y + radius) + channel,
                              image_row(destination, y) + offset);
}

bool median_by_histograms(const struct histogram_method *method, struct queue *queue,
                          const struct task *task, struct gpufilter_error *error)
{
    const struct window *window = &rank_plan_of(task->node)->window;
    const struct image *destination = &task->destination.image;
    int channels = layout_channels(destination->layout), side = 2 * window->radius_x + 1;
    int width = destination->width, results = strip_results(width, side);
    size_t most_columns = results + side - 1, pitch = line_pitch(most_columns * channels);
    if (!buffer_reserve(&queue->scratch, 2 * pitch + most_columns * method->column_bytes, error))
        return false;

    uint8_t *memory = queue->scratch.data;
    struct strip_walk walk = {
        method,
        task,
        window,
        {memory + 2 * pitch, results, side, side * (2 * window->radius_y + 1) / 2, channels},
        .lines = {memory, memory + pitch},
    };
    for (int x = 0; x < width; x += results) {
        walk.strip.results = MIN(results, width - x);
        walk.columns = (struct interval){x - window->radius_x, walk.strip.results + side - 1};
        for (int c = 0; c < channels - window->copies_alpha; c++)
            filter_channel(&walk, c);
    }
    for (int y = 0; y < destination->height; y++)
        restore_alpha(window, task, y);
    return true;
}

double histogram_columns_per_result(const struct node *node)
{
    int side = 2 * rank_plan_of(node)->window.radius_x + 1;
    return 1 + (side - 1.0) / strip_results(node->input.width, side);
}
