#include "ops/overlay/overlay.h"

#include "base/hash.h"
#include "ops/colour/colour.h"

static uint32_t rgba_at(const uint8_t *pixel)
{
    return packed_colour(pixel) | (uint32_t)pixel[3] << 24;
}

/* Inlined with a constant layout, so that the loop has no tests in it. */
static inline __attribute__((always_inline)) void
lay_rows(const struct image *beneath, const struct image *above, enum gpufilter_layout layout)
{
    for (int y = 0; y < above->height; y++) {
        const uint8_t *in = image_row(above, y);
        uint8_t *out = image_row(beneath, y);
        for (int x = 0, width = above->width; x < width; x++)
            lay_pixel(out + x * layout_channels(layout), layout, rgba_at(in + 4 * x));
    }
}

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct overlay_plan *plan = overlay_plan_of(task->node);
    image_copy(&task->destination.image, &task->source.image);
    struct rectangle area = rectangle_intersection(plan->area, view_area(&task->destination));
    if (area.width == 0)
        return true;
    struct view whole = {plan->picture->pixels, plan->area.x, .top = plan->area.y};
    struct image above = view_part(&whole, area).image;
    struct image beneath = view_part(&task->destination, area).image;
    if (beneath.layout == GPUFILTER_RGB)
        lay_rows(&beneath, &above, GPUFILTER_RGB);
    else if (beneath.layout == GPUFILTER_RGBA)
        lay_rows(&beneath, &above, GPUFILTER_RGBA);
    else
        lay_rows(&beneath, &above, beneath.layout);
    return true;
}

static double cost(const struct node *node)
{
    struct shape shape = node->input;
    struct rectangle area = rectangle_intersection(
        overlay_plan_of(node)->area, (struct rectangle){0, 0, shape.width, shape.height});
    return (0.1 + (double)area.width * area.height / shape.width / shape.height) * NANOSECONDS;
}

static bool are_alike(const struct node *a, const struct node *b)
{
    return overlay_plan_of(a)->picture->key == overlay_plan_of(b)->picture->key;
}

const struct operation overlay_operation = {
    .name = "overlay",
    .is_auxiliary = true,
    .mixes_colours = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run}},
};

/* `side` is as in struct overlaying. In the centre the odd pixel goes right and down. */
static int offset_for(int room, int side, int margin)
{
    return side < 0 ? margin : side > 0 ? room - margin : (room - (room < 0)) / 2;
}

bool plan_overlay(struct node_list *list, const struct filter *filter, const struct step *step,
                  struct gpufilter_error *error)
{
    const struct overlaying *asked = &step->overlaying;
    if (!plan_step_layout(list, filter, step, error))
        return false;
    struct shape shape = list->shape;
    struct overlay_plan *plan = node_list_add(list, &overlay_operation, shape, sizeof *plan, error);
    if (!plan)
        return false;
    int width = asked->picture.pixels.width, height = asked->picture.pixels.height;
    *plan = (struct overlay_plan){&asked->picture,
                                  {offset_for(shape.width - width, asked->across, asked->margin),
                                   offset_for(shape.height - height, asked->down, asked->margin),
                                   width, height}};
    return true;
}

void overlay_picture_init(struct overlay_picture *picture, struct image pixels)
{
    *picture = (struct overlay_picture){pixels, .key = hash_mix(0, pixels.width)};
    for (size_t at = 0, end = image_bytes(pixels); at < end; at += 4) {
        const uint8_t *pixel = pixels.pixels + at;
        picture->key = hash_mix(picture->key, rgba_at(pixel));
        picture->has_colour |= pixel[3] > 0 && (pixel[0] != pixel[1] || pixel[1] != pixel[2]);
    }
}
