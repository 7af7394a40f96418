#include "graph/chain.h"

#include "ops/bilateral/bilateral.h"
#include "ops/blur/box.h"
#include "ops/colour/colour.h"
#include "ops/colour/profile.h"
#include "ops/convolve/convolve.h"
#include "ops/convolve/kernel.h"
#include "ops/geometry/crop.h"
#include "ops/geometry/pad.h"
#include "ops/geometry/turn.h"
#include "ops/overlay/overlay.h"
#include "ops/rank/rank.h"
#include "ops/redact/redact.h"
#include "ops/resize/resize.h"
#include "ops/tone/tone.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each adds the nodes of a step. */
static bool (*const planners[])(struct node_list *list, const struct filter *filter,
                                const struct step *step, struct gpufilter_error *error) = {
    [STEP_CONVOLVE] = plan_convolution,
    [STEP_RESIZE] = plan_resize,
    [STEP_CROP] = plan_crop,
    [STEP_RANK] = plan_rank,
    [STEP_TONE] = plan_tone,
    [STEP_ADAPTIVE] = plan_adaptive,
    [STEP_BILATERAL] = plan_bilateral,
    [STEP_PIXELATE] = plan_pixelate,
    [STEP_FILL] = plan_fill,
    [STEP_STATISTIC] = plan_statistic,
    [STEP_TURN] = plan_turn_step,
    [STEP_PAD] = plan_pad,
    [STEP_FLATTEN] = plan_step_layout,
    [STEP_OVERLAY] = plan_overlay,
};

bool filter_check(const struct filter *filter, struct gpufilter_error *error)
{
    int regional_steps = filter_has_regions(filter) ? filter_regional_steps(filter) : 0;
    for (int i = regional_steps; i < filter->step_count; i++)
        if (step_is_relative(&filter->steps[i]))
            return FAIL(
                error, GPUFILTER_INVALID,
                "step %d takes its size from a region, but %s; give the size in pixels", i + 1,
                filter_has_regions(filter) ? "comes after a change of size" : "there is none");
    if (!filter_has_regions(filter) || filter->step_count == 0 || regional_steps > 0)
        return true;
    return FAIL(error, GPUFILTER_INVALID,
                "regions apply to the steps before the first that changes the size, turns, pads, "
                "flattens or overlays, and there are none; to cut a part out, use crop:WxH+X+Y");
}

enum gpufilter_layout filter_layout(const struct filter *filter, enum gpufilter_layout layout)
{
    if (!filter->gray)
        return layout;
    return layout_has_alpha(layout) ? GPUFILTER_GRAY_ALPHA : GPUFILTER_GRAY;
}

/* Of a region as it was given: a face that the picture's edge cuts is no smaller for it. */
static int shorter_side(const struct rectangle *region)
{
    return MIN(region->width, region->height);
}

static int by_shorter_side(const void *a, const void *b)
{
    return shorter_side(a) - shorter_side(b);
}

/* The regions are in order, and not yet clipped. */
static bool list_sizes(struct chain *chain, struct gpufilter_error *error)
{
    chain->sizes = calloc(chain->region_count, sizeof *chain->sizes);
    chain->region_sizes = calloc(chain->region_count, sizeof *chain->region_sizes);
    if (!chain->sizes || !chain->region_sizes)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < chain->region_count; i++) {
        int side = shorter_side(&chain->regions[i]);
        if (i == 0 || side != chain->sizes[chain->size_count - 1].side)
            chain->sizes[chain->size_count++].side = side;
        chain->region_sizes[i] = chain->size_count - 1;
    }
    return true;
}

static bool has_relative_step(const struct filter *filter)
{
    for (int i = 0; i < filter->step_count; i++)
        if (step_is_relative(&filter->steps[i]))
            return true;
    return false;
}

static bool place_regions(struct chain *chain, const struct filter *filter, struct shape shape,
                          struct gpufilter_error *error)
{
    if (filter->region_count == 0)
        return true;
    size_t bytes = filter->region_count * sizeof *chain->regions;
    chain->regions = malloc(bytes);
    if (!chain->regions)
        return FAIL_NO_MEMORY(error);
    memcpy(chain->regions, filter->regions, bytes);
    chain->region_count = filter->region_count;
    if (has_relative_step(filter)) {
        qsort(chain->regions, chain->region_count, sizeof *chain->regions, by_shorter_side);
        if (!list_sizes(chain, error))
            return false;
    }
    struct shape displayed = shape_upright(shape);
    for (int i = 0; i < chain->region_count; i++) {
        struct rectangle region = chain->regions[i];
        struct rectangle inside = rectangle_intersection(
            region, (struct rectangle){0, 0, displayed.width, displayed.height});
        if (inside.width == 0)
            return FAIL(error, GPUFILTER_FAILED,
                        "the region %dx%d+%d+%d lies outside the %dx%d image", region.width,
                        region.height, region.x, region.y, displayed.width, displayed.height);
        chain->regions[i] = rectangle_as_stored(inside, shape);
    }
    return true;
}

/* `side` is the shorter one of the region. Sizes stop at the steps' limits. */
static bool plan_relative(struct node_list *list, const struct filter *filter,
                          const struct step *step, int side, struct gpufilter_error *error)
{
    double size = step->percent * side / 100;
    if (step->kind == STEP_RELATIVE_PIXELATE) {
        int cell_side = (int)fmin(fmax(floor(size + 0.5), MIN_RELATIVE_CELL_SIDE), MAX_CELL_SIDE);
        return plan_pixelate(list, filter, &(struct step){STEP_PIXELATE, .cell_side = cell_side},
                             error);
    }
    struct step blur = {STEP_CONVOLVE, .convolution = {.kernel_count = 1, .scale = 1}};
    double sigma = fmin(fmax(size, MIN_RELATIVE_SIGMA), MAX_SIGMA);
    bool is_planned = kernel_init_gaussian(blur.convolution.kernels, sigma, sigma, error) &&
                      plan_convolution(list, filter, &blur, error);
    kernel_free(blur.convolution.kernels);
    return is_planned;
}

static bool plan_steps(struct node_list *list, const struct filter *filter, int first, int end,
                       int region_side, struct gpufilter_error *error)
{
    for (list->step = first; list->step < end; list->step++) {
        const struct step *step = &filter->steps[list->step];
        if (!(step_is_relative(step) ? plan_relative(list, filter, step, region_side, error)
                                     : planners[step->kind](list, filter, step, error)))
            return false;
    }
    return true;
}

/* Every size gives as many nodes. */
static bool plan_regional_steps(struct chain *chain, struct node_list *list,
                                const struct filter *filter, struct gpufilter_error *error)
{
    int steps = filter_regional_steps(filter);
    chain->regional_first = chain->regional_end = list->count;
    if (filter->needs_regions && filter->region_count == 0)
        return true;
    int largest = chain->size_count ? chain->sizes[chain->size_count - 1].side : 0;
    if (!plan_steps(list, filter, 0, steps, largest, error))
        return false;
    chain->regional_end = list->sealed = list->count;
    for (int i = 0; i < chain->size_count - 1; i++) {
        struct node_list own = node_list_for(list->shape, list->max_pixels);
        if (!plan_steps(&own, filter, 0, steps, chain->sizes[i].side, error)) {
            nodes_free(own.nodes, own.count);
            return false;
        }
        chain->sizes[i].nodes = own.nodes;
    }
    return true;
}

static bool plan_plain_layout(struct node_list *list, bool gray, bool alpha,
                              struct gpufilter_error *error)
{
    enum gpufilter_layout given = list->shape.layout;
    enum gpufilter_layout plain = gray ? (alpha ? GPUFILTER_GRAY_ALPHA : GPUFILTER_GRAY)
                                       : (alpha ? GPUFILTER_RGBA : GPUFILTER_RGB);
    enum conversion conversion = alpha                     ? CONVERT_ADD_ALPHA
                                 : layout_has_alpha(given) ? CONVERT_DROP_ALPHA
                                                           : CONVERT_TO_OPAQUE;
    return given == plain || plan_conversion(list, conversion, plain, NULL, error);
}

/* A step may have added alpha, or flattened it. */
static bool plan_final_layout(struct node_list *list, const struct filter *filter,
                              const struct format_needs *needs, struct gpufilter_error *error)
{
    if (needs->changes_layout)
        return list->shape.layout == needs->layout ||
               plan_conversion(list, CONVERT_TO_OPAQUE, needs->layout, needs->background, error);
    return !needs->plain_alpha || plan_plain_layout(list, filter->gray, true, error);
}

static bool turns_for_itself(const struct step *step)
{
    return step->kind == STEP_RESIZE || step->kind == STEP_TURN;
}

/* Steps that change the size are defined on the upright picture, which some can turn for
 * themselves. Without any, the kernels are turned instead, and the picture only if the format
 * demands it. */
static bool plan_nodes(struct chain *chain, struct node_list *list, const struct filter *filter,
                       const struct format_needs *needs, struct gpufilter_error *error)
{
    if (needs->profile && !plan_profile(list, needs->profile, error))
        return false;
    enum gpufilter_layout given = list->shape.layout, layout = filter_layout(filter, given);
    int regional_steps = filter_regional_steps(filter);
    chain->changes_size = regional_steps < filter->step_count || needs->part.width > 0;
    bool turns_first = (chain->changes_size || needs->plain) &&
                       (filter->step_count == 0 || !turns_for_itself(filter->steps));
    if ((layout != given && !plan_conversion(list, CONVERT_TO_GRAY, layout, NULL, error)) ||
        (layout == GPUFILTER_CMYK && (needs->light || needs->plain) &&
         !plan_conversion(list, CONVERT_INK, GPUFILTER_RGB, NULL, error)) ||
        (needs->plain && !plan_plain_layout(list, filter->gray, needs->plain_alpha, error)) ||
        (turns_first && !plan_turn(list, error)) ||
        !place_regions(chain, filter, list->shape, error) ||
        !plan_regional_steps(chain, list, filter, error))
        return false;
    return plan_steps(list, filter, regional_steps, filter->step_count, 0, error) &&
           plan_final_layout(list, filter, needs, error) &&
           (!needs->upright || plan_turn(list, error));
}

/* Whether a result depends on neighbours along the axis that the input's rows follow. */
static bool reaches_across_rows(const struct chain *chain)
{
    bool is_transposed = false;
    for (int i = 0; i < chain->node_count; i++) {
        const struct node *node = &chain->nodes[i];
        struct rectangle area = {0, 0, 1, 1}, needed = node_needs(node, &area);
        if ((node->operation->is_shift_invariant || node->operation->reads_border) &&
            (is_transposed ? needed.width : needed.height) > 1)
            return true;
        is_transposed ^= node->input.orientation.transposed != node->output.orientation.transposed;
    }
    return false;
}

static struct orientation total_turn(const struct chain *chain)
{
    struct orientation turn = {0};
    for (int i = 0; i < chain->node_count; i++)
        if (chain->nodes[i].operation == &turn_operation)
            turn = orientation_then(turn, chain->nodes[i].input.orientation);
    return turn;
}

bool chain_init(struct chain *chain, const struct filter *filter, struct shape input,
                const struct format_needs *needs, struct gpufilter_error *error)
{
    *chain = (struct chain){.input = input};
    struct node_list list = node_list_for(input, needs->max_pixels ? needs->max_pixels : INT64_MAX);
    list.pixel_aspect = needs->pixel_aspect;
    list.may_add_colour = needs->may_add_colour;
    list.weights = needs->weights;
    bool planned = filter_check(filter, error) &&
                   (needs->part.width == 0 ||
                    plan_part(&list, rectangle_as_stored(needs->part, input), error)) &&
                   plan_nodes(chain, &list, filter, needs, error);
    chain->nodes = list.nodes;
    chain->node_count = list.count;
    if (!planned) {
        chain_free(chain);
        return false;
    }
    chain->output = list.shape;
    chain->pixel_aspect = list.pixel_aspect;
    chain->turn = total_turn(chain);
    chain->wraps = filter->border == BORDER_WRAP && reaches_across_rows(chain);
    return true;
}

void chain_free(struct chain *chain)
{
    nodes_free(chain->nodes, chain->node_count);
    for (int i = 0; i < chain->size_count && chain->sizes[i].nodes; i++)
        nodes_free(chain->sizes[i].nodes, chain->regional_end - chain->regional_first);
    free(chain->sizes);
    free(chain->region_sizes);
    free(chain->regions);
    *chain = (struct chain){0};
}

bool chain_check_destination(const struct chain *chain, const struct image *destination,
                             struct gpufilter_error *error)
{
    struct shape input = shape_upright(chain->input), output = chain->output;
    if (destination->width != output.width || destination->height != output.height)
        return FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_WRONG_ARRAY,
                        "the destination is %dx%d, but this filter makes %dx%d from %dx%d",
                        destination->width, destination->height, output.width, output.height,
                        input.width, input.height);
    return destination->layout == output.layout ||
           FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_WRONG_ARRAY,
                    "the destination is %s, but this filter makes %s from %s",
                    layout_name(destination->layout), layout_name(output.layout),
                    layout_name(input.layout));
}

const struct node *chain_node(const struct chain *chain, int size, int index)
{
    bool is_sized = size < chain->size_count - 1 && index >= chain->regional_first &&
                    index < chain->regional_end;
    return is_sized ? &chain->sizes[size].nodes[index - chain->regional_first]
                    : &chain->nodes[index];
}

struct chain chain_part(const struct chain *chain, int first, int end)
{
    struct chain part = *chain;
    part.nodes += first;
    part.memos = NULL;
    part.node_count = end - first;
    part.input = part.nodes[0].input;
    part.output = part.nodes[part.node_count - 1].output;
    part.turn = total_turn(&part);
    if (first > 0)
        part.regional_first = part.regional_end = part.region_count = part.size_count = 0;
    return part;
}

bool chain_takes_planes(const struct chain *chain)
{
    for (int i = 0; i < chain->node_count; i++)
        if (chain->nodes[i].operation->mixes_colours)
            return false;
    return chain->input.layout == GPUFILTER_RGB;
}

bool chain_can_use_memos(const struct chain *chain)
{
    return chain->node_count > 0 && chain->nodes[0].operation->least_band_rows &&
           chain->region_count == 0;
}

int chain_last_statistic(const struct chain *chain)
{
    int index = chain->node_count - 1;
    while (index >= 0 && !chain->nodes[index].operation->is_statistic)
        index--;
    return index;
}

struct rectangle area_inside(struct rectangle area, struct shape shape)
{
    if (area.x < 0 || area.x + area.width > shape.width)
        area = (struct rectangle){0, area.y, shape.width, area.height};
    if (area.y < 0 || area.y + area.height > shape.height)
        area = (struct rectangle){area.x, 0, area.width, shape.height};
    return area;
}

struct rectangle node_needs(const struct node *node, struct rectangle *area)
{
    if (!node->operation->is_shift_invariant)
        *area = area_inside(*area, node->output);
    return node->operation->needs ? node->operation->needs(node, area) : *area;
}

struct rectangle chain_needs(const struct chain *chain, int end, struct rectangle area)
{
    struct rectangle all = area;
    for (int size = 0; size < MAX(chain->size_count, 1); size++) {
        struct rectangle needed = area;
        for (int i = end - 1; i >= 0; i--)
            needed = node_needs(chain_node(chain, size, i), &needed);
        all = size == 0 ? needed : rectangle_union(all, needed);
    }
    return all;
}

int chain_lines(const struct chain *chain)
{
    return chain->turn.transposed ? chain->output.width : chain->output.height;
}

bool chain_keeps_row_order(const struct chain *chain)
{
    return !chain->turn.transposed && !chain->turn.mirror_y;
}

struct rectangle chain_area_of(const struct chain *chain, struct interval lines)
{
    if (chain->turn.mirror_y)
        lines.first = chain_lines(chain) - lines.first - lines.count;
    return chain->turn.transposed
               ? (struct rectangle){lines.first, 0, lines.count, chain->output.height}
               : (struct rectangle){0, lines.first, chain->output.width, lines.count};
}

struct interval chain_rows_for(const struct chain *chain, struct interval lines)
{
    if (chain->wraps)
        return (struct interval){0, chain->input.height};
    struct rectangle needed = chain_needs(chain, chain->node_count, chain_area_of(chain, lines));
    return (struct interval){needed.y, needed.height};
}
