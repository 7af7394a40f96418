/* Columns come first, so that a band's halo takes no part in the pass along rows. */
#include "ops/rank/extreme.h"

#include "ops/rank/lines.h"

struct extreme_pass {
    run_folder *fold;
    const struct task *task;
    struct window window;
    bool is_maximum;
    int channels, length;    /* the bytes of a row */
    uint8_t *outside;        /* a row of the constant border */
    uint8_t *running;        /* the extreme of some rows */
    uint8_t *middle, *spare; /* rows with room for the border on both sides */
};

/* A window that holds the whole axis, and the border too, gains nothing by growing. */
static struct window clipped_window(const struct node *node, int width, int height)
{
    struct window window = rank_plan_of(node)->window;
    window.radius_x = MIN(window.radius_x, width);
    window.radius_y = MIN(window.radius_y, height);
    return window;
}

/* `y` counts from the destination's first row. */
static const uint8_t *source_row(const struct extreme_pass *pass, int y)
{
    const uint8_t *row =
        row_or_border(&pass->window, &pass->task->source.image, task_first_row(pass->task) + y);
    return row ? row : pass->outside;
}

static uint8_t *result_row(const struct extreme_pass *pass, int y)
{
    return image_row(&pass->task->destination.image, y);
}

static const uint8_t *fold_pair(const struct extreme_pass *pass, uint8_t *out, const uint8_t *a,
                                const uint8_t *b)
{
    pass->fold(out, (const uint8_t *[]){a, b}, 2, pass->length, pass->is_maximum, out);
    return out;
}

/* Each pass makes the span of pixels that a byte stands for up to four times as long. */
static void fold_along_row(const struct extreme_pass *pass, uint8_t *out, const uint8_t *upcoming)
{
    const struct image *source = &pass->task->source.image;
    int radius = pass->window.radius_x, side = 2 * radius + 1, channels = pass->channels;
    uint8_t *from = pass->middle - radius * channels, *to = pass->spare;
    extend_row(from, &pass->window, source, pass->middle,
               (struct interval){-radius, source->width + 2 * radius});
    for (int span = 1; span < side;) {
        int count = MIN(DIVIDE_UP(side, span), MAX_RUNS_FOLDED), next = MIN(count * span, side);
        const uint8_t *runs[MAX_RUNS_FOLDED];
        for (int i = 0; i < count; i++)
            runs[i] = from + MIN(i * span, next - span) * channels;
        pass->fold(next == side ? out : to, runs, count, pass->length + (side - next) * channels,
                   pass->is_maximum, upcoming);
        uint8_t *used = from;
        from = to;
        to = used;
        span = next;
    }
}

/* From rows that together hold the extremes of the window's columns. */
static void finish_row(const struct extreme_pass *pass, int y, const uint8_t *const *rows,
                       int count)
{
    bool is_wide = pass->window.radius_x > 0;
    uint8_t *out = result_row(pass, y);
    pass->fold(is_wide ? pass->middle : out, rows, count, pass->length, pass->is_maximum, out);
    if (is_wide)
        fold_along_row(pass, out, source_row(pass, y + pass->window.radius_y + 1));
    restore_alpha(&pass->window, pass->task, y);
}

/* The extreme of the source's rows from `first` to `last`. */
static const uint8_t *fold_rows(const struct extreme_pass *pass, int first, int last)
{
    const uint8_t *rows[MAX_RUNS_FOLDED] = {source_row(pass, first)};
    for (int y = first + 1; y <= last;) {
        int count = 1;
        while (count < MAX_RUNS_FOLDED && y <= last)
            rows[count++] = source_row(pass, y++);
        pass->fold(pass->running, rows, count, pass->length, pass->is_maximum, pass->running);
        rows[0] = pass->running;
    }
    return rows[0];
}

/* Van Herk's method, for results whose windows all hold the row `first` + radius. The part of each
 * window down to that row waits in the destination, and the part below it grows row by row. */
static void filter_block(const struct extreme_pass *pass, int first, int end)
{
    int radius = pass->window.radius_y;
    const uint8_t *above = fold_rows(pass, MIN(end - radius, first + radius), first + radius);
    for (int y = end - 1; y >= first; y--)
        above = fold_pair(pass, result_row(pass, y), above, source_row(pass, y - radius));
    const uint8_t *below = source_row(pass, first + radius);
    for (int y = first; y < end; y++) {
        if (y > first)
            below = fold_pair(pass, pass->running, below, source_row(pass, y + radius));
        finish_row(pass, y, (const uint8_t *[]){result_row(pass, y), below}, 2);
    }
}

bool extreme_run(run_folder *fold, struct queue *queue, const struct task *task,
                 struct gpufilter_error *error)
{
    const struct image *source = &task->source.image;
    struct extreme_pass pass = {fold,
                                task,
                                clipped_window(task->node, source->width, source->height),
                                rank_plan_of(task->node)->is_maximum,
                                layout_channels(source->layout),
                                .length = image_row_bytes(source)};
    size_t margin = ROUND_UP(pass.window.radius_x * pass.channels, BUFFER_ALIGNMENT);
    size_t pitch = line_pitch(pass.length + 2 * margin);
    if (!buffer_reserve(&queue->scratch, 4 * pitch, error))
        return false;
    pass.outside = queue->scratch.data;
    pass.running = pass.outside + pitch;
    pass.spare = pass.running + pitch;
    pass.middle = pass.spare + pitch + margin;
    extend_row(pass.outside, &pass.window, source, NULL, (struct interval){0, source->width});

    int radius = pass.window.radius_y, side = 2 * radius + 1;
    int height = task->destination.image.height;
    for (int y = 0; side > MAX_RUNS_FOLDED && y < height; y += side)
        filter_block(&pass, y, MIN(y + side, height));
    for (int y = 0; side <= MAX_RUNS_FOLDED && y < height; y++) {
        const uint8_t *rows[MAX_RUNS_FOLDED];
        for (int i = 0; i < side; i++)
            rows[i] = source_row(&pass, y - radius + i);
        finish_row(&pass, y, rows, side);
    }
    return true;
}

double extreme_reads(const struct node *node)
{
    enum { VAN_HERK_READS = 6 };
    int width = node->input.width;
    struct window window = clipped_window(node, width, node->input.height);
    int side = 2 * window.radius_x + 1;
    double reads = MIN(2 * window.radius_y + 1, VAN_HERK_READS);
    for (int span = 1; span < side; span *= MAX_RUNS_FOLDED)
        reads += MIN(DIVIDE_UP(side, span), MAX_RUNS_FOLDED) *
                 (1 + (double)MAX(side - span * MAX_RUNS_FOLDED, 0) / width);
    return reads;
}
