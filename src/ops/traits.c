#include "ops/traits.h"

#include "ops/bilateral/bilateral.h"

enum gpufilter_layout step_layout(const struct filter *filter, const struct step *step,
                                  enum gpufilter_layout layout, bool may_add_colour)
{
    bool has_alpha = layout_has_alpha(layout), brings_colour = false;
    if (step->kind == STEP_PAD && step->padding.fill == PAD_TRANSPARENT) {
        has_alpha = true;
    } else if (step->kind == STEP_PAD) {
        brings_colour = is_coloured(padding_colour(filter, &step->padding));
    } else if (step->kind == STEP_FLATTEN) {
        brings_colour = has_alpha && is_coloured(filter_background(filter));
        has_alpha = false;
    } else if (step->kind == STEP_OVERLAY) {
        brings_colour = step->overlaying.picture.has_colour;
    }
    if (layout_channels(layout) < 3 && !(brings_colour && may_add_colour))
        return has_alpha ? GPUFILTER_GRAY_ALPHA : GPUFILTER_GRAY;
    return has_alpha ? GPUFILTER_RGBA : layout == GPUFILTER_CMYK ? layout : GPUFILTER_RGB;
}

enum gpufilter_layout steps_layout(const struct filter *filter, enum gpufilter_layout layout,
                                   bool may_add_colour)
{
    for (int i = 0; i < filter->step_count; i++)
        layout = step_layout(filter, &filter->steps[i], layout, may_add_colour);
    return layout;
}

bool filter_has_step(const struct filter *filter, enum step_kind kind)
{
    for (int i = 0; i < filter->step_count; i++)
        if (filter->steps[i].kind == kind)
            return true;
    return false;
}

static bool only_moves_pixels(const struct step *step)
{
    return step->kind == STEP_CROP || step->kind == STEP_TURN ||
           (step->kind == STEP_RESIZE && step->resizing.method == RESIZE_NEAREST);
}

bool filter_only_moves_pixels(const struct filter *filter)
{
    for (int i = 0; i < filter->step_count; i++)
        if (!only_moves_pixels(&filter->steps[i]))
            return false;
    return !filter->gray;
}

static bool is_black_or_white(int level)
{
    return level == 0 || level == UINT8_MAX;
}

static bool colour_is_black_or_white(const uint8_t colour[3])
{
    return !is_coloured(colour) && is_black_or_white(colour[0]);
}

static bool leaves_no_grey(const struct step *step)
{
    if (step->kind != STEP_TONE)
        return step->kind == STEP_ADAPTIVE ||
               (step->kind == STEP_STATISTIC && step->statistic.kind == STATISTIC_OTSU);
    for (int level = 0; level < LEVELS; level++)
        if (!is_black_or_white(step->toning.levels[level]))
            return false;
    return true;
}

static bool adds_no_grey(const struct filter *filter, const struct step *step)
{
    switch (step->kind) {
    case STEP_RANK:
        return is_black_or_white(filter->border_level);
    case STEP_FILL:
        return colour_is_black_or_white(step->colour);
    case STEP_PAD:
        return step->padding.fill != PAD_TRANSPARENT &&
               colour_is_black_or_white(padding_colour(filter, &step->padding));
    case STEP_TONE:
        return is_black_or_white(step->toning.levels[0]) &&
               is_black_or_white(step->toning.levels[UINT8_MAX]);
    case STEP_STATISTIC:
        return step->statistic.kind != STATISTIC_CLAHE;
    default:
        return only_moves_pixels(step);
    }
}

bool filter_keeps_bilevel(const struct filter *filter)
{
    bool is_bilevel = true;
    for (int i = 0; i < filter->step_count; i++) {
        const struct step *step = &filter->steps[i];
        is_bilevel = leaves_no_grey(step) || (is_bilevel && adds_no_grey(filter, step));
    }
    return is_bilevel;
}

/* The longer side of what it smooths over; 1 for a step that smooths nothing. */
static int window_side(const struct step *step)
{
    const struct convolution *convolution = &step->convolution;
    switch (step->kind) {
    case STEP_RANK:
        return MAX(step->ranking.width, step->ranking.height);
    case STEP_ADAPTIVE:
        return step->adaptive.side;
    case STEP_BILATERAL:
        return 2 * bilateral_radius(&step->bilateral) + 1;
    case STEP_RELATIVE_GAUSS:
        return MAX_TAPS;
    case STEP_CONVOLVE:
        return convolution->combine == COMBINE_SUM && convolution->kernel_count == 1
                   ? MAX(convolution->kernels->width, convolution->kernels->height)
                   : 1;
    default:
        return 1;
    }
}

bool filter_hides(const struct filter *filter)
{
    enum { WIDEST_SLIGHT_BLUR = 9 }; /* gauss9's taps */
    int regional_steps = filter_has_regions(filter) ? filter_regional_steps(filter) : 0;
    for (int i = 0, side = 1; i < filter->step_count; i++) {
        enum step_kind kind = filter->steps[i].kind;
        side += i < regional_steps ? window_side(&filter->steps[i]) - 1 : 0;
        if (kind == STEP_FILL || kind == STEP_PIXELATE || kind == STEP_RELATIVE_PIXELATE ||
            side > WIDEST_SLIGHT_BLUR)
            return true;
    }
    return filter->needs_regions;
}
