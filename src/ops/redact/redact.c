#include "ops/redact/redact.h"

#include "ops/colour/pixel.h"

#include <string.h>

static void repeat_pixel(uint8_t *to, uint32_t pixel, int channels, int count)
{
    enum { FEW = 8 }; /* are not worth a call */
    int bytes = count * channels, done = MIN(count, FEW) * channels;
    for (int i = 0; i < done; i += channels)
        for (int c = 0; c < channels; c++)
            to[i + c] = pixel_channel(pixel, c);
    for (; done < bytes; done *= 2)
        memcpy(to + done, to, MIN(done, bytes - done));
}

static void repeat_first_row(const struct image *rows)
{
    for (int y = 1; y < rows->height; y++)
        memcpy(image_row(rows, y), rows->pixels, image_row_bytes(rows));
}

static void add_row(uint32_t *restrict sums, const uint8_t *restrict row, int count)
{
    enum { RUN = 16 }; /* a loop of fixed length is vectorised at -O2 */
    for (; count >= RUN; count -= RUN, sums += RUN, row += RUN)
        for (int i = 0; i < RUN; i++)
            sums[i] += row[i];
    for (int i = 0; i < count; i++)
        sums[i] += row[i];
}

static void add_weighted_row(uint32_t *sums, const uint8_t *row, int count, int channels)
{
    for (int alpha = channels - 1; alpha < count; alpha += channels) {
        for (int i = alpha - channels + 1; i < alpha; i++)
            sums[i] += row[i] * row[alpha];
        sums[alpha] += row[alpha];
    }
}

/* Each view has its part of one row of cells. `columns` is room for a sum of each sample. */
static void pixelate_row(const struct pixelate_plan *plan, struct view source, struct view result,
                         uint32_t *columns)
{
    int channels = layout_channels(source.image.layout), samples = image_row_bytes(&source.image);
    memset(columns, 0, samples * sizeof *columns);
    for (int y = 0; y < source.image.height; y++) {
        if (plan->weighs_colour)
            add_weighted_row(columns, image_row(&source.image, y), samples, channels);
        else
            add_row(columns, image_row(&source.image, y), samples);
    }
    struct rectangle cells = cells_under(plan, view_area(&result));
    for (int cell = cells.x; cell < cells.x + cells.width; cell++) {
        struct interval read = cell_within(plan->x, cell, source.left, source.image.width);
        struct interval written = cell_within(plan->x, cell, result.left, result.image.width);
        uint64_t sums[MAX_CHANNELS] = {0};
        for (int c = 0; c < channels; c++)
            for (int x = read.first - source.left, n = 0; n < read.count; x++, n++)
                sums[c] += columns[x * channels + c];
        repeat_pixel(result.image.pixels + (written.first - result.left) * channels,
                     cell_mean(plan, channels, sums, (uint64_t)read.count * source.image.height),
                     channels, written.count);
    }
    repeat_first_row(&result.image);
}

static struct view cell_row_of(const struct view *view, struct cell_axis axis, int cell)
{
    struct interval rows = cell_within(axis, cell, view->top, view->image.height);
    return view_part(view,
                     (struct rectangle){view->left, rows.first, view->image.width, rows.count});
}

static bool run_pixelate(struct queue *queue, const struct task *task,
                         struct gpufilter_error *error)
{
    const struct pixelate_plan *plan = task->node->plan;
    const struct image *result = &task->destination.image;
    if (!buffer_reserve(&queue->scratch, image_row_bytes(&task->source.image) * sizeof(uint32_t),
                        error))
        return false;
    struct rectangle cells = cells_under(plan, view_area(&task->destination));
    for (int cell = cells.y; cell < cells.y + cells.height; cell++)
        pixelate_row(plan, cell_row_of(&task->source, plan->y, cell),
                     cell_row_of(&task->destination, plan->y, cell), queue->scratch.data);

    struct image own = view_part(&task->source, view_area(&task->destination)).image;
    int channels = layout_channels(own.layout);
    for (int y = 0; plan->copies_alpha && y < own.height; y++)
        for (int i = channels - 1; i < image_row_bytes(&own); i += channels)
            image_row(result, y)[i] = image_row(&own, y)[i];
    return true;
}

static double pixelate_cost(const struct node *node)
{
    const struct pixelate_plan *plan = node->plan;
    double side = plan->x.side, adding = plan->weighs_colour ? 1 : 0.3;
    return (adding + 1 / side + 8 / (side * side)) * NANOSECONDS;
}

struct rectangle cells_under(const struct pixelate_plan *plan, struct rectangle area)
{
    int x = cell_at(plan->x, area.x), y = cell_at(plan->y, area.y);
    return (struct rectangle){x, y, cell_at(plan->x, area.x + area.width - 1) - x + 1,
                              cell_at(plan->y, area.y + area.height - 1) - y + 1};
}

static struct rectangle pixelate_needs(const struct node *node, struct rectangle *area)
{
    const struct pixelate_plan *plan = node->plan;
    struct rectangle cells = cells_under(plan, *area);
    int side = plan->x.side;
    return rectangle_intersection((struct rectangle){cells.x * side - plan->x.cut,
                                                     cells.y * side - plan->y.cut,
                                                     cells.width * side, cells.height * side},
                                  (struct rectangle){0, 0, node->input.width, node->input.height});
}

static bool pixelations_are_alike(const struct node *a, const struct node *b)
{
    const struct pixelate_plan *one = a->plan, *other = b->plan;
    return one->weighs_colour == other->weighs_colour && one->copies_alpha == other->copies_alpha;
}

const struct operation pixelate_operation = {
    .name = "pixelate",
    .needs = pixelate_needs,
    .are_alike = pixelations_are_alike,
    .on_cpu = {[VARIANT_SCALAR] =
                   &(const struct implementation){.cost = pixelate_cost, .run = run_pixelate}},
};

static struct cell_axis cells_along(int size, int side, bool is_mirrored)
{
    return (struct cell_axis){side, is_mirrored ? ROUND_UP(size, side) - size : 0};
}

bool plan_pixelate(struct node_list *list, const struct filter *filter, const struct step *step,
                   struct gpufilter_error *error)
{
    struct shape shape = list->shape;
    struct pixelate_plan *plan =
        node_list_add(list, &pixelate_operation, shape, sizeof *plan, error);
    if (!plan)
        return false;
    bool has_alpha = layout_has_alpha(shape.layout);
    *plan = (struct pixelate_plan){
        cells_along(shape.width, step->cell_side, shape.orientation.mirror_x),
        cells_along(shape.height, step->cell_side, shape.orientation.mirror_y),
        has_alpha && filter->alpha == ALPHA_WEIGHTED, has_alpha && filter->alpha == ALPHA_KEEP};
    return true;
}

void fill_image(const struct image *image, uint32_t pixel)
{
    repeat_pixel(image->pixels, pixel, layout_channels(image->layout), image->width);
    repeat_first_row(image);
}

static bool run_fill(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct fill_plan *plan = task->node->plan;
    fill_image(&task->destination.image, plan->pixel);
    return true;
}

static double fill_cost(const struct node *node)
{
    (void)node;
    return 50 * PICOSECONDS;
}

const struct operation fill_operation = {
    .name = "fill",
    .is_shift_invariant = true,
    .mixes_colours = true,
    .on_cpu = {[VARIANT_SCALAR] =
                   &(const struct implementation){.cost = fill_cost, .run = run_fill}},
};

bool plan_fill(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error)
{
    (void)filter;
    struct fill_plan *plan = node_list_add(list, &fill_operation, list->shape, sizeof *plan, error);
    if (!plan)
        return false;
    plan->pixel = opaque_pixel(packed_colour(step->colour), list->shape.layout);
    return true;
}
