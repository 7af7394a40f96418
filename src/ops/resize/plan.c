/* From a step to the size of its result, and to its nodes. */
#include "ops/colour/colour.h"
#include "ops/colour/light.h"
#include "ops/geometry/turn.h"
#include "ops/resize/cache.h"
#include "ops/resize/resize.h"

#include <math.h>

struct size {
    int64_t width, height;
};

/* `side` times a fraction, rounded to nearest with halves up, or else down. */
static int64_t scaled(int64_t side, int64_t numerator, int64_t denominator, bool to_nearest)
{
    return MAX((2 * side * numerator + to_nearest * denominator) / (2 * denominator), 1);
}

static int64_t percent_of(int side, double percent)
{
    /* A decimal that makes an exact half may fall just short of it in binary. */
    return MAX((int64_t)(side * percent / 100 * (1 + 1e-15) + 0.5), 1);
}

static struct size size_of_result(const struct resizing *asked, struct shape shape)
{
    int64_t width = asked->width, height = asked->height;
    if (asked->sizing == SIZING_PERCENT)
        return (struct size){percent_of(shape.width, asked->percent),
                             percent_of(shape.height, asked->percent)};
    if (asked->sizing == SIZING_FIT && shape.width <= width && shape.height <= height)
        return (struct size){shape.width, shape.height};

    bool is_wider = shape.width * height >= shape.height * width;
    bool covers = asked->sizing == SIZING_COVER, is_exact = asked->sizing == SIZING_EXACT;
    if (is_exact ? height == 0 : is_wider != covers)
        height = scaled(shape.height, width, shape.width, !covers);
    else if (!is_exact || width == 0)
        width = scaled(shape.width, height, shape.height, !covers);
    return (struct size){width, height};
}

/* Stretches the coarser axis, so that no detail is lost. */
static struct shape with_square_pixels(struct shape shape, double pixel_aspect)
{
    shape.width = (int)lround(shape.width * fmax(pixel_aspect, 1));
    shape.height = (int)lround(shape.height / fmin(pixel_aspect, 1));
    return shape;
}

/* Also notes what becomes of oblong pixels. */
static struct size choose_size(struct node_list *list, const struct resizing *asked)
{
    struct shape shape = shape_upright(list->shape);
    if (list->pixel_aspect > 0 &&
        (asked->sizing == SIZING_FIT || asked->sizing == SIZING_CONTAIN)) {
        shape = with_square_pixels(shape, list->pixel_aspect);
        list->pixel_aspect = 1;
    } else if (asked->sizing == SIZING_EXACT && asked->width > 0 && asked->height > 0) {
        list->pixel_aspect *=
            (double)shape.width * asked->height / ((double)shape.height * asked->width);
    }
    return size_of_result(asked, shape);
}

static bool begins_across(const struct resizing *asked, struct shape from, struct size to)
{
    return !asked->orders_as_pillow_13 || from.height <= to.height ||
           from.height - to.height <= 2 * (from.width - to.width);
}

/* The picture between the passes is no step's result, but one that dwarfs both ends is refused. */
static bool check_sizes(struct size size, struct size between, int64_t limit,
                        struct gpufilter_error *error)
{
    enum { HARMLESS_PIXELS = 1 << 30 };
    return (check_size(size.width, size.height, limit, error) &&
            check_size(between.width, between.height, MAX(limit, HARMLESS_PIXELS), error)) ||
           FAIL_WITHIN(error, "cannot resize: ");
}

static bool plan_pass(struct node_list *list, enum resize_method method, bool across,
                      struct size size, struct gpufilter_error *error)
{
    int results = (int)(across ? size.width : size.height);
    struct shape output = list->shape;
    bool along_rows = across != output.orientation.transposed;
    bool mirrored = along_rows ? output.orientation.mirror_x : output.orientation.mirror_y;
    int *side = along_rows ? &output.width : &output.height, samples = *side;
    if (samples == results)
        return true;
    *side = results;
    struct resize_plan *plan =
        node_list_add(list, along_rows ? &resize_rows_operation : &resize_columns_operation, output,
                      sizeof *plan, error);
    uint64_t key = resize_key(method, samples, results, mirrored, output.wide);
    if (!plan || resize_cache_find(list->weights, key, plan))
        return plan;
    if (!resize_plan_init(plan, method, samples, results, mirrored, output.wide, error))
        return false;
    resize_cache_offer(list->weights, plan);
    return true;
}

/* Takes the samples to the form in which they are mixed, or back by `conversion`. */
static bool plan_mixing(struct node_list *list, const struct filter *filter,
                        enum conversion conversion, struct gpufilter_error *error)
{
    enum gpufilter_layout layout = list->shape.layout;
    bool is_weighted = layout_has_alpha(layout) && filter->alpha == ALPHA_WEIGHTED;
    if (filter->linear)
        return plan_light(list, is_weighted, error);
    return !is_weighted || plan_conversion(list, conversion, layout, NULL, error);
}

bool plan_resize(struct node_list *list, const struct filter *filter, const struct step *step,
                 struct gpufilter_error *error)
{
    enum resize_method method = step->resizing.method;
    struct shape displayed = shape_upright(list->shape);
    struct size size = choose_size(list, &step->resizing);
    if (size.width == displayed.width && size.height == displayed.height)
        return plan_turn(list, error);
    bool mixes = method != RESIZE_NEAREST;
    bool across = begins_across(&step->resizing, displayed, size);
    struct size between = {across ? size.width : displayed.width,
                           across ? displayed.height : size.height};
    if (!check_sizes(size, between, list->max_pixels, error))
        return false;
    /* The picture is turned where it is smaller. */
    bool shrinks = size.width * size.height < (int64_t)displayed.width * displayed.height;
    return (shrinks || plan_turn(list, error)) &&
           (!mixes || plan_mixing(list, filter, CONVERT_PREMULTIPLY, error)) &&
           plan_pass(list, method, across, size, error) &&
           plan_pass(list, method, !across, size, error) &&
           (!mixes || plan_mixing(list, filter, CONVERT_UNPREMULTIPLY, error)) &&
           plan_turn(list, error);
}
