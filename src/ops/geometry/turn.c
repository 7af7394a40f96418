#include "ops/geometry/turn.h"

#include <string.h>

static inline void copy_pixels(uint8_t *out, const uint8_t *in, ptrdiff_t step, int count,
                               int bytes)
{
    for (int i = 0; i < count; i++)
        memcpy(out + i * bytes, in + i * step, bytes);
}

void turn_area(const struct image *destination, struct turned_source source, struct rectangle area)
{
    int bytes = image_pixel_bytes(destination);
    for (int y = area.y; area.width > 0 && y < area.y + area.height; y++) {
        uint8_t *out = image_row(destination, y) + area.x * bytes;
        const uint8_t *in = source.origin + area.x * source.x_step + y * source.y_step;
        if (source.x_step == bytes)
            memcpy(out, in, (size_t)area.width * bytes);
        else if (bytes == 1) /* a constant size avoids a call a pixel */
            copy_pixels(out, in, source.x_step, area.width, 1);
        else if (bytes == 3)
            copy_pixels(out, in, source.x_step, area.width, 3);
        else if (bytes == 4)
            copy_pixels(out, in, source.x_step, area.width, 4);
        else
            copy_pixels(out, in, source.x_step, area.width, bytes);
    }
}

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct image *destination = &task->destination.image;
    turn_area(destination, turned_source_of(task),
              (struct rectangle){0, 0, destination->width, destination->height});
    return true;
}

static double cost(const struct node *node)
{
    double per_pixel = 1 * NANOSECONDS;
    return per_pixel / layout_channels(node->output.layout);
}

static struct rectangle needs(const struct node *node, struct rectangle *area)
{
    return rectangle_as_stored(*area, node->input);
}

static bool are_alike(const struct node *a, const struct node *b)
{
    struct orientation one = a->input.orientation, other = b->input.orientation;
    return one.transposed == other.transposed && (one.transposed || one.mirror_x == other.mirror_x);
}

const struct operation turn_operation = {
    .name = "turn",
    .needs = needs,
    .is_auxiliary = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run},
               SIMD_ENTRIES(turn)},
};

bool plan_turn(struct node_list *list, struct gpufilter_error *error)
{
    return orientation_is_upright(list->shape.orientation) ||
           node_list_add(list, &turn_operation, shape_upright(list->shape), 0, error);
}

bool plan_turn_step(struct node_list *list, const struct filter *filter, const struct step *step,
                    struct gpufilter_error *error)
{
    (void)filter;
    list->shape.orientation = orientation_then(list->shape.orientation, step->turn);
    if (step->turn.transposed && list->pixel_aspect > 0)
        list->pixel_aspect = 1 / list->pixel_aspect;
    return plan_turn(list, error);
}
