#include "ops/geometry/pad.h"

#include "ops/colour/colour.h"
#include "ops/redact/redact.h"
#include "ops/sample.h"

static void fill_part(const struct image *canvas, struct rectangle area, uint32_t pixel)
{
    if (area.width > 0 && area.height > 0) {
        struct image part = image_crop(canvas, area);
        fill_image(&part, pixel);
    }
}

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct image *canvas = &task->destination.image;
    uint32_t pixel = ((const struct pad_plan *)task->node->plan)->pixel;
    int width = canvas->width, height = canvas->height;
    struct rectangle inner =
        rectangle_intersection(padded_source_of(task), (struct rectangle){0, 0, width, height});
    int right = inner.x + inner.width, bottom = inner.y + inner.height;
    fill_part(canvas, (struct rectangle){0, 0, width, inner.y}, pixel);
    fill_part(canvas, (struct rectangle){0, inner.y, inner.x, inner.height}, pixel);
    fill_part(canvas, (struct rectangle){right, inner.y, width - right, inner.height}, pixel);
    fill_part(canvas, (struct rectangle){0, bottom, width, height - bottom}, pixel);
    if (inner.width > 0) {
        struct image part = image_crop(canvas, inner);
        image_copy(&part, &task->source.image);
    }
    return true;
}

static double cost(const struct node *node)
{
    (void)node;
    return 0.1 * NANOSECONDS;
}

/* A view is never empty, so what lies wholly in the margin asks for the nearest pixel. */
static struct interval part_inside(int first, int count, int size)
{
    int start = clamp_to(first, size - 1);
    return (struct interval){start, clamp_to(first + count - 1, size - 1) - start + 1};
}

static struct rectangle needs(const struct node *node, struct rectangle *area)
{
    const struct pad_plan *plan = node->plan;
    struct interval x = part_inside(area->x - plan->left, area->width, node->input.width);
    struct interval y = part_inside(area->y - plan->top, area->height, node->input.height);
    return (struct rectangle){x.first, y.first, x.count, y.count};
}

const struct operation pad_operation = {
    .name = "pad",
    .needs = needs,
    .is_auxiliary = true,
    .mixes_colours = true,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run}},
};

bool plan_pad(struct node_list *list, const struct filter *filter, const struct step *step,
              struct gpufilter_error *error)
{
    const struct padding *asked = &step->padding;
    if (!plan_step_layout(list, filter, step, error))
        return false;
    struct shape input = list->shape, canvas = input;
    canvas.width = MAX(input.width, asked->width ? asked->width : input.height);
    canvas.height = MAX(input.height, asked->height ? asked->height : input.width);
    if (canvas.width == input.width && canvas.height == input.height)
        return true;
    if (!check_size(canvas.width, canvas.height, list->max_pixels, error))
        return FAIL_WITHIN(error, "cannot pad: ");
    struct pad_plan *plan = node_list_add(list, &pad_operation, canvas, sizeof *plan, error);
    if (!plan)
        return false;
    uint32_t rgb = packed_colour(padding_colour(filter, asked));
    *plan =
        (struct pad_plan){(canvas.width - input.width) / 2, (canvas.height - input.height) / 2,
                          asked->fill == PAD_TRANSPARENT ? 0 : opaque_pixel(rgb, canvas.layout)};
    return true;
}
