#include "ops/rank/lines.h"

#include <string.h>

static void repeat_pixel(uint8_t *out, const uint8_t *pixel, int channels, int count)
{
    memcpy(out, pixel, channels);
    for (int done = 1; done < count; done *= 2)
        memcpy(out + done * channels, out, MIN(done, count - done) * channels);
}

/* For columns that all lie on one side of the row. */
static void fill_border(uint8_t *out, const struct window *window, const struct image *source,
                        const uint8_t *row, int first, int count)
{
    int channels = layout_channels(source->layout);
    if (count == 0)
        return;
    if (!row || window->border == BORDER_CONSTANT) {
        repeat_pixel(out, window->outside, channels, count);
    } else if (window->border == BORDER_REPLICATE) {
        repeat_pixel(out, row + (first < 0 ? 0 : source->width - 1) * channels, channels, count);
    } else {
        for (int x = first; x < first + count; x++) {
            const uint8_t *pixel = row + border_index(window->border, x, source->width) * channels;
            for (int c = 0; c < channels; c++)
                *out++ = pixel[c];
        }
    }
}

void extend_row(uint8_t *line, const struct window *window, const struct image *source,
                const uint8_t *row, struct interval columns)
{
    int channels = layout_channels(source->layout), end = columns.first + columns.count;
    if (!row) {
        fill_border(line, window, source, NULL, columns.first, columns.count);
        return;
    }
    int left = MIN(MAX(columns.first, 0), end), right = MAX(MIN(end, source->width), left);
    uint8_t *inside = line + (left - columns.first) * channels;
    if (right > left && inside != row + left * channels)
        memcpy(inside, row + left * channels, (right - left) * channels);
    fill_border(line, window, source, row, columns.first, left - columns.first);
    fill_border(inside + (right - left) * channels, window, source, row, right, end - right);
}

/* In pieces of a fixed size, which compilers turn into vectors. */
static void copy_last_channel(uint8_t *restrict out, const uint8_t *restrict in, int length,
                              int channels)
{
    enum { PIECE = 16 };
    uint8_t mask[PIECE];
    for (int i = 0; i < PIECE; i++)
        mask[i] = (i + 1) & (channels - 1) ? 0 : 255;
    for (; length >= PIECE; length -= PIECE, in += PIECE, out += PIECE)
        for (int i = 0; i < PIECE; i++)
            out[i] ^= (out[i] ^ in[i]) & mask[i];
    for (int i = channels - 1; i < length; i += channels)
        out[i] = in[i];
}

void restore_alpha(const struct window *window, const struct task *task, int y)
{
    const struct image *source = &task->source.image;
    if (window->copies_alpha)
        copy_last_channel(image_row(&task->destination.image, y),
                          image_row(source, task_first_row(task) + y), image_row_bytes(source),
                          layout_channels(source->layout));
}

bool line_ring_init(struct line_ring *ring, const struct window *window, const struct task *task,
                    int rows_at_once, struct queue *queue, struct gpufilter_error *error)
{
    const struct image *source = &task->source.image;
    size_t margin = ROUND_UP(window->radius_x * image_pixel_bytes(source), BUFFER_ALIGNMENT);
    *ring = (struct line_ring){window, task, 2 * window->radius_y + rows_at_once,
                               .pitch = line_pitch(image_row_bytes(source) + 2 * margin)};
    if (!buffer_reserve(&queue->scratch, ring->count * ring->pitch, error))
        return false;
    ring->first_line = (uint8_t *)queue->scratch.data + margin;
    return true;
}

void line_ring_move(struct line_ring *ring, int y, const uint8_t **lines)
{
    const struct window *window = ring->window;
    const struct image *source = &ring->task->source.image;
    int top = task_first_row(ring->task) - window->radius_y, radius = window->radius_x;
    for (int i = 0, slot = y % ring->count; i < ring->count; i++) {
        uint8_t *line = ring->first_line + slot * ring->pitch;
        if (y + i >= ring->loaded)
            extend_row(line - radius * image_pixel_bytes(source), window, source,
                       row_or_border(window, source, top + y + i),
                       (struct interval){-radius, source->width + 2 * radius});
        lines[i] = line;
        slot = slot + 1 < ring->count ? slot + 1 : 0;
    }
    ring->loaded = y + ring->count;
}
